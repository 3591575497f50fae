import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createSecureServer, Server as SecureServer } from 'node:https';
import type { Duplex } from 'node:stream';
import type { SecureContextOptions } from 'node:tls';
import { messageOf, UserError } from '../../api/errors.js';
import type { Logger } from '../logger.js';
import { sharedAbortController } from '../signals.js';
import { Tasks } from '../tasks.js';
import type { ServingCertificate } from './serving-certificate.js';
import { secureContextOptionsOf, type TlsPolicy } from './tls-policy.js';

const LIMITS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 2000 };
/** Ends a connection on which nothing moves, such as one whose client never reads its answer. */
const IDLE_MS = 120_000;

/** An absent host means every interface. */
export interface BindAddress {
  readonly host?: string;
  readonly port: number;
}

export interface Listener {
  readonly port: number;
  /** Ends every connection at once. */
  readonly close: () => Promise<void>;
}

interface ServerTls {
  readonly certificate: ServingCertificate;
  readonly policy: TlsPolicy;
}

interface ServerOptions {
  /** Names the server in errors, such as "the dashboard". */
  readonly purpose: string;
  readonly address: BindAddress;
  readonly log: Logger;
  readonly onRequest: RequestListener;
  /** Without it, the server speaks plain HTTP. */
  readonly tls?: ServerTls;
  /** In bytes, for all headers of a request together. By default, Node's 16 KiB. */
  readonly maxHeaderSize?: number;
  /** Called before the server listens, to set further options and handlers. */
  readonly configure?: (server: Server) => void;
}

/** The one way to listen, so that every server has the same time limits, TLS settings and shutdown. */
export async function startServer(options: ServerOptions): Promise<Listener> {
  const { purpose, address, log, onRequest, tls, maxHeaderSize, configure } = options;
  const server = tls
    ? createSecureServer({
        ...LIMITS,
        maxHeaderSize,
        ...contextOf(tls, tls.certificate.initial),
        handshakeTimeout: LIMITS.headersTimeout,
      })
    : createServer({ ...LIMITS, maxHeaderSize });
  // `closeAllConnections` would miss a connection that has yet to finish its TLS handshake.
  const sockets = new Set<Duplex>();
  server.setTimeout(IDLE_MS).on('request', onRequest);
  server.on('connection', (socket: Duplex) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });
  configure?.(server);
  const port = await listen(purpose, server, address);

  const [closing, renewals] = [sharedAbortController(), new Tasks(log)];
  if (tls && server instanceof SecureServer)
    renewals.add(
      tls.certificate.follow((pair) => server.setSecureContext(contextOf(tls, pair)), closing.signal),
    );
  return {
    port,
    close: async () => {
      closing.abort();
      const closed = once(server.close(), 'close');
      for (const socket of sockets) socket.destroy();
      await Promise.all([closed, renewals.settled()]);
    },
  };
}

function contextOf({ policy }: ServerTls, { cert, key }: SecureContextOptions): SecureContextOptions {
  return { ...secureContextOptionsOf(policy), cert, key };
}

/** Resolves to the port that was bound. */
async function listen(purpose: string, server: Server, { host, port }: BindAddress): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new UserError(
      `Cannot serve ${purpose} on ${host ?? ''}:${port}: ${messageOf(error)}. Choose another address.`,
    );
  }
  const bound = server.address();
  return typeof bound === 'object' && bound ? bound.port : port;
}
