import { createServer } from 'node:https';
import type { Duplex } from 'node:stream';
import type { SecureContextOptions } from 'node:tls';
import { messageOf } from '../api/errors.js';
import type { KubeClient } from '../kube/client.js';
import { listen, type BindAddress, type Listener } from '../runtime/http-server.js';
import type { Runtime } from '../runtime/runtime.js';
import { sharedAbortController } from '../runtime/signals.js';
import type { TemplateOptions } from '../templates/environment.js';
import { openCertificateSource } from './certificate-source.js';
import { admissionHandler } from './handler.js';
import { serviceHosts } from './names.js';

const CERTIFICATE_LIFETIME_MS = 365 * 24 * 60 * 60_000;
/** Longer than the API server keeps an idle connection, so that we never close one as it sends a review. */
const KEEP_ALIVE_MS = 120_000;
/** The API server waits no longer for any webhook. */
const REQUEST_TIMEOUT_MS = 30_000;

export interface WebhookOptions {
  readonly address: BindAddress;
  /** Where `tls.crt` and `tls.key` are mounted, if they are. */
  readonly certDir: string;
  /** That of the webhook Service, and of the Secret for a self-made certificate. */
  readonly namespace: string;
  /** More names for a self-made certificate, for a hub that calls by URL. */
  readonly extraHosts?: readonly string[];
  readonly certificateLifetimeMs?: number;
}

export interface AdmissionSetting {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  readonly templates: TemplateOptions;
  /** The least version and the ciphers, which hold for every certificate. */
  readonly tls: SecureContextOptions;
  /** Cancels the start, and ends the upkeep of the certificate. Only `close` ends the serving. */
  readonly signal: AbortSignal;
}

/** Resolves once the validating webhooks are being served. */
export async function startAdmission(setting: AdmissionSetting, options: WebhookOptions): Promise<Listener> {
  const { runtime, client, templates, tls, signal } = setting;
  const { address, certDir, namespace, extraHosts = [] } = options;
  const wanted = {
    hosts: [...new Set([...serviceHosts(namespace), ...extraHosts])],
    lifetimeMs: options.certificateLifetimeMs ?? CERTIFICATE_LIFETIME_MS,
  };
  const source = await openCertificateSource({ runtime, client, namespace, wanted }, certDir, signal);
  const secured = ({ cert, key }: SecureContextOptions): SecureContextOptions => ({
    minVersion: 'TLSv1.2',
    ...tls,
    cert,
    key,
  });
  const server = createServer(
    { ...secured(source.initial), keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_TIMEOUT_MS },
    admissionHandler(templates, runtime.log),
  );
  const sockets = new Set<Duplex>();
  server.on('connection', (socket: Duplex) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  const listener = await listen('the webhooks', server, address);

  const upkeep = sharedAbortController();
  if (signal.aborted) upkeep.abort();
  signal.addEventListener('abort', () => upkeep.abort(), { signal: upkeep.signal });
  const following = source
    .follow((pair) => server.setSecureContext(secured(pair)), upkeep.signal)
    .catch((error: unknown) =>
      runtime.log.error({ error: messageOf(error) }, 'Cannot renew the webhook certificate'),
    );
  return {
    port: listener.port,
    close: async () => {
      upkeep.abort();
      const closed = listener.close();
      // The HTTP server does not know of a connection that has yet to finish its handshake.
      for (const socket of sockets) socket.destroy();
      await Promise.all([closed, following]);
    },
  };
}
