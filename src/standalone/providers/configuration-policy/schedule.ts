import { restMsAfter } from '../../../runtime/duty-cycle.js';
import type { IncompleteReason } from './run.js';
import type { Spec } from './spec.js';

type Interval = number | 'watch';

export const RETRY_MS: Readonly<Record<IncompleteReason, number>> = {
  unconfirmed: 1000,
  waiting: 5000,
  unserved: 5000,
  failed: 10_000,
  overBudget: 300_000,
};
/** No interval, however short, makes a busy loop. */
const MIN_GAP_MS = 1000;

/** A template that is triggered all the time then takes about a quarter of the CPU. */
const REST_PER_COST = 3;
/** A Compliant verdict must be confirmed before it lapses. */
const MAX_REST_MS = 15_000;
const OVER_BUDGET_REST_MS = 60_000;

/** How long the next evaluation has to wait, whatever calls for it. */
export function restAfter(costMs: number, incompleteReasons: ReadonlySet<IncompleteReason>): number {
  return incompleteReasons.has('overBudget')
    ? OVER_BUDGET_REST_MS
    : restMsAfter(costMs, { restPerCost: REST_PER_COST, maxRestMs: MAX_REST_MS });
}

export function intervalOf({ evaluationInterval }: Spec, compliance: string | undefined): Interval {
  return evaluationInterval?.[compliance === 'Compliant' ? 'compliant' : 'noncompliant'] ?? 'watch';
}

interface Ending {
  readonly interval: Interval;
  readonly watched: boolean;
  readonly incompleteReasons: ReadonlySet<IncompleteReason>;
  /** How many evaluations in a row, this one included, have changed the member. */
  readonly repairs: number;
  /** A failure may then be a key that has yet to arrive. */
  readonly decrypts: boolean;
}

/** How long until the next evaluation, which is infinite if only a change calls for one. */
export function delayAfter({ interval, watched, incompleteReasons, repairs, decrypts }: Ending): number {
  const watching = interval === 'watch';
  if (repairs === 1 || (watching && !watched)) return 0;
  const retries = [...incompleteReasons].filter((reason) => reason !== 'failed' || watching || decrypts);
  // A repair that does not last, as when two policies disagree, is not chased.
  const usual = watching ? (repairs > 0 ? MIN_GAP_MS : Infinity) : Math.max(interval, MIN_GAP_MS);
  return Math.min(usual, ...retries.map((reason) => RETRY_MS[reason]));
}
