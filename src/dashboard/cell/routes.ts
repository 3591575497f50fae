import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { sharedTimeout } from '../../runtime/signals.js';
import { Refused } from '../refusals.js';
import type { RouteParts } from '../viewers.js';
import { cellDetail } from './detail.js';
import { earlierPeriods } from './history.js';
import { parsePeriodId } from './period-id.js';
import { visibleCell } from './visible-cell.js';

const TIMEOUT_MS = 30_000;

const cellSchema = z.object({
  policy: z
    .string()
    .max(320)
    .regex(/^[^/]+\/[^/]+$/),
  cluster: z.string().min(1).max(253),
});

const pageSchema = cellSchema.extend({ template: z.string(), before: z.string().transform(parsePeriodId) });

export function addCellRoutes(app: FastifyInstance, parts: RouteParts): void {
  const { setting, viewers } = parts;
  app.get('/api/cell', (request) =>
    viewers.serve('request', request, async ({ token }) => {
      const query = cellSchema.safeParse(request.query).data;
      if (!query) throw new Refused(400, 'Give policy=NAMESPACE/NAME and cluster=NAME.');
      const signal = sharedTimeout(TIMEOUT_MS);
      return cellDetail(parts, token, await visibleCell(parts, token, query, signal), signal);
    }),
  );
  app.get('/api/cell/violations', (request) =>
    viewers.serve('request', request, async ({ token }) => {
      const query = pageSchema.safeParse(request.query).data;
      if (!query?.before)
        throw new Refused(
          400,
          "Give policy=NAMESPACE/NAME, cluster=NAME, template=NAME and a period's id as before.",
        );
      const cell = await visibleCell(parts, token, query, sharedTimeout(TIMEOUT_MS));
      return earlierPeriods(setting.history, cell, query.template, query.before);
    }),
  );
}
