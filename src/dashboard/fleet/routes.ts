import { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import type { RouteParts } from '../viewers.js';
import { exportCsv, exportFilterOf } from './export.js';
import { viewOf } from './matrix.js';

export function addFleetRoutes(app: FastifyInstance, { fleet, viewers }: RouteParts): void {
  app.get('/api/export.csv', (request, reply) =>
    viewers.serve('download', request, async (session) => {
      const access = await viewers.accessOf(session);
      const filter = exportFilterOf(new URLSearchParams(/\?(.*)/.exec(request.url)?.[1]));
      return reply
        .type('text/csv; charset=utf-8')
        .header('content-disposition', 'attachment; filename="compliance.csv"')
        .send(Readable.from(exportCsv(viewOf(fleet.current(), access), filter), { objectMode: false }));
    }),
  );
}
