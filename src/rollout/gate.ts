import { jsonEqual } from '../api/json.js';
import { keyOf, nameFromKey, type ObjectName } from '../api/object.js';
import { describeRequirement } from '../api/rollout-requirement.js';
import type { HubContext } from '../hub/hub-context.js';
import { recordOnRoot } from '../hub/root-events.js';
import type { HoldReason } from '../replicated-policy/decide/hold.js';
import type { GateFacts, PendingChange, ReplicaGate } from '../replicated-policy/gate-contract.js';
import { Emitter } from '../runtime/emitter.js';
import { labelsOf } from './gather.js';
import { issuerOf, type RolloutState } from './state.js';

/** The rollouts' side of the replica path. It answers from the cache and from memory, and writes no replica. */
export class RolloutGate extends Emitter<string> implements ReplicaGate {
  readonly #hub: HubContext;
  readonly #state: RolloutState;
  readonly #onUpdate: (root: ObjectName) => void;
  /** By root: the holds that have been announced. A fleet's replicas are all held for the same reason. */
  readonly #announced = new Map<string, Set<string>>();

  /** `onNews` is told of each root whose rollout has something new to decide on. */
  constructor(hub: HubContext, state: RolloutState, onUpdate: (root: ObjectName) => void) {
    super();
    this.#hub = hub;
    this.#state = state;
    this.#onUpdate = onUpdate;
  }

  get footprint(): number {
    return this.#announced.size;
  }

  factsOf(root: ObjectName, replicaKey: string): GateFacts {
    const { cache } = this.#hub;
    const [rollout, requirement] = [cache.rolloutOf(root), cache.requirementOf(root)];
    if (!rollout) return { requirement, permit: undefined, isRemovalPermitted: false };
    const permit = this.#state.permitOf(replicaKey);
    const stands =
      permit?.issuer === issuerOf(rollout) &&
      (permit.revision === undefined ||
        jsonEqual(permit.labels, labelsOf(cache, nameFromKey(replicaKey).namespace)));
    const isRemovalPermitted = this.#state.mayRemove(replicaKey, rollout);
    return { rollout, requirement, permit: stands ? permit : undefined, isRemovalPermitted };
  }

  /** Has the replica path decide on this key again. */
  notify(replicaKey: string): void {
    this.emit(replicaKey);
  }

  report(change: PendingChange): void {
    const { root } = change.content;
    if (!this.#hub.cache.rolloutOf(root)) return;
    this.#state.report(change);
    this.#onUpdate(root);
  }

  retract(replicaKey: string): void {
    this.#state.retract(replicaKey);
  }

  forget(replicaKey: string): void {
    this.#state.forget(replicaKey);
  }

  /** A rollout says in its status what it holds. Without one, only an Event and the log can. */
  noteHold(root: ObjectName, change: 'write' | 'removal', reason: HoldReason): void {
    if (change === 'removal') this.#onUpdate(root);
    if (reason.kind !== 'RolloutRequired') return;
    const { cache, events, runtime } = this.#hub;
    const rootKey = keyOf(root);
    const announced = this.#announced.get(rootKey) ?? new Set<string>();
    if (announced.has(change)) return;
    this.#announced.set(rootKey, announced.add(change));
    const verb = change === 'write' ? 'delivered' : 'withdrawn';
    const note = `Policy ${rootKey} is not ${verb}, because ${describeRequirement(reason.requirement, root.name)}`;
    recordOnRoot(events, cache.root(rootKey) ?? { ...root, uid: '' }, 'Warning', note, 'RolloutRequired');
    runtime.log.warn({ policy: rootKey }, note);
  }

  /** The root or what governs it has changed, so its next hold is announced again. */
  resetAnnouncements(rootKey: string): void {
    this.#announced.delete(rootKey);
  }
}
