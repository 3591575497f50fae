import { LRUCache } from 'lru-cache';
import { jsonEqual } from '../api/json.js';
import { oncePer } from '../api/memo.js';
import { keyOf, nameFromKey, type ObjectName } from '../api/object.js';
import { describeRequirement } from '../api/rollout-requirement.js';
import { isStaged } from '../api/rollout.js';
import type { HubContext } from '../hub/hub-context.js';
import { recordOnRoot } from '../hub/root-events.js';
import type { RootContent } from '../placement/plan.js';
import { describeShut } from '../placement/windows/timetable.js';
import type { WindowTracker } from '../placement/windows/tracker.js';
import type { HoldReason } from '../replicated-policy/decide/hold.js';
import type {
  EarlierReplica,
  GateFacts,
  PendingChange,
  ReplicaGate,
} from '../replicated-policy/gate-contract.js';
import { Emitter } from '../runtime/emitter.js';
import type { ChangedSource } from '../templates/resolvers/changed-source.js';
import { labelsOf } from './gather.js';
import { isLeaving } from './rollback/leaving.js';
import { Packer } from './rollback/packing.js';
import type { Earlier } from './rollback/snapshot.js';
import { issuerOf, type RolloutState } from './state.js';

const packerOf = oncePer<RootContent, Packer>(() => new Packer());

function packed(packer: Packer, earlier: EarlierReplica): Earlier {
  const text = earlier();
  return text === undefined ? 'absent' : packer.pack(text);
}

/** The gates' side of the replica path. It answers from the cache and from memory, and writes no replica. */
export class RolloutGate extends Emitter<string> implements ReplicaGate {
  readonly #hub: HubContext;
  readonly #state: RolloutState;
  readonly #windows: WindowTracker;
  readonly #onUpdate: (root: ObjectName) => void;
  /** By root: the holds that have been announced. A fleet's replicas are all held for the same reason. */
  readonly #announced = new Map<string, Set<string>>();
  /** By root, for the policies that are leaving, which have no content to keep one by. */
  readonly #packers = new LRUCache<string, Packer>({ max: 8 });

  /** `onUpdate` is told of each root whose rollout has something new to decide on. */
  constructor(
    hub: HubContext,
    state: RolloutState,
    windows: WindowTracker,
    onUpdate: (root: ObjectName) => void,
  ) {
    super();
    this.#hub = hub;
    this.#state = state;
    this.#windows = windows;
    this.#onUpdate = onUpdate;
  }

  get footprint(): number {
    return this.#announced.size;
  }

  factsOf(root: ObjectName, replicaKey: string): GateFacts {
    const { cache } = this.#hub;
    const [rollout, requirement] = [cache.rolloutOf(root), cache.requirementOf(root)];
    const cluster = nameFromKey(replicaKey).namespace;
    const window = this.#windows.shutFor(cluster, root);
    const maySuspend = this.#windows.openTimeOf(cluster, root)?.suspendsEnforcement;
    if (!rollout) return { requirement, window, maySuspend, permit: undefined, isRemovalPermitted: false };
    const [permit, restore] = [this.#state.permitOf(replicaKey), this.#state.restoreOf(replicaKey)];
    const stands =
      permit?.issuer === issuerOf(rollout) &&
      (permit.revision === undefined ||
        (!rollout.status.rollback && jsonEqual(permit.labels, labelsOf(cache, cluster))));
    const isRemovalPermitted = this.#state.mayRemove(replicaKey, rollout);
    return {
      rollout,
      requirement,
      window,
      maySuspend,
      permit: stands ? permit : undefined,
      restore: rollout.status.rollback && restore?.issuer === issuerOf(rollout) ? restore : undefined,
      reportedDigest: this.#state.changeOf(replicaKey)?.digest,
      isLeaving: isLeaving(cache, rollout, root),
      hasEarlier: this.#state.earlierOf(replicaKey) !== undefined,
      isRemovalPermitted,
    };
  }

  /** Has the replica path decide on this key again. */
  notify(replicaKey: string): void {
    this.emit(replicaKey);
  }

  /** What a replica had when it began to wait is kept, whatever happens to it afterwards. */
  report(change: PendingChange, earlier?: EarlierReplica): void {
    const { root } = change.content;
    const rollout = this.#hub.cache.rolloutOf(root);
    if (!rollout) return;
    const isUnsaved = change.state === 'waiting' && isStaged(rollout) && !this.#state.earlierOf(change.key);
    this.#state.report(change, isUnsaved && earlier ? packed(packerOf(change.content), earlier) : undefined);
    this.#onUpdate(root);
  }

  reportLeaving(root: ObjectName, replicaKey: string, earlier: EarlierReplica): void {
    const packer = this.#packers.get(keyOf(root)) ?? new Packer();
    this.#packers.set(keyOf(root), packer);
    this.#state.reportLeaving(replicaKey, packed(packer, earlier));
    this.#onUpdate(root);
  }

  retract(replicaKey: string, source?: ChangedSource): void {
    this.#state.retract(replicaKey, source);
  }

  forget(replicaKey: string): void {
    this.#state.forget(replicaKey);
  }

  /** A rollout says in its status what it holds. Without one, only an Event and the log can. */
  noteHold(root: ObjectName, change: 'write' | 'removal', reason: HoldReason): void {
    if (change === 'removal') this.#onUpdate(root);
    if (reason.kind !== 'RolloutRequired' && reason.kind !== 'WindowShut') return;
    const { cache, events, runtime } = this.#hub;
    const rootKey = keyOf(root);
    const announced = this.#announced.get(rootKey) ?? new Set<string>();
    const isRoutine = reason.kind === 'WindowShut' && reason.window.cause !== 'Invalid';
    const topic = `${change} ${reason.kind} ${isRoutine}`;
    if (announced.has(topic)) return;
    this.#announced.set(rootKey, announced.add(topic));
    const verb = change === 'write' ? 'delivered' : 'withdrawn';
    const note =
      reason.kind === 'WindowShut'
        ? `Policy ${rootKey} is not ${verb} on some clusters, because ${describeShut(reason.window)}`
        : `Policy ${rootKey} is not ${verb}, because ${describeRequirement(reason.requirement, root.name)}`;
    const regarding = cache.root(rootKey) ?? { ...root, uid: '' };
    recordOnRoot(events, regarding, isRoutine ? 'Normal' : 'Warning', note, reason.kind);
    runtime.log[isRoutine ? 'info' : 'warn']({ policy: rootKey }, note);
  }

  /** Windows have opened or shut. That also forgets the roots that are gone. */
  resetWindowAnnouncements(): void {
    for (const [rootKey, announced] of this.#announced) {
      for (const topic of announced) if (topic.includes('WindowShut')) announced.delete(topic);
      if (announced.size === 0) this.#announced.delete(rootKey);
    }
  }

  /** The root or what governs it has changed, so its next hold is announced again. */
  resetAnnouncements(rootKey: string): void {
    this.#announced.delete(rootKey);
  }
}
