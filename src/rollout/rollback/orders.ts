import { nameFromKey } from '../../api/object.js';
import type { Rollout } from '../../api/rollout.js';
import { savedFromText } from '../../replicated-policy/saved-replica.js';
import { issuerOf, type RolloutState } from '../state.js';
import { unpack } from './packing.js';
import type { RollbackAssessment } from './planner.js';
import { markOf } from './undone.js';

/** One rollout's orders to restore replicas. */
export class RestoreOrders {
  readonly #state: RolloutState;
  readonly #rolloutKey: string;
  #keys: readonly string[] = [];

  constructor(state: RolloutState, rolloutKey: string) {
    this.#state = state;
    this.#rolloutKey = rolloutKey;
  }

  /** Makes the orders what the assessment says, and returns the keys whose order has come or gone. */
  issue(
    rollout: Rollout,
    { restores, deferred, status: { revision } }: RollbackAssessment,
    now: number,
  ): string[] {
    const [state, issuer] = [this.#state, issuerOf(rollout)];
    const ended = this.#keys.filter((key) => !restores.has(key) && state.endRestore(key));
    this.#keys = [...restores.keys()];
    const issued: string[] = [];
    for (const [key, earlier] of restores) {
      const [old, isLeaving] = [state.restoreOf(key), deferred.has(key)];
      if (old?.issuer === issuer && old.revision === revision && old.isLeaving === isLeaving) continue;
      const digest = state.changeOf(key)?.digest;
      const order = {
        issuer,
        revision,
        at: old?.at ?? now,
        digest,
        mark: () => digest && markOf(digest, this.#rolloutKey),
        removes: earlier === 'absent',
        isLeaving,
        earlier: () => (earlier === 'absent' ? undefined : savedFromText(unpack(earlier), nameFromKey(key))),
      };
      state.orderRestore(key, order, earlier);
      issued.push(key);
    }
    return [...issued, ...ended];
  }

  /** For a rollout that is gone, or is another shard's. */
  withdraw(): void {
    for (const key of this.#keys) this.#state.endRestore(key);
    this.#keys = [];
  }
}
