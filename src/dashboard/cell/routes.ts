import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { Refused } from '../refusals.js';
import type { RouteParts } from '../viewers.js';
import { cellDetail } from './detail.js';

const cellSchema = z.object({
  policy: z
    .string()
    .max(320)
    .regex(/^[^/]+\/[^/]+$/),
  cluster: z.string().min(1).max(253),
});

export function addCellRoutes(app: FastifyInstance, { setting, reviewer, viewers }: RouteParts): void {
  app.get('/api/cell', (request) =>
    viewers.serve('request', request, ({ token }) => {
      const cell = cellSchema.safeParse(request.query).data;
      if (!cell) throw new Refused(400, 'Give policy=NAMESPACE/NAME and cluster=NAME.');
      return cellDetail(setting, reviewer, token, cell);
    }),
  );
}
