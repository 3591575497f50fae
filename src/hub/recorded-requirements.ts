import type { ObjectName } from '../api/object.js';
import { replicaNameOf, rootNameOf } from '../api/policy.js';
import type { Store } from '../runtime/cache/store.js';
import type { CachedPolicy } from './cached-policy.js';

export function recordedRequirementOf(policy: CachedPolicy | undefined): string | undefined {
  return policy?.kind === 'replica' ? policy.rolloutRequiredBy : undefined;
}

/** The distinct values of `rollout-required-by` on each root's replicas, without a pass over those replicas. */
export class RecordedRequirements {
  /** By replica name, then by value: how many replicas carry it. */
  readonly #counts = new Map<string, Map<string, number>>();

  constructor(policies: Pick<Store<CachedPolicy>, 'subscribe'>) {
    policies.subscribe(({ before, after, latest }) => {
      const [old, current] = [recordedRequirementOf(before), recordedRequirementOf(after)];
      if (old === current) return;
      if (current !== undefined) this.#count(latest.name, current, 1);
      if (old !== undefined) this.#count(latest.name, old, -1);
    });
  }

  of(root: ObjectName): Iterable<string> {
    return this.#counts.get(replicaNameOf(root))?.keys() ?? [];
  }

  /** The roots that have any, whether or not they still exist. */
  roots(): ObjectName[] {
    return [...this.#counts.keys()].flatMap((name) => rootNameOf(name) ?? []);
  }

  #count(name: string, value: string, step: number): void {
    const counts = this.#counts.get(name) ?? new Map<string, number>();
    const count = (counts.get(value) ?? 0) + step;
    if (count > 0) counts.set(value, count);
    else counts.delete(value);
    if (counts.size > 0) this.#counts.set(name, counts);
    else this.#counts.delete(name);
  }
}
