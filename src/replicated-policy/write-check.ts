import { keyOf, metadataOf } from '../api/object.js';
import { rootNameOf, type PolicySpec } from '../api/policy.js';
import { POLICIES } from '../api/resources.js';
import { windowNoteOf } from '../api/window-note.js';
import type { CachedPolicy } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import { sameTarget } from '../placement/targets.js';
import {
  dropsWhileResuming,
  firstPoliciesSince,
  isRecentlyJoined,
  wasJustSuspended,
} from './decide/windows.js';
import type { GateFacts, ReplicaRef, WantedReplica } from './gate-contract.js';
import { readLiveReplica, type LiveReplica } from './live-replica.js';
import type { ReplicaPath } from './replica-path.js';
import type { ReplicaDraft } from './write/writer.js';

/** What a decision to write rests on. */
export interface Confirmed {
  readonly gate: GateFacts;
  readonly live: LiveReplica | undefined;
  readonly existing: CachedPolicy | undefined;
  /** Present where the replica would be one of a new cluster's first, behind a shut window. */
  readonly firstAt?: string;
}

const isGated = ({ rollout, requirement, window }: GateFacts): boolean =>
  (rollout ?? requirement ?? window) !== undefined;

/** Makes sure that a write rests on the present state, and reads from the server all that a cache may lag in. */
export class WriteCheck {
  readonly #hub: HubContext;
  readonly #path: ReplicaPath;

  constructor(hub: HubContext, path: ReplicaPath) {
    this.#hub = hub;
    this.#path = path;
  }

  /** `undefined` if a gate has appeared for which nothing was read. That gate queues the key again. */
  async confirm(
    { key, cluster, content: { root } }: ReplicaRef,
    seen: CachedPolicy | undefined,
    signal: AbortSignal,
  ): Promise<Confirmed | undefined> {
    await this.#path.inputs.confirm(root, signal);
    const before = this.#path.gate.factsOf(root, key);
    const note = seen?.kind === 'replica' ? seen.windowNote : undefined;
    const needsLive = isGated(before) || wasJustSuspended(note, this.#hub.runtime.clock.now());
    // A replica that has its turn is read singly, so that a wave's first write waits for no list.
    const hasTurn = before.permit?.revision !== undefined || before.restore !== undefined;
    const listed = hasTurn ? undefined : this.#path.listed;
    const [live] = await Promise.all([
      seen && needsLive ? readLiveReplica(this.#hub, seen, signal, listed) : undefined,
      this.#path.inputs.confirmLabels(root, cluster, before.permit?.revision !== undefined, signal),
    ]);
    const firstAt =
      !live && before.window?.admitsNewCluster ? await this.#firstAt(cluster, signal) : undefined;
    const after = this.#path.gate.factsOf(root, key);
    if (!needsLive) return isGated(after) ? undefined : { gate: after, live, existing: seen };
    // A permit that came during the reads rests on labels that they did not confirm.
    const permit = after.permit === before.permit ? after.permit : undefined;
    return { gate: { ...after, permit }, live, existing: live?.cached, firstAt };
  }

  /** Whether going to `next`, or to nothing, must wait for the cluster's agent to see the replica enforce again. */
  isResuming(live: LiveReplica | undefined, next: PolicySpec | undefined): boolean {
    return (
      !this.#path.isStandalone &&
      live !== undefined &&
      dropsWhileResuming(live.replica, next, this.#hub.runtime.clock.now())
    );
  }

  /**
   * Whether another policy of the root's namespace enforces for a last time before its removal. If the one is the
   * other renamed, they would fight.
   */
  isBesideResuming({ cluster, content: { root } }: ReplicaRef, { window, maySuspend }: GateFacts): boolean {
    const { cache, runtime } = this.#hub;
    if (this.#path.isStandalone || window || !maySuspend) return false;
    return cache.policies.store.by('namespace', cluster).some((other) => {
      if (other.kind !== 'replica' || !wasJustSuspended(other.windowNote, runtime.clock.now())) return false;
      const name = rootNameOf(other.name);
      return (
        name?.namespace === root.namespace &&
        !other.terminating &&
        !this.#path.gate.factsOf(name, keyOf(other)).window &&
        !this.#path.plans.planOf(keyOf(name))?.placement.targets.has(cluster)
      );
    });
  }

  /** Whether nothing that the draft was made from has moved on since. */
  isStillWanted({ cluster, content, target }: WantedReplica, draft: ReplicaDraft): boolean {
    const plan = this.#path.plans.replanIfStale(keyOf(content.root));
    return (
      this.#hub.cache.owns(content.root) &&
      plan?.content === content &&
      sameTarget(plan.placement.targets.get(cluster), target) &&
      this.hasCurrentKey(draft, cluster)
    );
  }

  /** The cluster may be unable to decrypt what a replaced or deleted key has encrypted. */
  hasCurrentKey({ key }: Pick<ReplicaDraft, 'key'>, cluster: string): boolean {
    return key === undefined || key === this.#path.keys.of(cluster)?.key;
  }

  /** A shard caches only its own replicas, so it takes the server to show that a cluster has none. */
  async #firstAt(cluster: string, signal: AbortSignal): Promise<string | undefined> {
    const { cache, client, runtime } = this.#hub;
    if (!isRecentlyJoined(cache.clusters.store.get(cluster)?.object, runtime.clock.now())) return undefined;
    const cached = cache.policies.store.by('namespace', cluster).filter((one) => one.kind === 'replica');
    const notes =
      cached.length > 0
        ? cached.map(({ windowNote }) => windowNote)
        : (await client.list(POLICIES, { namespace: cluster, metadataOnly: true, signal })).map((policy) =>
            windowNoteOf(metadataOf(policy)),
          );
    return firstPoliciesSince(notes, runtime.clock.now());
  }
}
