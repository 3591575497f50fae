import { Readable } from 'node:stream';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { messageOf } from '../api/errors.js';
import type { TokenReviewer } from '../kube/token-reviewer.js';
import { reviewAccess, type Access } from './access.js';
import { cellDetail, type DashboardSetting } from './cell.js';
import { exportCsv } from './export.js';
import type { LiveMatrix } from './live-matrix.js';
import { streamLive } from './live.js';
import { viewOf } from './matrix.js';
import { Refused, REFUSED } from './refusals.js';
import { cameOverHttps, isCrossOrigin, type Session, type Sessions } from './sessions.js';
import { Slots } from './slots.js';
import type { Trends } from './trends.js';

const MOST_HOURS = 366 * 24;

/** Anything but one visible word could make an anonymous request of it. */
const signInSchema = z.object({
  token: z
    .string()
    .trim()
    .regex(/^[!-~]+$/),
});
const trendSchema = z.object({ hours: z.coerce.number().positive().max(MOST_HOURS).default(24) });
const cellSchema = z.object({
  policy: z
    .string()
    .max(320)
    .regex(/^[^/]+\/[^/]+$/),
  cluster: z.string().min(1).max(253),
});

export interface RouteParts {
  readonly setting: DashboardSetting;
  readonly fleet: LiveMatrix;
  readonly reviewer: TokenReviewer;
  readonly sessions: Sessions;
  readonly trends: Trends;
}

export function addRoutes(
  app: FastifyInstance,
  { setting, fleet, reviewer, sessions, trends }: RouteParts,
): void {
  const { clock, log } = setting.hub.runtime;
  const streams = new Slots({ all: 100, each: 20 });
  const requests = new Slots({ all: 32, each: 8 });
  // A download holds its slot at the viewer's pace.
  const downloads = new Slots({ all: 8, each: 2 });
  const signIns = new Slots({ all: 16, each: 16 });
  const signedIn = async <T>(
    slots: Slots,
    request: FastifyRequest,
    work: (session: Session) => Promise<T>,
  ): Promise<T> => {
    const session = await sessions.open(request.headers.cookie);
    return slots.hold(session.token, () => work(session));
  };
  const accessOf = ({ token }: Session): Promise<Access> => reviewAccess(reviewer, token, fleet.namespaces());
  const isSecure = (request: FastifyRequest): boolean =>
    request.protocol === 'https' || cameOverHttps(request.headers);

  app.addHook('onRequest', ({ method, headers }, _, done) =>
    done(method !== 'GET' && isCrossOrigin(headers) ? REFUSED.crossOrigin : undefined),
  );

  app.post('/api/session', async (request, reply) => {
    const token = signInSchema.safeParse(request.body).data?.token;
    if (token === undefined) throw REFUSED.noToken;
    const cookie = await sessions.seal(token, isSecure(request));
    await signIns.hold(token, () => reviewer.userOf(token));
    return reply.code(204).header('set-cookie', cookie).send();
  });

  app.delete('/api/session', (request, reply) =>
    reply
      .code(204)
      .header('set-cookie', sessions.clear(isSecure(request)))
      .send(),
  );

  app.get('/api/live', (request, reply) =>
    signedIn(streams, request, async ({ token, expires }) => {
      const review = (namespaces: readonly string[]): Promise<Access> =>
        clock.now() < expires ? reviewAccess(reviewer, token, namespaces) : Promise.reject(REFUSED.signedOut);
      const namespaces = fleet.namespaces();
      const access = await review(namespaces);
      const response = reply.hijack().raw;
      response.writeHead(200, { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
      await streamLive(response, { fleet, clock, access, namespaces, review }).catch((error: unknown) =>
        log.error({ error: messageOf(error) }, 'Broke off a dashboard stream'),
      );
    }),
  );

  app.get('/api/trend', (request) =>
    signedIn(requests, request, async (session) => {
      const hours = trendSchema.safeParse(request.query).data?.hours;
      if (hours === undefined) throw new Refused(400, `hours must be a number above 0, up to ${MOST_HOURS}.`);
      return trends.of(await accessOf(session), hours);
    }),
  );

  app.get('/api/cell', (request) =>
    signedIn(requests, request, ({ token }) => {
      const cell = cellSchema.safeParse(request.query).data;
      if (!cell) throw new Refused(400, 'Give policy=NAMESPACE/NAME and cluster=NAME.');
      return cellDetail(setting, reviewer, token, cell);
    }),
  );

  app.get('/api/export.csv', (request, reply) =>
    signedIn(downloads, request, async (session) => {
      const access = await accessOf(session);
      const query = new URLSearchParams(/\?(.*)/.exec(request.url)?.[1]);
      return reply
        .type('text/csv; charset=utf-8')
        .header('content-disposition', 'attachment; filename="compliance.csv"')
        .send(Readable.from(exportCsv(viewOf(fleet.current(), access), query), { objectMode: false }));
    }),
  );
}
