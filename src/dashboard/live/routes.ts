import type { FastifyInstance } from 'fastify';
import { messageOf } from '../../api/errors.js';
import { reviewAccess, type Access } from '../access.js';
import { REFUSED } from '../refusals.js';
import type { ProxySignOn } from '../session/proxy-sign-on.js';
import type { RouteParts } from '../viewers.js';
import { staleMs } from './staleness.js';
import { streamLive } from './stream.js';

export function addLiveRoutes(
  app: FastifyInstance,
  { setting, fleet, reviewer, viewers }: RouteParts,
  proxy: ProxySignOn,
): void {
  const { clock, log } = setting.hub.runtime;
  app.get('/api/live', (request, reply) =>
    viewers.serve('stream', request, async ({ token, expires }) => {
      const review = (namespaces: readonly string[]): Promise<Access> =>
        clock.now() < expires ? reviewAccess(reviewer, token, namespaces) : Promise.reject(REFUSED.signedOut);
      const namespaces = fleet.namespaces();
      const access = await review(namespaces);
      const response = reply.hijack().raw;
      response.writeHead(200, {
        'content-type': 'text/event-stream',
        'x-accel-buffering': 'no',
        ...proxy.answerHeaders(request.headers),
      });
      const options = {
        fleet,
        clock,
        access,
        namespaces,
        review,
        staleMs: () => staleMs(setting.hub.cache, clock),
      };
      await streamLive(response, options).catch((error: unknown) =>
        log.error({ error: messageOf(error) }, 'Broke off a dashboard stream'),
      );
    }),
  );
}
