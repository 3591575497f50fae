import { dependencySetKeys } from '../api/dependencies.js';
import { jsonEqual } from '../api/json.js';
import { keyOf, nameFromKey, without, type ObjectName, type StringMap } from '../api/object.js';
import { referenceKey, type PlacementBinding, type PlacementRef } from '../api/placement.js';
import type { PolicySet } from '../api/policy-set.js';
import { replicaNameOf } from '../api/policy.js';
import { ANNOTATIONS } from '../api/well-known.js';
import type { CachedPolicy, CachedRoot } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import { recordOnRoot } from '../hub/root-events.js';
import { clusterLabels } from '../placement/overrides/apply-to-targets.js';
import { OverrideTriggers } from '../placement/overrides/triggers.js';
import type { Plan, PlanChange, Plans, RootContent } from '../placement/plan.js';
import { resolvePlacement } from '../placement/resolve.js';
import { Selections } from '../placement/selections.js';
import type { ResolvedTargets } from '../placement/targets.js';
import type { Change } from '../runtime/cache/store.js';
import { Component } from '../runtime/component.js';
import { Controller, DONE } from '../runtime/controller.js';
import { Priority } from '../runtime/work-queue.js';

export interface PlannerOptions {
  readonly concurrency: number;
  /** Recognises the trigger-update values that a key rotation writes, which render nothing by themselves. */
  readonly isAnnouncement: (triggerUpdate: string) => boolean;
}

interface Staleness {
  readonly priority: number;
  /** How often the root itself was edited, and not only what it refers to. */
  readonly edits: number;
}

/**
 * Works out each root's plan once per change, from indexes, and tells subscribers of the difference.
 * A controller that is about to act has a stale plan made anew first, so all act on the same one.
 */
export class Planner extends Component implements Plans {
  lastRemovalAt = -Infinity;
  readonly #hub: HubContext;
  readonly #options: PlannerOptions;
  readonly #controller: Controller;
  readonly #selections: Selections;
  readonly #plans = this.counted(new Map<string, Plan>());
  readonly #stale = this.counted(new Map<string, Staleness>());
  readonly #subscribers = new Set<(change: PlanChange) => void>();

