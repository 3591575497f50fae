import { keyOf } from '../api/object.js';
import { rootNameOf } from '../api/policy.js';
import { POLICIES } from '../api/resources.js';
import type { CachedPolicy } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import { isConflict } from '../kube/errors.js';
import type { Plans } from '../placement/plan.js';
import { DONE, requeueAfter, type Outcome } from '../runtime/controller.js';
import { DeleteGuard } from './delete-guard.js';
import type { ReplicaGate } from './gate.js';

/** The cache will usually catch up, and queue the key, long before this. */
const RECHECK_MS = 1000;

/** Deletes what does not belong in a cluster's namespace. Any other namespace is not ours to clean. */
export class Remover {
  readonly #hub: HubContext;
  readonly #plans: Plans;
  readonly #guard: DeleteGuard;
  readonly #gate: ReplicaGate | undefined;

  constructor(hub: HubContext, plans: Plans, gate?: ReplicaGate) {
    this.#gate = gate;
    this.#hub = hub;
    this.#plans = plans;
    this.#guard = new DeleteGuard(hub);
  }

  get footprint(): number {
    return this.#guard.footprint;
  }

  /** For a policy that no plan wants where it is. */
  async remove(policy: CachedPolicy | undefined, signal: AbortSignal): Promise<Outcome> {
    const { cache, client, metrics, runtime } = this.#hub;
    if (!policy || policy.terminating || !cache.isClusterNamespace(policy.namespace)) return DONE;
    if (this.#gate && !(await this.#gate.mayRemove(policy, signal))) return DONE;
    if (!(await this.#isConfirmed(policy, signal))) return requeueAfter(RECHECK_MS);

    const { namespace, name, uid, resourceVersion } = policy;
    const isStray = policy.kind === 'unlabelled';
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
    return DONE;
  }

  stop(): void {
    this.#guard.stop();
  }

  async #isConfirmed(
    { kind, namespace: cluster, name }: CachedPolicy,
    signal: AbortSignal,
  ): Promise<boolean> {
    const root = rootNameOf(name);
    const now = this.#hub.runtime.clock.monotonic();
    if (!root) return this.#guard.confirmsCluster(cluster, now, signal);

    const proposedAt = this.#plans.planOf(keyOf(root))?.madeAt ?? this.#plans.lastRemovalAt;
    // Without its ManagedCluster, a stray is someone's root and a replica is another hub's copy.
    const [isCluster, isUnwanted] = await Promise.all([
      this.#guard.confirmsCluster(cluster, kind === 'unlabelled' ? now : proposedAt, signal),
      this.#guard.confirmsUnwanted(root, cluster, proposedAt, signal),
    ]);
    return isCluster && isUnwanted && !this.#plans.planOf(keyOf(root))?.placement.targets.has(cluster);
  }
}
