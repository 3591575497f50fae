FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# Without scripts, since "prepare" would build before the sources are here.
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/bundle.js scripts/
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
ENV NODE_ENV=production
# By default, Node's heap gets only half of the container's memory limit. The rest is for buffers and code.
ENV NODE_OPTIONS=--max-old-space-size-percentage=75
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY bin bin
COPY crds crds
COPY dashboard dashboard
# The second name is the command in the Go propagator's Deployment.
RUN chmod 755 bin/policy-propagator.js \
  && ln -s /app/bin/policy-propagator.js /usr/local/bin/policy-propagator \
  && ln -s /app/bin/policy-propagator.js /usr/local/bin/governance-policy-propagator
# Numeric, so that the kubelet can check runAsNonRoot.
USER 1000:1000
EXPOSE 8081 8383 8384 8385 9443
ENTRYPOINT ["policy-propagator"]
