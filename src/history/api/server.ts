import { STATUS_CODES, type RequestListener, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { codeOf, messageOf } from '../../api/errors.js';
import type { KubeClient } from '../../kube/client.js';
import { TokenReviewer } from '../../kube/token-reviewer.js';
import { startServer, type BindAddress, type Listener } from '../../runtime/http/server.js';
import { loadServingCertificate, type CertificateFiles } from '../../runtime/http/serving-certificate.js';
import type { TlsPolicy } from '../../runtime/http/tls-policy.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { HistoryBackend } from '../backend.js';
import { REFUSALS, type Refusal } from './refusal.js';

const PURPOSE = 'the compliance history API';

export interface HistoryApiOptions {
  readonly address: BindAddress;
  readonly tls?: CertificateFiles;
  readonly tlsPolicy: TlsPolicy;
  readonly backend: HistoryBackend;
  /** Only says where the hub is. Its credentials are never used. */
  readonly client: KubeClient;
  readonly runtime: Runtime;
}

/** Listens with or without a database. It rejects with a `UserError` for a busy port or an unusable key pair. */
export async function startHistoryApi(options: HistoryApiOptions): Promise<Listener> {
  const { address, tls, tlsPolicy, backend, client, runtime } = options;
  const certificate = tls && (await loadServingCertificate(PURPOSE, tls, runtime));
  const reviewer = new TokenReviewer(client.endpoint, {
    unauthenticated: REFUSALS.unauthorized,
    forbidden: REFUSALS.forbidden,
  });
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
    app ??= import('./app.js').then(({ createApp }) => createApp({ backend, reviewer, requests, runtime }));
    app
      .then((route) => route(request, response))
      .catch((error: unknown) => {
        runtime.log.error({ error: messageOf(error) }, 'Cannot start the compliance history API');
        response.destroy();
      });
  };

  const listener = await startServer({
    purpose: PURPOSE,
    address,
    log: runtime.log,
    tls: certificate && { certificate, policy: tlsPolicy },
    onRequest,
    configure: (server) =>
      server
        .on('checkContinue', onRequest)
        .on('clientError', (error, socket) => hangUp(socket, refusalFor(error), responses.get(socket))),
  });
  return {
    port: listener.port,
    close: async () => {
      await Promise.all([listener.close(), reviewer.close()]);
    },
  };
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
