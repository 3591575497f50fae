import { existsSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import type { Permission } from '../kube/access.js';
import type { KubeClient } from '../kube/client.js';
import { ACCESS_REVIEWS, bearerToken, reviewPathAccess, TOKEN_REVIEWS } from '../kube/token-reviewer.js';
import { routeWith, type HttpAnswer } from '../runtime/http/routes.js';
import { startServer, type BindAddress, type Listener } from '../runtime/http/server.js';
import {
  certificateFilesIn,
  loadServingCertificate,
  type ServingCertificate,
} from '../runtime/http/serving-certificate.js';
import type { TlsPolicy } from '../runtime/http/tls-policy.js';
import type { Runtime } from '../runtime/runtime.js';

const PURPOSE = 'metrics';
const PATH = '/metrics';
const SELF_SIGNED_FOR_MS = 10 * 365 * 86_400_000;
const UNAUTHORIZED: HttpAnswer = { status: 401, body: 'Unauthorized\n' };
const FORBIDDEN: HttpAnswer = { status: 403, body: 'Forbidden\n' };

export const SECURE_METRICS_PERMISSIONS: readonly Permission[] = [TOKEN_REVIEWS, ACCESS_REVIEWS].map(
  (resource) => ({ verb: 'create', resource }),
);

interface MetricsServerOptions {
  readonly address: BindAddress;
  /** With it, metrics are served over TLS, and only to those whom RBAC lets `get` the path. */
  readonly certDir: string | undefined;
  readonly tlsPolicy: TlsPolicy;
}

export async function serveMetrics(
  runtime: Runtime,
  client: KubeClient,
  { address, certDir, tlsPolicy }: MetricsServerOptions,
): Promise<Listener> {
  const { metrics, log } = runtime;
  const tls =
    certDir === undefined
      ? undefined
      : { certificate: await certificateIn(certDir, runtime), policy: tlsPolicy };
  const scrape = async ({ headers }: IncomingMessage): Promise<HttpAnswer> => {
    if (tls) {
      const token = bearerToken(headers.authorization);
      const access = token === undefined ? 'unauthenticated' : await reviewPathAccess(client, token, PATH);
      if (access !== 'allowed') return access === 'forbidden' ? FORBIDDEN : UNAUTHORIZED;
    }
    return {
      status: 200,
      body: await metrics.text(),
      headers: { 'content-type': metrics.registry.contentType },
    };
  };
  return startServer({ purpose: PURPOSE, address, log, tls, onRequest: routeWith({ [PATH]: scrape }, log) });
}

/** A self-signed one if the folder has none. */
async function certificateIn(folder: string, runtime: Runtime): Promise<ServingCertificate> {
  const files = certificateFilesIn(folder);
  if (existsSync(files.certFile) && existsSync(files.keyFile))
    return loadServingCertificate(PURPOSE, files, runtime);
  const { createAuthority, issueCertificate } = await import('../runtime/pki/certificates.js');
  const validity = { now: runtime.clock.now(), validForMs: SELF_SIGNED_FOR_MS };
  const authority = await createAuthority({ ...validity, commonName: 'policy-propagator-metrics' });
  const initial = await issueCertificate(authority, {
    ...validity,
    commonName: 'localhost',
    usages: ['server'],
    hosts: ['localhost', '127.0.0.1'],
  });
  return { initial, follow: () => Promise.resolve() };
}
