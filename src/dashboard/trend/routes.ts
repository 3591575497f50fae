import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { Refused } from '../refusals.js';
import type { RouteParts } from '../viewers.js';
import type { Trends } from './trends.js';

const MOST_HOURS = 366 * 24;
const trendSchema = z.object({ hours: z.coerce.number().positive().max(MOST_HOURS).default(24) });

export function addTrendRoutes(app: FastifyInstance, { viewers }: RouteParts, trends: Trends): void {
  app.get('/api/trend', (request) =>
    viewers.serve('request', request, async (session) => {
      const hours = trendSchema.safeParse(request.query).data?.hours;
      if (hours === undefined) throw new Refused(400, `hours must be a number above 0, up to ${MOST_HOURS}.`);
      return trends.of(await viewers.accessOf(session), hours);
    }),
  );
}
