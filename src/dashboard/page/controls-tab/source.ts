import type { PeriodAnswer } from '../../controls/wire.js';
import { has, recognised, request } from '../api.js';
import type { Source } from '../poller.js';

/** A summary costs a reading of the whole history, and its figures move slowly. */
const SUMMARY_REST_MS = 60_000;
const RETRY_REST_MS = 5000;

const isAnswer = (body: unknown): body is PeriodAnswer => has(body, 'kind');

export function periodSource(query: string): Source<PeriodAnswer> {
  return {
    load: async (signal) =>
      recognised(await (await request(`api/controls?${query}`, { signal })).json(), isAnswer),
    minRestMs: (answer) =>
      answer === undefined || answer.kind === 'database-down' ? RETRY_REST_MS : SUMMARY_REST_MS,
    maxRestMs: 5 * SUMMARY_REST_MS,
  };
}
