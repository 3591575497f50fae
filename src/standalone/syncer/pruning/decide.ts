import type { Want } from '../../providers/provider.js';
import type { Replica } from '../replica.js';
import type { Candidate, CandidateIndex } from './relation.js';
import type { Released } from './released-objects.js';

/** What one template wants, as far as it bears on the objects that wait to be pruned. */
export interface Demand {
  readonly replica: string;
  readonly template: string;
  /**
   * `waiting` is for a dependency. `outdated` is a policy on the hub, of which the cluster has an earlier version or
   * the same. `other` has an error, or has yet to be delivered or evaluated.
   */
  readonly state: 'evaluated' | 'waiting' | 'outdated' | 'other';
  readonly wants: readonly Want[];
}

/** A template that keeps an object from being pruned. */
export interface Holder {
  /** `<replica>/<template>`. */
  readonly key: string;
  /** It is in force and wants this very object, so it can take the object over. */
  readonly isHeir: boolean;
}

type PruneDecision =
  | { readonly action: 'handOver' | 'hold'; readonly holder: Holder; readonly remainingMs: number }
  | { readonly action: 'restartDelay' | 'delete' }
  | { readonly action: 'wait'; readonly remainingMs: number };

export interface PruneTimes {
  readonly now: number;
  readonly delayMs: number;
  /** Nothing is deleted before this, whenever it was released. */
  readonly notBefore: number;
}

const policyNamespaceOf = (replica: string): string => replica.replace(/\..*/s, '');

/** A candidate, with the replica that gave it up and whether a dependency made it do so. */
export interface Release extends Candidate {
  readonly replica: string;
  readonly isForDependency: boolean;
}

/** The holders of each candidate that has any, heirs first. */
export function findHolders<T extends Release>(
  index: CandidateIndex<T>,
  demands: readonly Demand[],
): Map<T, Holder[]> {
  const holders = new Map<T, Holder[]>();
  for (const demand of demands) {
    for (const [candidate, isHeir] of candidatesHeldBy(demand, index)) {
      const holder = { key: `${demand.replica}/${demand.template}`, isHeir };
      const others = holders.get(candidate) ?? [];
      if (isHeir) others.unshift(holder);
      else others.push(holder);
      holders.set(candidate, others);
    }
  }
  return holders;
}

/**
 * A dependency that was renamed is missing until the hub has delivered both sides. So what a dependency withdrew
 * is held by an undelivered policy of the same hub namespace, or by one that a policy there depends on.
 */
export function holderOfDependants(
  replica: string,
  undelivered: readonly Demand[],
  replicas: readonly Replica[],
): Holder | undefined {
  const isLocal = (other: string): boolean => policyNamespaceOf(other) === policyNamespaceOf(replica);
  const dependencies = replicas
    .filter(({ name }) => isLocal(name))
    .flatMap(({ templates }) => templates)
    .flatMap((template) => (template.errorMessage === undefined ? template.dependencies : []));
  const names = new Set(dependencies.map(({ name }) => name));
  const found = undelivered.find(
    (demand) =>
      isLocal(demand.replica) ||
      names.has(demand.replica) ||
      demand.wants.some(({ name }) => name !== undefined && names.has(name)),
  );
  return found && { key: `${found.replica}/${found.template}`, isHeir: false };
}

/** The candidates that one template holds, each with whether it can take that one over. */
function candidatesHeldBy<T extends Release>(
  { replica, state, wants }: Demand,
  index: CandidateIndex<T>,
): Map<T, boolean> {
  const held = new Map<T, boolean>();
  for (const want of wants) {
    for (const [candidate, relation] of index.relatedTo(want)) {
      // Otherwise a template that a dependency has withdrawn would hold its own objects.
      if (state === 'waiting' && candidate.isForDependency) continue;
      // What a policy's own replica gives up is for that replica to say.
      if (state === 'outdated' && replica === candidate.replica) continue;
      // One tenant's unreadable template must not suspend the pruning of all the others.
      if (relation === 'vague' && policyNamespaceOf(replica) !== policyNamespaceOf(candidate.replica))
        continue;
      const isHeir = relation === 'same' && want.isCertain && state === 'evaluated';
      held.set(candidate, isHeir || held.get(candidate) === true);
    }
  }
  return held;
}

/**
 * An object is deleted once no template has wanted it for the whole delay. An heir that prunes takes the object at
 * once, when it is evaluated. One that does not gets it only after the delay, in case the last owner returns.
 */
export function decidePrune(
  { since, heldBy, offeredTo = [] }: Pick<Released, 'since' | 'heldBy' | 'offeredTo'>,
  holders: readonly Holder[],
  { now, delayMs, notBefore }: PruneTimes,
): PruneDecision {
  const remainingMs = Math.max(since + delayMs, notBefore) - now;
  const [holder] = holders;
  if (holder) {
    const allHadTheChance = holders.every(({ key, isHeir }) => !isHeir || offeredTo.includes(key));
    return {
      action: holder.isHeir && allHadTheChance && remainingMs <= 0 ? 'handOver' : 'hold',
      holder,
      remainingMs,
    };
  }
  if (heldBy !== undefined) return { action: 'restartDelay' };
  return remainingMs > 0 ? { action: 'wait', remainingMs } : { action: 'delete' };
}
