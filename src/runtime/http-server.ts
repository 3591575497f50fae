import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type Server,
  type ServerResponse,
} from 'node:http';
import { messageOf, UserError } from '../api/errors.js';
import type { Logger } from './logger.js';

/** An absent host means every interface. */
export interface BindAddress {
  readonly host?: string;
  readonly port: number;
}

export interface Answer {
  readonly status: number;
  readonly body: string;
  readonly contentType?: string;
}

type Routes = Readonly<Record<string, (request: IncomingMessage) => Answer | Promise<Answer>>>;

export interface Listener {
  readonly port: number;
  readonly close: () => Promise<void>;
}

/** Serves a few fixed paths. `purpose` names the server in the error for an address that cannot be had. */
export async function serve(
  purpose: string,
  address: BindAddress,
  routes: Routes,
  log: Logger,
): Promise<Listener> {
  return listen(purpose, createServer(routeWith(routes, log)), address);
}

export function routeWith(routes: Routes, log: Logger): RequestListener {
  return (request, response) => void respond(routes, request, response, log);
}

export async function listen(
  purpose: string,
  server: Server,
  { host, port }: BindAddress,
): Promise<Listener> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new UserError(
      `Cannot serve ${purpose} on ${host ?? ''}:${port}: ${messageOf(error)}. Choose another address.`,
    );
  }
  const bound = server.address();
  return {
    port: typeof bound === 'object' && bound ? bound.port : port,
    close: async () => {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function respond(
  routes: Routes,
  request: IncomingMessage,
  response: ServerResponse,
  log: Logger,
): Promise<void> {
  const path = (request.url ?? '').replace(/\/?(\?.*)?$/, '');
  const route = Object.hasOwn(routes, path) ? routes[path] : undefined;
  let answer: Answer;
  try {
    answer = route ? await route(request) : { status: 404, body: '404 page not found\n' };
  } catch (error) {
    log.error({ path, error: messageOf(error) }, 'Cannot answer a request');
    answer = { status: 500, body: 'internal error\n' };
  }
  response.writeHead(answer.status, { 'content-type': answer.contentType ?? 'text/plain; charset=utf-8' });
  response.end(answer.body);
}
