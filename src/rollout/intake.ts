import { jsonEqual } from '../api/json.js';
import { keyOf, nameFromKey, type ObjectName } from '../api/object.js';
import { replicaKeyOf, replicaNameOf } from '../api/policy.js';
import type { Rollout } from '../api/rollout.js';
import type { KeyCache } from '../encryption/key-cache.js';
import type { RolloutGate } from './gate.js';
import type { Sources } from './gather.js';

/** All of a rollout that decides which roots it governs, and how. Most changes are to the rest of its status. */
function claimOf(rollout: Rollout | undefined): string {
  return JSON.stringify([rollout?.uid, rollout?.generation, rollout?.status.policies]);
}

/** Has replicas come to the gate again when what governs them changes, though they themselves have not. */
export class Intake {
  readonly #sources: Sources;
  readonly #gate: RolloutGate;
  readonly #onRollout: (key: string) => void;
  /** For each governed root: its rollout, the version of that rollout's spec, and whether it is built here. */
  readonly #governed = new Map<string, string>();
  readonly #subscriptions: readonly (() => void)[];

  /** `onRollout` is told of each rollout that may have gained or lost a root. */
  constructor(sources: Sources, gate: RolloutGate, keys: KeyCache, onRollout: (key: string) => void) {
    const { rollouts, sets, transfers } = sources.cache;
    this.#sources = sources;
    this.#gate = gate;
    this.#onRollout = onRollout;
    this.#subscriptions = [
      transfers.subscribe(() => {
        const namespaces = [...rollouts.store.values()].map(({ namespace }) => namespace);
        for (const namespace of new Set(namespaces)) this.#regovern(namespace);
      }),
      rollouts.store.subscribe(
        ({ key, before, after, latest }) => {
          onRollout(key);
          if (claimOf(before) !== claimOf(after)) this.#regovern(latest.namespace);
        },
        { replay: true },
      ),
      sets.store.subscribe(({ before, after, latest }) => {
        if (!jsonEqual(before?.members, after?.members)) this.#regovern(latest.namespace);
      }),
      // What is being held follows its cluster's key, whether or not the new content encrypts.
      keys.informer.store.subscribe(({ latest: { namespace: cluster } }) => {
        for (const rootKey of this.#governed.keys())
          gate.listener?.retry(replicaKeyOf(nameFromKey(rootKey), cluster));
      }),
    ];
  }

  /** The number of governed roots. */
  get footprint(): number {
    return this.#governed.size;
  }

  stop(): void {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
  }

  #regovern(namespace: string): void {
    const { cache } = this.#sources;
    const { governance } = this.#gate;
    governance.transferRoots();
    const rollouts = cache.rollouts.store.by('namespace', namespace);
    for (const rollout of rollouts) this.#onRollout(keyOf(rollout));
    const roots = [
      ...rollouts.flatMap((rollout) => governance.rootsOf(rollout)),
      ...[...this.#governed.keys()].map(nameFromKey).filter((root) => root.namespace === namespace),
    ];
    for (const root of roots) {
      const [rootKey, rollout, isOurs] = [keyOf(root), governance.of(root), cache.builds(root)];
      const version = rollout && `${rollout.uid} ${rollout.generation} ${String(isOurs)}`;
      if (this.#governed.get(rootKey) === version) continue;
      if (version) this.#governed.set(rootKey, version);
      else this.#governed.delete(rootKey);
      for (const key of this.#replicaKeysOf(root)) {
        if (!rollout || !isOurs) this.#gate.forget(key);
        if (this.#gate.book.offers.get(key)?.state !== 'delivered') this.#gate.listener?.resubmit(key);
      }
    }
  }

  /** Those that are wanted, and those that exist. */
  #replicaKeysOf(root: ObjectName): ReadonlySet<string> {
    const { cache, plans } = this.#sources;
    const clusters = [...(plans.planOf(keyOf(root))?.placement.targets.keys() ?? [])];
    return new Set([
      ...clusters.map((cluster) => replicaKeyOf(root, cluster)),
      ...cache.policies.store.keysBy('name', replicaNameOf(root)),
    ]);
  }
}
