import { keyOf, type ObjectName } from '../../api/object.js';
import { rootNameOf } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import { recordOf } from '../../api/rollout-requirement.js';
import type { CachedPolicy } from '../../hub/cached-policy.js';
import type { HubContext } from '../../hub/hub-context.js';
import { recordedRequirementOf } from '../../hub/recorded-requirements.js';
import { isConflict } from '../../kube/errors.js';
import { DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import { holdReasons, type HoldReason } from '../decide/hold.js';
import { dropsWhileResuming, RESUME_MS, wasJustSuspended } from '../decide/windows.js';
import { readLiveReplica } from '../live-replica.js';
import type { ReplicaPath } from '../replica-path.js';
import { saveReplica } from '../saved-replica.js';
import { DeleteGuard } from './delete-guard.js';

/** The cache will usually catch up, and queue the key, long before this. */
const RECHECK_MS = 1000;

/** Deletes what does not belong in a cluster's namespace. Any other namespace is not ours to clean. */
export class ReplicaDeleter {
  readonly #hub: HubContext;
  readonly #path: ReplicaPath;
  readonly #guard: DeleteGuard;

  constructor(hub: HubContext, path: ReplicaPath) {
    this.#hub = hub;
    this.#path = path;
    this.#guard = new DeleteGuard(hub);
  }

  get footprint(): number {
    return this.#guard.footprint;
  }

  /** For a policy that no plan wants where it is. */
  async remove(policy: CachedPolicy | undefined, signal: AbortSignal): Promise<Outcome> {
    const { cache } = this.#hub;
    if (!policy || policy.terminating || !cache.isClusterNamespace(policy.namespace)) return DONE;
    const root = policy.kind === 'replica' ? rootNameOf(policy.name) : undefined;
    if (root) await this.#path.inputs.confirm(root, signal);
    if (root) await this.#path.inputs.confirmWindows(policy.namespace, signal);
    const facts = {
      isResuming: await this.#isResuming(policy, signal),
    };
    const isConfirmed = !this.#holdOn(root, policy, facts) && (await this.#isConfirmed(policy, signal));
    // What the reads brought to light may have moved the root to another shard, or put a gate before it.
    if (root && !cache.owns(root)) return DONE;
    const reason = this.#holdOn(root, policy, facts);
    if (root && reason) return this.#keep(root, policy, reason, signal);
    if (!isConfirmed) return requeueAfter(RECHECK_MS);
    await this.#delete(policy, signal);
    return DONE;
  }

  /** For a replica that its plan wants, and whose first delivery a rollout is undoing. The server confirms that. */
  async undoDelivery(replica: CachedPolicy | undefined, signal: AbortSignal): Promise<Outcome> {
    const { inputs, gate } = this.#path;
    const root = replica?.kind === 'replica' && !replica.terminating ? rootNameOf(replica.name) : undefined;
    if (!replica || !root) return DONE;
    await inputs.confirm(root, signal);
    const resuming = await this.#isResuming(replica, signal);
    if (!this.#hub.cache.owns(root) || !gate.factsOf(root, keyOf(replica)).restore?.removes) return DONE;
    const reason = this.#holdOn(root, replica, {
      isRollback: true,
      isResuming: resuming,
    });
    if (reason) return this.#keep(root, replica, reason, signal);
    await this.#delete(replica, signal);
    return DONE;
  }

  stop(): void {
    this.#guard.stop();
  }

  #holdOn(
    root: ObjectName | undefined,
    replica: CachedPolicy,
    { isRollback, isResuming }: { readonly isRollback?: boolean; readonly isResuming: boolean },
  ): HoldReason | undefined {
    if (!root) return undefined;
    const gates = this.#path.gate.factsOf(root, keyOf(replica));
    const change = { kind: 'removal', isRollback, isLeaving: gates.isLeaving } as const;
    return holdReasons({ ...gates, change, isResuming, isPermitted: gates.isRemovalPermitted })[0];
  }

  async #isResuming(policy: CachedPolicy, signal: AbortSignal): Promise<boolean> {
    const { clock } = this.#hub.runtime;
    if (
      this.#path.isStandalone ||
      policy.kind !== 'replica' ||
      !wasJustSuspended(policy.windowNote, clock.now())
    )
      return false;
    const live = await readLiveReplica(this.#hub, policy, signal);
    return live !== undefined && dropsWhileResuming(live.replica, undefined, clock.now());
  }

  async #keep(
    name: ObjectName,
    replica: CachedPolicy,
    reason: HoldReason,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { gate, writer, plans, keys, history } = this.#path;
    gate.noteHold(name, 'removal', reason);
    const { requirement, window, isLeaving, hasEarlier } = gate.factsOf(name, keyOf(replica));
    const isSuspended = window?.suspendsEnforcement === true && reason.kind !== 'EnforcementResuming';
    const isSwitched =
      isSuspended !== (replica.kind === 'replica' && replica.windowNote?.suspended !== undefined);
    const isDue =
      replica.iv !== undefined || isSwitched || recordedRequirementOf(replica) !== recordOf(requirement);
    const isUnsaved = isLeaving === true && !hasEarlier;
    const live = isDue || isUnsaved ? await readLiveReplica(this.#hub, replica, signal) : undefined;
    if (live && isUnsaved)
      gate.reportLeaving(name, keyOf(replica), () =>
        saveReplica(live, keys.keysOf(replica.namespace), history?.secretsIn?.(live.cached)),
      );
    const root = plans.planOf(keyOf(name))?.content.root ?? { ...name, uid: '' };
    if (live) await writer.keep({ root, content: live.replica, live, requirement, isSuspended }, signal);
    return reason.kind === 'EnforcementResuming' ? requeueAfter(RESUME_MS) : DONE;
  }

  async #delete(policy: CachedPolicy, signal: AbortSignal): Promise<void> {
    const { cache, client, metrics, runtime } = this.#hub;
    const { namespace, name, uid, resourceVersion } = policy;
    const isStray = policy.kind === 'root';
    try {
      // An agent may write a replica's status at any time, so only a stray is held to its version.
      const held = await client.delete(
        POLICIES,
        { namespace, name, uid, resourceVersion: isStray ? resourceVersion : undefined },
        { signal },
      );
      if (held) cache.policies.record(held);
      else cache.policies.recordDeletion(policy);
    } catch (error) {
      const root = rootNameOf(name);
      if (isConflict(error)) await cache.policies.refresh(policy, signal);
      else if (root) metrics.countFailure(root);
      throw error;
    }
    if (isStray)
      runtime.log.warn(
        { policy: keyOf(policy) },
        "Deleted a policy that was in a cluster's namespace and was not a replica",
      );
  }

  async #isConfirmed(
    { kind, namespace: cluster, name }: CachedPolicy,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { plans } = this.#path;
    const root = rootNameOf(name);
    const now = this.#hub.runtime.clock.monotonic();
    if (!root) return this.#guard.confirmsCluster(cluster, now, signal);

    const proposedAt = plans.replanIfStale(keyOf(root))?.madeAt ?? plans.lastRemovalAt;
    // Without its ManagedCluster, a stray is someone's root and a replica is another hub's copy.
    const [isCluster, isUnwanted] = await Promise.all([
      this.#guard.confirmsCluster(cluster, kind === 'root' ? now : proposedAt, signal),
      this.#guard.confirmsUnwanted(root, cluster, proposedAt, signal),
    ]);
    return isCluster && isUnwanted && !plans.replanIfStale(keyOf(root))?.placement.targets.has(cluster);
  }
}
