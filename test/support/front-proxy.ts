import { once } from 'node:events';
import { createServer, request as forward, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { onTestFinished } from 'vitest';
import type { Identity } from '../../src/runtime/pki/certificates.js';
import { LOOPBACK } from '../../src/sandbox/loopback.js';
import { HOST_NAME } from './chromium.js';

export interface FrontProxy {
  /** The dashboard's address through it. */
  readonly url: string;
  /** Added to each request that is passed on. */
  headers: Record<string, string>;
  /** While set, nothing passes either way, and no connection is closed. */
  isDropping: boolean;
  /** Answers in the dashboard's place, for paths that begin so below the prefix. */
  readonly answers: Map<string, (response: ServerResponse) => void>;
  /** How many `api/live` requests are open. */
  streams: number;
}

/** A reverse proxy on loopback, between Chromium and a dashboard, for the length of one test. */
export async function startFrontProxy(
  port: number | undefined,
  { prefix = '/', tls }: { readonly prefix?: string; readonly tls?: Identity } = {},
): Promise<FrontProxy> {
  const server = tls ? createSecureServer(tls) : createServer();
  await once(server.listen(0, LOOPBACK), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const address = server.address();
  if (address === null || typeof address === 'string') throw new Error('The proxy is not listening.');
  const proxy: FrontProxy = {
    url: `${tls ? 'https' : 'http'}://${HOST_NAME}:${address.port}${prefix}`,
    headers: {},
    isDropping: false,
    answers: new Map(),
    streams: 0,
  };

  server.on('request', (request: IncomingMessage, response: ServerResponse) => {
    if (proxy.isDropping) return;
    if (!request.url?.startsWith(prefix)) return void response.writeHead(404).end();
    const path = request.url.slice(prefix.length);
    const answer = [...proxy.answers].find(([start]) => path.startsWith(start))?.[1];
    if (answer) return answer(response);

    const headers = { ...request.headers, 'x-forwarded-proto': tls ? 'https' : 'http', ...proxy.headers };
    const outgoing = forward({ host: LOOPBACK, port, path: `/${path}`, method: request.method, headers });
    const streams = Number(path === 'api/live');
    proxy.streams += streams;
    response.once('close', () => {
      proxy.streams -= streams;
      outgoing.destroy();
    });
    const unlessDropping = (pass: () => unknown): void => void (proxy.isDropping || pass());
    outgoing.on('error', () => unlessDropping(() => response.destroy()));
    request.pipe(outgoing).once('response', (incoming: IncomingMessage) => {
      response.writeHead(incoming.statusCode ?? 502, incoming.headers);
      incoming.on('data', (chunk: Buffer) => unlessDropping(() => response.write(chunk)));
      incoming.on('end', () => unlessDropping(() => response.end()));
      incoming.on('error', () => unlessDropping(() => response.destroy()));
    });
  });
  return proxy;
}
