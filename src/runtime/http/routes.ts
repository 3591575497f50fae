import type { IncomingMessage, RequestListener } from 'node:http';
import { messageOf } from '../../api/errors.js';
import type { Logger } from '../logger.js';

export interface HttpAnswer {
  readonly status: number;
  readonly body: string;
  /** The content type is plain text unless these give another. */
  readonly headers?: Readonly<Record<string, string>>;
}

type Handlers = Readonly<Record<string, (request: IncomingMessage) => HttpAnswer | Promise<HttpAnswer>>>;

/** Serves a few fixed paths. */
export function routeWith(handlers: Handlers, log: Logger): RequestListener {
  return (request, response) =>
    void answer(handlers, request, log).then(({ status, body, headers }) =>
      response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', ...headers }).end(body),
    );
}

async function answer(handlers: Handlers, request: IncomingMessage, log: Logger): Promise<HttpAnswer> {
  const path = (request.url ?? '').replace(/\/?(\?.*)?$/, '');
  const handler = Object.hasOwn(handlers, path) ? handlers[path] : undefined;
  try {
    return handler ? await handler(request) : { status: 404, body: '404 page not found\n' };
  } catch (error) {
    log.error({ path, error: messageOf(error) }, 'Cannot answer a request');
    return { status: 500, body: 'internal error\n' };
  }
}