  constructor(hub: HubContext, options: PlannerOptions) {
    super();
    const { cache, runtime } = hub;
    this.#hub = hub;
    this.#options = options;
    this.#controller = this.own(
      new Controller(runtime, {
        name: 'root-policy-spec',
        concurrency: options.concurrency,
        tenantOf: (key) => nameFromKey(key).namespace,
        reconcile: (key) => {
          this.replanIfStale(key);
          return DONE;
        },
      }),
    );
    this.#selections = this.own(
      new Selections(cache, runtime.clock, (reference) => {
        for (const binding of cache.bindings.store.by('placement', reference)) this.#touchSubjects(binding);
      }),
    );
    this.own(new OverrideTriggers(cache, runtime.clock, (rootKey) => this.#touch(rootKey)));
    this.listen(cache.policies.store, (change) => this.#onPolicy(change), { replay: true });
    this.listen(cache.sets.store, (change) => this.#onSet(change));
    this.listen(cache.bindings.store, ({ before, after }) => {
      for (const binding of [before, after]) if (binding) this.#touchSubjects(binding);
    });
    // Whether a policy is a root depends on whether its namespace is a cluster's.
    this.listen(cache.clusters.store, ({ key, before, after }) => {
      if (!before || !after)
        for (const policyKey of cache.policies.store.keysBy('namespace', key)) this.#touch(policyKey);
    });
  }

  planOf(rootKey: string): Plan | undefined {
    return this.#plans.get(rootKey);
  }

  replanIfStale(rootKey: string): Plan | undefined {
    const staleness = this.#stale.get(rootKey);
    if (staleness) {
      this.#stale.delete(rootKey);
      this.#replan(rootKey, staleness);
    }
    return this.#plans.get(rootKey);
  }

  all(): Iterable<Plan> {
    return this.#plans.values();
  }

  selectionOf(namespace: string, ref: PlacementRef): ReadonlySet<string> | undefined {
    return this.#selections.of(namespace, ref);
  }

  subscribe(subscriber: (change: PlanChange) => void): () => void {
    this.#subscribers.add(subscriber);
    for (const [rootKey, after] of [...this.#plans])
      subscriber({ rootKey, before: undefined, after, priority: Priority.replay });
    return () => this.#subscribers.delete(subscriber);
  }

  #onPolicy({ key, before, after, priority }: Change<CachedPolicy>): void {
    if (before?.kind === 'root' && after?.kind === 'root') {
      if (this.#wasEdited(before, after)) this.#touch(key, { priority, edits: 1 });
      // An announcement needs no work, but the histogram counts every change to a root.
      else if (!jsonEqual(before.annotations, after.annotations) && this.#hub.cache.owns(after))
        this.#hub.metrics.rootSeconds.observe(0);
    } else if (before?.kind === 'root' || after?.kind === 'root') {
      this.#touch(key, { priority, edits: 1 });
    }
  }

  #wasEdited(before: CachedRoot, after: CachedRoot): boolean {
    const trigger = after.annotations?.[ANNOTATIONS.triggerUpdate];
    const ignored =
      trigger !== undefined && this.#options.isAnnouncement(trigger) ? [ANNOTATIONS.triggerUpdate] : [];
    const relevant = (annotations: StringMap = {}): StringMap =>
      without(annotations, ANNOTATIONS.requireRollout, ...ignored);
    return (
      before.spec !== after.spec ||
      !jsonEqual(before.labels, after.labels) ||
      !jsonEqual(relevant(before.annotations), relevant(after.annotations))
    );
  }

  #onSet({ key, before, after }: Change<PolicySet>): void {
    const specOf = (set: PolicySet | undefined): string => JSON.stringify([set?.members, set?.exclusions]);
    if (specOf(before) === specOf(after)) return;
    for (const set of [before, after]) if (set) this.#touchMembers(set);
    for (const dependant of this.#hub.cache.policies.store.keysBy('dependencySet', key))
      this.#touch(dependant);
  }

  #touchSubjects({ namespace, subjects }: PlacementBinding): void {
    const sets = new Set<PolicySet | undefined>();
    for (const { kind, name } of subjects) {
      const key = keyOf({ namespace, name });
      if (kind === 'Policy') this.#touch(key);
      else sets.add(this.#hub.cache.sets.store.get(key));
    }
    for (const set of sets) if (set) this.#touchMembers(set);
  }

  #touchMembers({ namespace, members }: PolicySet): void {
    for (const name of members) this.#touch(keyOf({ namespace, name }));
  }

  #touch(key: string, { priority, edits }: Staleness = { priority: Priority.change, edits: 0 }): void {
    if (!this.#plans.has(key) && !this.#hub.cache.root(key)) return;
    const earlier = this.#stale.get(key);
    this.#stale.set(key, {
      priority: Math.max(priority, earlier?.priority ?? priority),
      edits: edits + (earlier?.edits ?? 0),
    });
    this.#controller.queue.add(key, priority);
  }

  #replan(rootKey: string, { priority, edits }: Staleness): void {
    const { cache, metrics, runtime } = this.#hub;
    const [root, before, madeAt] = [cache.root(rootKey), this.#plans.get(rootKey), runtime.clock.monotonic()];
    const after = root && {
      content: this.#contentOf(root, edits > 0 ? undefined : before?.content),
      placement: this.#place(root),
      madeAt,
    };
    if (after) {
      this.#plans.set(rootKey, after);
    } else {
      this.#plans.delete(rootKey);
      this.lastRemovalAt = madeAt;
    }
    for (const subscriber of this.#subscribers) subscriber({ rootKey, before, after, priority });

    if (!cache.owns(nameFromKey(rootKey))) return;
    if (root?.spec.disabled && !before?.content.root.spec.disabled && this.#hasReplicas(root)) {
      recordOnRoot(this.#hub.events, root, 'Normal', `Policy ${rootKey} was disabled`);
    }
    // Edits that arrive together share one plan, and each is still counted.
    const seconds = (runtime.clock.monotonic() - madeAt) / 1000;
    for (let count = Math.max(edits, 1); count > 0; count--) metrics.rootSeconds.observe(seconds);
  }

  #contentOf(policy: CachedRoot, reusable: RootContent | undefined): RootContent {
    const { sets } = this.#hub.cache;
    const setMembers = Object.fromEntries(
      dependencySetKeys(policy).map((key) => [key, sets.store.get(key)?.members]),
    );
    if (reusable && jsonEqual(reusable.setMembers, setMembers)) return reusable;
    const { uid, namespace, name, labels, annotations, spec } = policy;
    return { root: { uid, namespace, name, labels, annotations, spec }, setMembers };
  }

  #place(root: CachedRoot): ResolvedTargets {
    const { bindings, sets, overrides, clusters } = this.#hub.cache;
    const { namespace, name, spec } = root;
    const setNames = sets.store.by('member', keyOf(root)).map((set) => set.name);
    const subjects = [
      referenceKey(namespace, { kind: 'Policy', name }),
      ...setNames.map((setName) => referenceKey(namespace, { kind: 'PolicySet', name: setName })),
    ];
    return resolvePlacement(
      { name, disabled: spec.disabled },
      {
        bindings: [...new Set(subjects.flatMap((subject) => bindings.store.by('subject', subject)))],
        setNames,
        setNamed: (setName) => sets.store.get(keyOf({ namespace, name: setName })),
        selectionOf: (ref) => {
          if (ref.kind === 'PlacementRule') this.#hub.cache.refreshRule(keyOf({ namespace, name: ref.name }));
          return this.#selections.of(namespace, ref);
        },
        overriding: {
          overrides: overrides.store.by('root', keyOf(root)),
          labelsOf: (cluster) => clusterLabels(clusters.store.get(cluster)?.object),
          now: this.#hub.runtime.clock.now(),
        },
      },
    );
  }

  #hasReplicas(root: ObjectName): boolean {
    const { cache } = this.#hub;
    return cache.policies.store
      .by('name', replicaNameOf(root))
      .some((policy) => !policy.terminating && cache.isClusterNamespace(policy.namespace));
  }
}
