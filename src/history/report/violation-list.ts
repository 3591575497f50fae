import type { ClientBase } from 'pg';
import { z } from 'zod';
import { compareText } from '../../api/object.js';
import { selectRows } from '../database/rows.js';
import { IS_CHECKED } from '../secrets/served-message.js';
import { readSpecFacts } from '../secrets/spec-facts.js';
import { servedMessage } from '../secrets/stored-text.js';
import type { FoundViolation } from './cluster-replay.js';
import type { Violation } from './model.js';
import { TooManyViolationsError, type ReportRequest } from './request.js';
import { periodOf } from './times.js';

const MOST_LISTED = 1_000_000;
const MESSAGES_AT_ONCE = 5000;
const LONGEST_MESSAGE = 2000;

const messageRow = z.object({
  id: z.number(),
  policyId: z.number(),
  checked: z.boolean(),
  message: z.string(),
});

const byStart = (left: FoundViolation, right: FoundViolation): number =>
  left.start - right.start || compareText(left.cluster, right.cluster) || left.first.id - right.first.id;

/** Counts all violations, and keeps those that take up most of the period, up to the limit. */
export class ViolationList {
  count = 0;
  readonly #request: ReportRequest;
  readonly #kept: FoundViolation[] = [];

  constructor(request: ReportRequest) {
    this.#request = request;
  }

  add(violation: FoundViolation): void {
    const { limit, refuseAbove = MOST_LISTED } = this.#request;
    if (Math.min(++this.count, limit) > refuseAbove)
      throw new TooManyViolationsError(
        `The report would list more than ${refuseAbove.toLocaleString('en-US')} violations.`,
      );
    if (this.#kept.push(violation) > 2 * limit) this.#trim();
  }

  async read(client: ClientBase): Promise<Violation[]> {
    const { now, withMessages } = this.#request;
    this.#trim();
    const kept = this.#kept.sort(byStart);
    const messages = withMessages && kept.length > 0 ? await this.#readMessages(client) : undefined;
    return kept.map((violation) => {
      const { cluster, first, filing, endedAs } = violation;
      const { startedAt, endedAt, seconds } = periodOf(violation, now);
      const { standards, categories, controls } = filing.classification;
      return {
        cluster,
        policy: filing.policy,
        template: first.template.name,
        severity: first.template.severity,
        startedAt,
        endedAt,
        seconds,
        endedAs,
        message: messages?.get(first.id) ?? null,
        standards,
        categories,
        controls,
      };
    });
  }

  #trim(): void {
    const { since, until, limit } = this.#request;
    if (this.#kept.length <= limit) return;
    const within = ({ start, end }: FoundViolation): number => Math.min(end, until) - Math.max(start, since);
    this.#kept.sort((left, right) => within(right) - within(left) || byStart(left, right)).length = limit;
  }

  /** A message is cut only after it is redacted, since part of a secret would not be recognised. */
  async #readMessages(client: ClientBase): Promise<Map<number, string>> {
    const { onProgress, signal } = this.#request;
    const names = [...new Set(this.#kept.map(({ first }) => first.template.name))];
    const facts = await readSpecFacts(client, (bind) => `p.name = ANY (${bind(names)})`);
    const sql = `SELECT id::float8, policy_id AS "policyId", ${IS_CHECKED} AS checked, message
      FROM compliance_events e WHERE id = ANY ($1::bigint[])`;
    const messages = new Map<number, string>();
    for (let start = 0; start < this.#kept.length; start += MESSAGES_AT_ONCE) {
      signal?.throwIfAborted();
      onProgress?.(`Reading messages: ${start} of ${this.#kept.length}`);
      const ids = this.#kept.slice(start, start + MESSAGES_AT_ONCE).map(({ first }) => first.id);
      for (const { id, policyId, checked, message } of await selectRows(client, messageRow, sql, [ids])) {
        const served = servedMessage(message, checked, facts.get(policyId));
        messages.set(id, served.length > LONGEST_MESSAGE ? `${served.slice(0, LONGEST_MESSAGE)}…` : served);
      }
    }
    return messages;
  }
}
