import { METHODS, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import Fastify, { type FastifyReply, type FastifyRequest } from 'fastify';
import type { Counter } from 'prom-client';
import { messageOf } from '../../api/errors.js';
import { encodeJson } from '../../api/json-codec.js';
import type { TokenReviewer } from '../../kube/token-reviewer.js';
import type { Runtime } from '../../runtime/runtime.js';
import { DatabaseUnavailableError, type HistoryBackend } from '../backend.js';
import { QueryError } from '../query/query.js';
import { openApiDocument } from './openapi.js';
import { EVENTS_PATH, OPENAPI_PATH, REPORT_PATH } from './paths.js';
import { methodNotAllowed, Refusal, REFUSALS } from './refusal.js';
import { Routes, type Answer } from './routes.js';

interface AppOptions {
  readonly backend: HistoryBackend;
  readonly reviewer: TokenReviewer;
  readonly requests: Counter<'route' | 'code'>;
  readonly runtime: Runtime;
}

/** Resolves to `undefined` if it has written the response itself. */
type Route = (request: IncomingMessage, response: ServerResponse) => Promise<Answer | undefined> | Answer;
type Handler = (request: FastifyRequest, reply: FastifyReply) => Promise<void>;

/** Maps paths to routes, and whatever a route throws to an answer. */
export async function createApp({
  backend,
  reviewer,
  requests,
  runtime,
}: AppOptions): Promise<RequestListener> {
  const routes = new Routes(backend, reviewer, runtime.clock);
  const document = openApiDocument();

  const refusalFor = (error: unknown, route: string): Refusal => {
    if (error instanceof Refusal) return error;
    if (error instanceof QueryError) return new Refusal(400, error.message);
    if (error instanceof DatabaseUnavailableError) return REFUSALS.noDatabase;
    runtime.log.error({ route, error: messageOf(error) }, 'Cannot answer a compliance history request');
    return REFUSALS.internal;
  };

  const handler =
    (name: string, route: Route): Handler =>
    async ({ raw: request }, reply) => {
      // Fastify's own encoder would refuse 64-bit integers, and add a charset to the content type.
      const response = reply.hijack().raw;
      try {
        const answer = await route(request, response);
        if (answer) sendJson(response, answer.status, encodeJson(answer.body));
      } catch (error) {
        if (response.headersSent) {
          // Without its last chunk, no client can take the report for a whole one.
          response.destroy();
          runtime.log.warn({ route: name, error: messageOf(error) }, 'Broke off a compliance report');
        } else {
          const { status, body, headers } = refusalFor(error, name);
          sendJson(response, status, body, headers);
        }
      }
      requests.inc({ route: name, code: response.writableEnded ? response.statusCode : 'aborted' });
    };

  const notFound = handler('unknown', (_, response) => {
    response.writeHead(404, { 'content-type': 'text/plain; charset=utf-8' }).end('404 page not found\n');
    return Promise.resolve(undefined);
  });
  const oneEvent = handler('event', (request) => routes.event(request, idIn(request.url)));

  const app = Fastify({
    exposeHeadRoutes: false,
    // For a path that cannot be decoded or is too long.
    frameworkErrors: (_, request: FastifyRequest, reply: FastifyReply) =>
      void (request.url.startsWith(`${EVENTS_PATH}/`) ? oneEvent : notFound)(request, reply),
  });
  // So the framework reads no body. Recording reads its own, once the token is verified.
  for (const method of METHODS) app.addHttpMethod(method, { hasBody: false, overrideExisting: true });
  app.all(
    EVENTS_PATH,
    handler('events', (request, response) => routes.events(request, response)),
  );
  app.all(`${EVENTS_PATH}/*`, oneEvent);
  app.all(
    REPORT_PATH,
    handler('report', (request, response) => routes.report(request, response)),
  );
  app.all(
    OPENAPI_PATH,
    handler('openapi', ({ method }) => {
      if (method !== 'GET') throw methodNotAllowed('GET');
      return { status: 200, body: document };
    }),
  );
  app.setNotFoundHandler(notFound);
  await app.ready();
  return (request, response) => app.routing(request, response);
}

function idIn(url = ''): string {
  return /\/compliance-events\/([^?]*)/.exec(url)?.[1] ?? '';
}

function sendJson(
  response: ServerResponse,
  status: number,
  body: string,
  headers: Readonly<Record<string, string>> = {},
): void {
  response.writeHead(status, {
    ...headers,
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
  });
  response.end(body);
}
