import type { RequestListener } from 'node:http';
import Fastify, { type FastifyReply } from 'fastify';
import { codeOf, messageOf } from '../api/errors.js';
import { UnreadableError } from '../inspect/explain/unreadable.js';
import { ConnectionError, hasStatus } from '../kube/errors.js';
import type { Asset } from './assets.js';
import { Refused, REFUSED } from './refusals.js';
import { addCellRoutes } from './cell/routes.js';
import { addControlRoutes } from './controls/routes.js';
import { addFleetRoutes } from './fleet/routes.js';
import { addLiveRoutes } from './live/routes.js';
import { addRolloutRoutes } from './rollouts/routes.js';
import { addSessionRoutes } from './session/routes.js';
import type { ProxySignOn } from './session/proxy-sign-on.js';
import type { Refusal, SignInProblem } from './session/wire.js';
import type { Sessions } from './session/sessions.js';
import { addTrendRoutes } from './trend/routes.js';
import type { Trends } from './trend/trends.js';
import type { RouteParts } from './viewers.js';

const BODY_BYTES = 64 * 1024;

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** The page and its API. Every answer has the same protective headers, and every refusal the same form. */
export async function createApp(
  parts: RouteParts & {
    readonly assets: readonly Asset[];
    readonly sessions: Sessions;
    readonly proxy: ProxySignOn;
    readonly trends: Trends;
  },
): Promise<RequestListener> {
  const { log } = parts.setting.hub.runtime;
  const problemOf = (refused: Refused, { request }: FastifyReply): SignInProblem => {
    if (refused === REFUSED.signedOut) return 'no-session';
    return parts.proxy.tokenIn(request.headers) === undefined ? 'token-refused' : 'proxy-token-refused';
  };
  const refuse = (reply: FastifyReply, refused: Refused): void => {
    const { status, message } = refused;
    const body: Refusal = { message, ...(status === 401 && { problem: problemOf(refused, reply) }) };
    if (status === 401) void reply.headers(parts.proxy.answerHeaders(reply.request.headers));
    if (refused === REFUSED.busy) void reply.header('retry-after', '1');
    void reply.code(status).type('application/json').send(body);
  };

  const app = Fastify({
    bodyLimit: BODY_BYTES,
    exposeHeadRoutes: false,
    frameworkErrors: (_error, _request, reply: FastifyReply) => refuse(reply, REFUSED.unreadable),
  });
  app.setNotFoundHandler((_, reply) => refuse(reply, REFUSED.noPage));
  app.setErrorHandler((error, request, reply) => {
    const refusal = refusalFor(error);
    if (!refusal)
      log.error(
        { route: request.routeOptions.url, error: messageOf(error) },
        'Cannot answer a dashboard request',
      );
    refuse(reply, refusal ?? REFUSED.internal);
  });
  for (const { path, type, body } of parts.assets) app.get(path, (_, reply) => reply.type(type).send(body));
  addSessionRoutes(app, parts, parts.sessions);
  addLiveRoutes(app, parts, parts.proxy);
  addFleetRoutes(app, parts);
  addTrendRoutes(app, parts, parts.trends);
  addCellRoutes(app, parts);
  addRolloutRoutes(app, parts);
  addControlRoutes(app, parts);
  await app.ready();
  return (request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    app.routing(request, response);
  };
}

/** The framework's own words are not passed on, as they may quote a body that holds a token. */
function refusalFor(error: unknown): Refused | undefined {
  if (error instanceof Refused) return error;
  if (error instanceof UnreadableError) return new Refused(422, error.message);
  if (hasStatus(error, 401)) return REFUSED.badToken;
  if (error instanceof ConnectionError || hasStatus(error, 429, 503, 504)) return REFUSED.noHub;
  const code = codeOf(error);
  if (code === 'FST_ERR_CTP_BODY_TOO_LARGE') return REFUSED.longToken;
  return code?.startsWith('FST_ERR_CTP_') || code === 'ECONNRESET' ? REFUSED.unreadable : undefined;
}
