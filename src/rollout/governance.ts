import { keyOf, type ObjectName } from '../api/object.js';
import type { PolicySet } from '../api/policy-set.js';
import { POLICY_ROLLOUTS } from '../api/resources.js';
import type { Rollout } from '../api/rollout.js';
import type { HubContext } from '../hub/hub-context.js';
import { unlessNotFound } from '../kube/errors.js';
import { governingRollout, policiesOf } from '../placement/waves.js';

/** Which rollout governs which root. */
export class Governance {
  readonly #hub: HubContext;
  /** By namespace: the reads that began after the latest change. */
  readonly #reads = new Map<string, Promise<void>>();

  constructor(hub: HubContext) {
    this.#hub = hub;
  }

  noteChange(): void {
    this.#reads.clear();
  }

  of({ namespace, name }: ObjectName): Rollout | undefined {
    const rollouts = this.#hub.cache.rollouts.store.by('namespace', namespace);
    return rollouts.length > 0 ? governingRollout(name, rollouts, this.#setsIn(namespace)) : undefined;
  }

  /** Watches lag each other, so the server is asked whether a rollout came just before the change. */
  async confirmedOf(root: ObjectName, signal: AbortSignal): Promise<Rollout | undefined> {
    const { namespace } = root;
    const read = this.#reads.get(namespace) ?? this.#read(namespace, signal);
    this.#reads.set(namespace, read);
    await read.catch((error: unknown) => {
      if (this.#reads.get(namespace) === read) this.#reads.delete(namespace);
      throw error;
    });
    return this.of(root);
  }

  /** Whether this shard runs the rollout. A set may span shards, so shard 0 runs those of sets. */
  runs({ namespace, spec: { targetRef } }: Rollout): boolean {
    const { cache } = this.#hub;
    return targetRef.kind === 'PolicySet'
      ? cache.ownsHubWork
      : cache.owns({ namespace, name: targetRef.name });
  }

  /** Tells the cache which roots are built elsewhere than by their owner. */
  transferRoots(): void {
    const { cache } = this.#hub;
    if (cache.sharding.shards === 1) return;
    const roots = [...cache.rollouts.store.values()].flatMap((rollout) =>
      this.rootsOf(rollout).filter((root) => cache.owns(root) !== this.runs(rollout)),
    );
    const keys = new Set(roots.map(keyOf));
    if (cache.ownsHubWork) cache.transfers.claim(keys);
    else cache.transfers.cede(keys);
  }

  rootsOf(rollout: Rollout): ObjectName[] {
    const { namespace, uid } = rollout;
    return policiesOf(rollout, this.#setsIn(namespace))
      .map((name) => ({ namespace, name }))
      .filter((root) => this.of(root)?.uid === uid);
  }

  /** Whether its target has the policy now, and not only had it. */
  names({ namespace, spec: { targetRef } }: Rollout, policy: string): boolean {
    if (targetRef.kind !== 'PolicySet') return true;
    return this.#setsIn(namespace)(targetRef.name)?.members.includes(policy) ?? false;
  }

  #setsIn(namespace: string): (name: string) => PolicySet | undefined {
    return (name) => this.#hub.cache.sets.store.get(keyOf({ namespace, name }));
  }

  async #read(namespace: string, signal: AbortSignal): Promise<void> {
    const { cache, client } = this.#hub;
    const objects = (await unlessNotFound(client.list(POLICY_ROLLOUTS, { namespace, signal }))) ?? [];
    for (const object of objects) cache.rollouts.record(object);
    // Its CRD may be newer than the informer's last look.
    if (objects.length > 0) cache.rollouts.wake();
    for (const { spec } of cache.rollouts.store.by('namespace', namespace)) {
      if (spec.targetRef.kind === 'PolicySet')
        await cache.sets.refresh({ namespace, name: spec.targetRef.name }, signal);
    }
  }
}
