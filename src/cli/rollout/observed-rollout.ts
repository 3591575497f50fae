import { ROLLOUT_ANNOTATIONS } from '../../api/rollout-status.js';
import type { Rollout } from '../../api/rollout.js';

/** Each policy's `metadata.generation`, by name. */
export type Generations = ReadonlyMap<string, number>;

export interface ObservedRollout extends Rollout {
  /** Its status is older than an edit of one of its policies. */
  readonly lags?: boolean;
}

/** The generations must have been read before the rollout was. */
export function lagsBehind({ status }: Rollout, generations: Generations): boolean {
  const { phase, policies = [], observedPolicies = [] } = status;
  const observed = new Map(observedPolicies.map(({ name, generation }) => [name, generation]));
  return (
    phase !== 'Invalid' && policies.some((name) => (observed.get(name) ?? 0) < (generations.get(name) ?? 0))
  );
}

/** False while the status describes an earlier spec or policy, or has yet to take a retry into account. */
export function isObserved({ generation, annotations, status, lags }: ObservedRollout): boolean {
  const retry = annotations[ROLLOUT_ANNOTATIONS.retry];
  return !lags && status.observedGeneration === generation && (!retry || retry === status.retry);
}
