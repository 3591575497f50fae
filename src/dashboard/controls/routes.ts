import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { POLICY_OVERRIDES } from '../../api/resources.js';
import { REPORT_FORMATS } from '../../history/report/formats.js';
import type { Report } from '../../history/report/model.js';
import { REVIEW_TIMEOUT_MS } from '../../kube/token-reviewer.js';
import { sharedTimeout } from '../../runtime/signals.js';
import { reviewObjects } from '../access.js';
import { Refused } from '../refusals.js';
import type { Session } from '../session/sessions.js';
import type { RouteParts } from '../viewers.js';
import { parseReportQuery, type ReportQuery } from './query.js';
import { Reports, type ReportRights } from './reports.js';

/** Nobody receives it. As a refusal, it keeps a viewer's leaving out of the error log. */
const VIEWER_LEFT = new Refused(499, 'The viewer has left.');

function untilViewerLeaves({ raw }: FastifyReply): AbortSignal {
  const controller = new AbortController();
  if (raw.destroyed) controller.abort(VIEWER_LEFT);
  else raw.once('close', () => controller.abort(VIEWER_LEFT));
  return controller.signal;
}

/** A fast reader never makes the stream wait, so this lets the operator's other work run between the parts. */
async function* inTurns(parts: Iterable<string>): AsyncIterable<string> {
  for (const part of parts) {
    yield part;
    await nextTurn();
  }
}

function fileNameOf({ since, until }: Report, extension: string): string {
  const dateOf = (time: string): string => time.slice(0, 'YYYY-MM-DD'.length);
  return `compliance-${dateOf(since)}-until-${dateOf(until)}.${extension}`;
}

export function addControlRoutes(
  app: FastifyInstance,
  { setting, fleet, reviewer, viewers }: RouteParts,
): void {
  const { runtime } = setting.hub;
  const reports = new Reports(setting.history, runtime);
  const queryOf = ({ url }: FastifyRequest): ReportQuery =>
    parseReportQuery(new URLSearchParams(/\?(.*)/.exec(url)?.[1]), runtime.clock.now());
  const rightsOf = async (session: Session): Promise<ReportRights> => {
    const [access, overrides] = await Promise.all([
      viewers.accessOf(session),
      reviewObjects(
        reviewer,
        session.token,
        POLICY_OVERRIDES,
        fleet.namespaces(),
        sharedTimeout(REVIEW_TIMEOUT_MS),
      ),
    ]);
    return { ...access, overrides };
  };

  app.get('/api/controls', (request, reply) =>
    viewers.serve('request', request, async (session) =>
      reports.summary(await viewers.accessOf(session), queryOf(request), untilViewerLeaves(reply)),
    ),
  );
  for (const [extension, { mediaType, limit, write }] of Object.entries(REPORT_FORMATS)) {
    app.get(`/api/report.${extension}`, (request, reply) =>
      viewers.serve('download', request, async (session) => {
        const report = await reports.whole(
          await rightsOf(session),
          queryOf(request),
          limit,
          untilViewerLeaves(reply),
        );
        return reply
          .type(`${mediaType}; charset=utf-8`)
          .header('content-disposition', `attachment; filename="${fileNameOf(report, extension)}"`)
          .send(Readable.from(inTurns(write(report)), { objectMode: false }));
      }),
    );
  }
}
