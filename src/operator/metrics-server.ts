import { existsSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import { join } from 'node:path';
import type { SecureContextOptions } from 'node:tls';
import { bearerToken } from '../kube/bearer.js';
import type { KubeClient } from '../kube/client.js';
import { reviewPathAccess } from '../kube/review.js';
import {
  listen,
  routeWith,
  serve,
  type Answer,
  type BindAddress,
  type Listener,
} from '../runtime/http-server.js';
import type { Runtime } from '../runtime/runtime.js';
import { loadServingCertificate } from '../runtime/serving-certificate.js';

const PATH = '/metrics';
const SELF_SIGNED_FOR_MS = 10 * 365 * 86_400_000;
const UNAUTHORIZED: Answer = { status: 401, body: 'Unauthorized\n' };
const FORBIDDEN: Answer = { status: 403, body: 'Forbidden\n' };

interface SecureMetrics {
  readonly certDir: string;
  readonly tls: SecureContextOptions;
}

/** With `secure`, over TLS and only to those whom RBAC lets `get` the path. */
export async function serveMetrics(
  runtime: Runtime,
  client: KubeClient,
  address: BindAddress,
  secure: SecureMetrics | undefined,
): Promise<Listener> {
  const { metrics, log } = runtime;
  const scrape = async (): Promise<Answer> => ({
    status: 200,
    body: await metrics.text(),
    contentType: metrics.registry.contentType,
  });
  if (!secure) return serve('metrics', address, { [PATH]: scrape }, log);

  const scrapeIfAllowed = async ({ headers }: IncomingMessage): Promise<Answer> => {
    const token = bearerToken(headers.authorization);
    const verdict = token === undefined ? 'unauthenticated' : await reviewPathAccess(client, token, PATH);
    if (verdict === 'allowed') return scrape();
    return verdict === 'forbidden' ? FORBIDDEN : UNAUTHORIZED;
  };
  const closing = new AbortController();
  const server = await createSecureServer(runtime, secure, closing.signal);
  server.on('request', routeWith({ [PATH]: scrapeIfAllowed }, log)).on('close', () => closing.abort());
  return listen('metrics', server, address).catch((error: unknown) => {
    closing.abort();
    throw error;
  });
}

async function createSecureServer(
  runtime: Runtime,
  { certDir, tls }: SecureMetrics,
  signal: AbortSignal,
): Promise<Server> {
  const files = { certFile: join(certDir, 'tls.crt'), keyFile: join(certDir, 'tls.key') };
  if (existsSync(files.certFile) && existsSync(files.keyFile)) {
    const certificate = await loadServingCertificate('metrics', files, runtime);
    const server = createServer({ ...certificate.initial, ...tls });
    certificate.follow({ setSecureContext: (pair) => server.setSecureContext({ ...pair, ...tls }) }, signal);
    return server;
  }
  const { createAuthority, issueCertificate } = await import('../pki/certificates.js');
  const validity = { now: runtime.clock.now(), validForMs: SELF_SIGNED_FOR_MS };
  const authority = await createAuthority({ ...validity, commonName: 'policy-propagator-metrics' });
  const pair = await issueCertificate(authority, {
    ...validity,
    commonName: 'localhost',
    usages: ['server'],
    hosts: ['localhost', '127.0.0.1'],
  });
  return createServer({ ...pair, ...tls });
}
