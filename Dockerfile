# All that this stage makes is JavaScript, so it runs natively whichever platform the image is for.
FROM --platform=$BUILDPLATFORM docker.io/library/node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# Without scripts, since "prepare" would build before the sources are here.
# The secrets are optional. They name a registry and its authority, and reach no layer.
RUN --mount=type=secret,id=npmrc,target=/root/.npmrc --mount=type=secret,id=npm-ca \
  npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/bundle.js scripts/steady-spreads.js scripts/
COPY src src
RUN npm run build
# Only the demo needs these two packages and the sandbox. Nothing reads types or source maps at run time.
RUN npm uninstall --offline --omit=dev --ignore-scripts --no-audit --no-fund @electric-sql/pglite tar \
  && rm -r dist/sandbox dist/bundle/demo.js dist/.tsbuildinfo package-lock.json tsconfig.json scripts src \
  && find dist node_modules -type f \( -name '*.d.ts' -o -name '*.d.[cm]ts' -o -name '*.map' \) -delete
COPY LICENSE ./
COPY bin bin
COPY crds crds
COPY dashboard dashboard
# Any uid must be able to read the files, whatever the checkout's umask was.
# The second link is the command in the Go propagator's Deployment.
RUN chmod -R a+rX,go-w . && chmod 755 bin/policy-propagator.js && mkdir /commands \
  && ln -s /app/bin/policy-propagator.js /commands/policy-propagator \
  && ln -s /app/bin/policy-propagator.js /commands/governance-policy-propagator

# This stage runs no command, so a build for another platform needs no emulator.
FROM docker.io/library/node:24-slim
ENV NODE_ENV=production
# By default, Node's heap gets only half of the container's memory limit. The rest is for buffers and code.
ENV NODE_OPTIONS=--max-old-space-size-percentage=75
COPY --from=build /app /app
COPY --from=build /commands /usr/local/bin
WORKDIR /app
# Numeric, so that the kubelet can check runAsNonRoot.
USER 1000:1000
EXPOSE 8081 8383 8384 8385 9443
ENTRYPOINT ["policy-propagator"]
