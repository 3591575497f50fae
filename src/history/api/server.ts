import {
  createServer,
  STATUS_CODES,
  type RequestListener,
  type Server,
  type ServerResponse,
} from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { Duplex } from 'node:stream';
import { codeOf, messageOf } from '../../api/errors.js';
import type { KubeClient } from '../../kube/client.js';
import { listen, type BindAddress, type Listener } from '../../runtime/http-server.js';
import type { Runtime } from '../../runtime/runtime.js';
import { loadServingCertificate, type CertificateFiles } from '../../runtime/serving-certificate.js';
import type { HistoryBackend } from '../ports.js';
import { Callers } from './callers.js';
import { REFUSALS, type Refusal } from './refusal.js';

const PURPOSE = 'the compliance history API';
const LIMITS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 2000 };
/** Ends a connection on which nothing moves, such as one whose client never reads its answer. */
const IDLE_MS = 120_000;

export interface HistoryApiOptions {
  readonly address: BindAddress;
  readonly tls?: CertificateFiles;
  readonly backend: HistoryBackend;
  /** Only says where the hub is. Its credentials are never used. */
  readonly client: KubeClient;
  readonly runtime: Runtime;
}

/** Listens with or without a database. It rejects with a `UserError` for a busy port or an unusable key pair. */
export async function startHistoryApi(options: HistoryApiOptions): Promise<Listener> {
  const { address, tls, backend, client, runtime } = options;
  const stopping = new AbortController();
  const callers = new Callers(client.endpoint);
  const requests = runtime.metrics.counter(
    'policy_propagator_history_api_requests_total',
    'Requests to the compliance history API by route and status.',
    ['route', 'code'],
  );
  const responses = new WeakMap<Duplex, ServerResponse>();
  let app: Promise<RequestListener> | undefined;

  const onRequest: RequestListener = (request, response) => {
    responses.set(request.socket, response);
    // Most hubs never get a request, and so never pay for the framework.
    app ??= import('./app.js').then(({ createApp }) => createApp({ backend, callers, requests, runtime }));
    app
      .then((route) => route(request, response))
      .catch((error: unknown) => {
        runtime.log.error({ error: messageOf(error) }, 'Cannot start the compliance history API');
        response.destroy();
      });
  };

  const server = await serverFor(tls, runtime, stopping.signal);
  server.setTimeout(IDLE_MS);
  server.on('request', onRequest).on('checkContinue', onRequest);
  server.on('clientError', (error, socket) => hangUp(socket, refusalFor(error), responses.get(socket)));
  const listener = await listen(PURPOSE, server, address).catch((error: unknown) => {
    stopping.abort();
    throw error;
  });
  return {
    port: listener.port,
    close: async () => {
      stopping.abort();
      await Promise.all([listener.close(), callers.close()]);
    },
  };
}

async function serverFor(
  tls: CertificateFiles | undefined,
  runtime: Runtime,
  signal: AbortSignal,
): Promise<Server> {
  if (!tls) return createServer(LIMITS);
  const certificate = await loadServingCertificate(PURPOSE, tls, runtime);
  const handshakeTimeout = LIMITS.headersTimeout;
  const server = createSecureServer({ ...LIMITS, ...certificate.initial, handshakeTimeout });
  certificate.follow(server, signal);
  return server;
}

function refusalFor(error: Error): Refusal | undefined {
  const code = codeOf(error);
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return REFUSALS.tooSlow;
  if (code === 'HPE_HEADER_OVERFLOW') return REFUSALS.headersTooLarge;
  return code?.startsWith('HPE_') ? REFUSALS.cutShort : undefined;
}

/** Answers a request that never arrived whole, unless its answer has begun. */
function hangUp(socket: Duplex, refusal: Refusal | undefined, last: ServerResponse | undefined): void {
  const begun = last?.headersSent === true && !(last.writableFinished && last.req.complete);
  if (refusal && socket.writable && !begun) {
    const { status, body } = refusal;
    socket.write(
      `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}\r\nContent-Type: application/json\r\n` +
        `Content-Length: ${Buffer.byteLength(body)}\r\nConnection: close\r\n\r\n${body}`,
    );
  }
  socket.destroy();
}
