import type { IncomingMessage, ServerResponse } from 'node:http';
import type { JsonObject } from '../../api/json.js';
import { bearerToken, type TokenReviewer } from '../../kube/token-reviewer.js';
import type { Clock } from '../../runtime/clock.js';
import type { HistoryBackend } from '../backend.js';
import { csvReport } from '../query/csv.js';
import { getEvent, listEvents, streamEvents } from '../query/events.js';
import { parseEventQuery } from '../query/query.js';
import { visibilityOf } from './permissions.js';
import { recordEvent } from './record.js';
import { methodNotAllowed, REFUSALS } from './refusal.js';
import { ReportSlots } from './report-slots.js';
import { scopeOf, type QueryScope } from './scope.js';
import { sendReport } from './send-report.js';

export type Answer = Readonly<{ status: number; body: JsonObject }>;

/** The routes, each with its checks in the order that clients know. They reject to refuse. */
export class Routes {
  readonly #backend: HistoryBackend;
  readonly #reviewer: TokenReviewer;
  readonly #clock: Clock;
  readonly #slots: ReportSlots;

  constructor(backend: HistoryBackend, reviewer: TokenReviewer, clock: Clock) {
    this.#backend = backend;
    this.#reviewer = reviewer;
    this.#clock = clock;
    this.#slots = new ReportSlots(clock);
  }

  async events(request: IncomingMessage, response: ServerResponse): Promise<Answer> {
    this.#needDatabase();
    if (request.method === 'POST')
      return { status: 201, body: await recordEvent(this.#backend, this.#reviewer, request, response) };
    if (request.method !== 'GET') throw methodNotAllowed('GET, POST');
    const { query, visible } = await this.#scope(request, 'list');
    return { status: 200, body: await this.#backend.read((client) => listEvents(client, query, visible)) };
  }

  async event(request: IncomingMessage, id: string): Promise<Answer> {
    this.#needDatabase();
    if (request.method !== 'GET') throw methodNotAllowed('GET');
    const token = tokenOf(request);
    if (!/^\d+$/.test(id)) throw REFUSALS.badId;
    const visible = await visibilityOf(this.#reviewer, token);
    // A caller who may read nothing does not learn which ids exist.
    if (visible !== 'all' && visible.length === 0) throw REFUSALS.forbidden;
    const found = await this.#backend.read((client) => getEvent(client, BigInt(id)));
    if (!found) throw REFUSALS.noSuchEvent;
    if (visible !== 'all' && !visible.includes(found.cluster)) throw REFUSALS.forbidden;
    return { status: 200, body: found.event };
  }

  /** Writes the response itself. */
  async report(request: IncomingMessage, response: ServerResponse): Promise<undefined> {
    tokenOf(request);
    if (request.method !== 'GET') throw methodNotAllowed('GET');
    const { query, visible } = await this.#scope(request, 'report');
    this.#needDatabase();
    await this.#slots.run(async () => {
      if (response.destroyed) return;
      await this.#backend.read((client) =>
        sendReport(response, csvReport(streamEvents(client, query, visible), query), this.#clock),
      );
    });
  }

  async #scope(request: IncomingMessage, route: 'list' | 'report'): Promise<QueryScope> {
    const token = tokenOf(request);
    const query = parseEventQuery(new URLSearchParams(/\?.*/s.exec(request.url ?? '')?.[0]), route);
    return scopeOf(this.#backend, query, await visibilityOf(this.#reviewer, token));
  }

  #needDatabase(): void {
    if (!this.#backend.available) throw REFUSALS.noDatabase;
  }
}

function tokenOf(request: IncomingMessage): string {
  const token = bearerToken(request.headers.authorization);
  if (token === undefined) throw REFUSALS.noToken;
  return token;
}
