import { keyOf, nameFromKey, type ObjectName } from '../api/object.js';
import { replicaKeyOf, rootNameOf } from '../api/policy.js';
import { ClusterKeys } from '../encryption/cluster-keys.js';
import type { CachedPolicy } from '../hub/cached-policy.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import {
  affectedClusters,
  replicaKeysOf,
  type Plan,
  type PlanChange,
  type Plans,
} from '../placement/plan.js';
import type { WindowChange, WindowTracker } from '../placement/windows/tracker.js';
import type { Change } from '../runtime/cache/store.js';
import { Component, type Stoppable } from '../runtime/component.js';
import {
  Controller,
  DONE,
  requeueAfter,
  type Outcome,
  type ReconcileContext,
} from '../runtime/controller.js';
import { Mutex } from '../runtime/mutex.js';
import { Priority } from '../runtime/work-queue.js';
import type { ChangedSource } from '../templates/resolvers/changed-source.js';
import { ReplicaDeleter } from './delete/deleter.js';
import { FreshInputs } from './fresh-inputs.js';
import type { ReplicaGate } from './gate-contract.js';
import type { HoldTerm } from './held-replicas.js';
import { LimitExceededError } from './limits.js';
import { ListedReplicas } from './listed-replicas.js';
import { RenderCache } from './render/render-cache.js';
import { BuildPostponed, RenderThrottle } from './render/render-throttle.js';
import { Renderer, type RendererOptions } from './render/renderer.js';
import type { ReplicaPath } from './replica-path.js';
import { ReplicaSyncer } from './replica-syncer.js';
import { isSameReplica } from './settled-replicas.js';
import type { RootRef } from './write/send.js';
import { ReplicaWriter, type WriterOptions } from './write/writer.js';

interface ReplicaOptions extends RendererOptions, WriterOptions {
  readonly concurrency: number;
  /** The controller of rollouts. It is stopped with this one. */
  readonly rollouts: Stoppable & { readonly gate: ReplicaGate };
  /** It is stopped with this one. */
  readonly windows: WindowTracker;
  /** Takes each decision on whether a replica is held. It is stopped with this one. */
  readonly holds?: HoldTerm;
}

/** Brings each `cluster/replica` key into line with its root's plan: synced if wanted, else deleted. */
export class ReplicatedPolicyController extends Component {
  readonly #hub: HubContext;
  readonly #path: ReplicaPath;
  readonly #controller: Controller;
  readonly #keys: ClusterKeys;
  readonly #renderer: Renderer;
  readonly #syncer: ReplicaSyncer;
  readonly #deleter: ReplicaDeleter;
  readonly #throttle: RenderThrottle;
  /** When each key's oldest change that has yet to reach its replica was seen. */
  readonly #changedAt = this.counted(new Map<string, number>());
  /** When each replica was last seen to change. Only its next pass can tell whether that was our own write. */
  readonly #replicaChangedAt = this.counted(new Map<string, number>());
  /** Keys that are past a limit. A replica's status counts towards its size, so a new one may make room. */
  readonly #stalled = this.counted(new Set<string>());
  readonly #largeDeletes = new Mutex();
  readonly #hurried = new WeakSet<Plan>();

  constructor(hub: HubContext, plans: Plans, options: ReplicaOptions) {
    super();
    const { policies, clusters, namespaces, ownership } = hub.cache;
    const { keys, history, rollouts, windows } = options;
    this.#hub = hub;
    this.own(rollouts);
    this.own(windows);
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'replicated-policy',
        concurrency: options.concurrency,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        tenantOf: (key) => rootNameOf(nameFromKey(key).name)?.namespace ?? '',
        groupOf: (key) => nameFromKey(key).name,
        reconcile: (key, context) => this.#reconcile(key, context),
      }),
    );
    const { queue } = this.#controller;
    hub.events.isBackpressured = () => queue.depth > options.concurrency;
    this.#keys = this.own(new ClusterKeys(hub, keys, (cluster) => this.#onKeyChange(cluster)));
    this.#renderer = this.own(
      new Renderer(hub, options, this.#keys, (key, source) => this.#onLookupChange(key, source)),
    );
    this.#path = {
      plans,
      renders: this.counted(new RenderCache(this.#renderer, keys)),
      inputs: this.counted(new FreshInputs(hub, plans)),
      listed: this.own(new ListedReplicas(hub)),
      gate: rollouts.gate,
      writer: new ReplicaWriter(hub, options, this.#keys),
      keys,
      history,
      holds: options.holds && this.own(options.holds),
      isStandalone: options.marksSecrets,
    };
    this.#syncer = this.counted(new ReplicaSyncer(hub, this.#path));
    this.#deleter = this.counted(new ReplicaDeleter(hub, this.#path));
    this.#throttle = this.counted(
      new RenderThrottle({
        clock: hub.runtime.clock,
        requeue: (key, priority) => queue.add(key, priority),
        isContended: () => queue.depth > 0,
      }),
    );
    this.listen(plans, (change) => this.#fanOut(change));
    this.listen(rollouts.gate, (key) => this.#recheck(key, Priority.change));
    this.listen(windows, (changes) => this.#onWindows(changes));
    this.listen(ownership, (root) => this.#onOwnership(root));
    this.listen(policies.store, (change) => this.#onPolicy(change), { replay: true });
    this.#controller.watch(clusters.store, ({ key, before }) =>
      before ? [] : policies.store.keysBy('namespace', key),
    );
    // Replicas that were waiting for their namespace need not wait out their back-off too.
    this.listen(namespaces.store, ({ key: cluster, before }) => {
      for (const { content, placement } of before ? [] : plans.all()) {
        if (placement.targets.has(cluster)) queue.add(replicaKeyOf(content.root, cluster));
      }
    });
  }

  get isBuilding(): boolean {
    return this.#controller.queue.busy || this.#throttle.footprint > 0;
  }

  /** Whether a change has yet to reach this replica, because it is queued, its write has failed or a window is shut. */
  isBehind(key: string): boolean {
    const { namespace: cluster, name } = nameFromKey(key);
    const root = rootNameOf(name);
    if (root && this.#path.gate.factsOf(root, key).window && !this.#syncer.isSettled(key, cluster))
      return true;
    return this.#changedAt.has(key) || this.#stalled.has(key) || this.#controller.queue.isRetrying(key);
  }

  /** Brings history ids up to date, and renders nothing. That is no edit, and so goes behind any that is. */
  rebuild(replicaKeys: readonly string[] | 'all'): void {
    for (const key of replicaKeys === 'all' ? this.#path.renders.keys() : replicaKeys)
      this.#recheck(key, Priority.replay);
  }

  /** The passes that are under way still use these parts, so they are stopped last. */
  override async stop(): Promise<void> {
    await super.stop();
    this.#path.inputs.stop();
    this.#deleter.stop();
    this.#throttle.stop();
  }

  #recheck(key: string, priority: number): void {
    this.#syncer.recheck(key);
    this.#controller.queue.add(key, priority);
  }

  #onLookupChange(key: string, source: ChangedSource | undefined): void {
    const { renders, inputs, gate } = this.#path;
    renders.invalidate(key);
    inputs.expire();
    gate.retract(key, source);
    this.#onChange(key);
  }

  /** Replicas that are held, or whose removal is, follow their cluster's key like those that were delivered. */
  #onKeyChange(cluster: string): void {
    for (const key of this.#keysOn(cluster, ({ iv }) => iv !== undefined))
      if (!this.#syncer.isSettled(key, cluster)) this.#onChange(key);
  }

  #onWindows(changes: readonly WindowChange[]): void {
    for (const { cluster, concernsEnforcement } of changes)
      for (const key of this.#keysOn(cluster, ({ kind }) => kind === 'replica'))
        if (concernsEnforcement || !this.#syncer.isSettled(key, cluster)) this.#recheck(key, Priority.change);
  }

  /** The keys of the replicas that are wanted on a cluster, and of those of its present ones that pass the test. */
  #keysOn(cluster: string, test: (present: CachedPolicy) => boolean): ReadonlySet<string> {
    const wanted = [...this.#path.plans.all()]
      .map(({ content }) => replicaKeyOf(content.root, cluster))
      .filter((key) => this.#path.renders.knows(key));
    return new Set([
      ...wanted,
      ...this.#hub.cache.policies.store.by('namespace', cluster).filter(test).map(keyOf),
    ]);
  }

  #onOwnership(root: ObjectName): void {
    const { plans, inputs } = this.#path;
    inputs.expire();
    for (const key of replicaKeysOf(root, plans, this.#hub.cache)) this.#recheck(key, Priority.change);
  }

  #onChange(key: string, priority: number = Priority.change): void {
    if (priority === Priority.change && !this.#changedAt.has(key))
      this.#changedAt.set(key, this.#hub.runtime.clock.monotonic());
    this.#controller.queue.add(key, priority);
  }

  #fanOut(change: PlanChange): void {
    const root = nameFromKey(change.rootKey);
    if (!this.#hub.cache.owns(root)) return;
    if (change.before && change.before.content !== change.after?.content) {
      this.#throttle.release(change.before.content);
      this.#renderer.retire(change.before.content);
    }
    for (const cluster of affectedClusters(change))
      this.#onChange(replicaKeyOf(root, cluster), change.priority);
  }

  /** Neither a change to the status alone nor the echo of our own write is a reason to build again. */
  #onPolicy({ key, before, after, latest, priority }: Change<CachedPolicy>): void {
    if (this.#stalled.has(key)) this.#controller.queue.add(key, priority);
    if (before?.kind === 'replica' && isSameReplica(before, after)) return;
    if (this.#syncer.isAsWritten(key, after)) return;
    const concernsUs =
      latest.kind === 'replica' ||
      this.#hub.cache.isClusterNamespace(latest.namespace) ||
      this.#path.renders.knows(key);
    if (!concernsUs) return;
    if (priority === Priority.change) this.#replicaChangedAt.set(key, this.#hub.runtime.clock.monotonic());
    this.#onChange(key, priority);
  }

  /** A write or a delete that answers someone else's change must not rest on gates that were read before it. */
  #expireReadsIfChanged(key: string): void {
    const changedAt = this.#replicaChangedAt.get(key);
    this.#replicaChangedAt.delete(key);
    if (changedAt !== undefined && !this.#syncer.isAsWritten(key, this.#hub.cache.policies.store.get(key)))
      this.#path.inputs.expire(changedAt);
  }

  async #reconcile(key: string, { signal, priority }: ReconcileContext): Promise<Outcome> {
    const { namespace: cluster, name } = nameFromKey(key);
    const { cache } = this.#hub;
    this.#stalled.delete(key);
    this.#expireReadsIfChanged(key);
    const root = rootNameOf(name);
    const isOurs = cache.owns(root);
    const plan = root && this.#path.plans.replanIfStale(keyOf(root));
    const target = plan?.placement.targets.get(cluster);
    if (!isOurs || !plan || !target) {
      if (plan) this.#throttle.pass(plan.content, key);
      this.#changedAt.delete(key);
      this.#syncer.forget(key);
      if (isOurs) return this.#removeOrBringBack(key, plan?.content.root, signal);
      this.#path.history?.forgetSecrets?.(key);
      return DONE;
    }
    const renderPermit = this.#throttle.admit(plan.content, key, priority);
    if (!renderPermit) return DONE;
    try {
      const { wrote, validUntil, isWithdrawn } = await this.#syncer.sync(
        { key, cluster, content: plan.content, target },
        { signal, renderPermit },
      );
      const changedAt = this.#changedAt.get(key);
      this.#changedAt.delete(key);
      if (wrote && changedAt !== undefined)
        this.#hub.metrics.propagationSeconds.observe(
          (this.#hub.runtime.clock.monotonic() - changedAt) / 1000,
        );
      if (wrote && priority === Priority.replay) this.#hurry(plan);
      if (isWithdrawn) return await this.#deleter.undoDelivery(cache.policies.store.get(key), signal);
      if (validUntil !== undefined) return requeueAfter(validUntil - this.#hub.runtime.clock.now());
    } catch (error) {
      if (error instanceof BuildPostponed) {
        if (this.#path.plans.planOf(keyOf(plan.content.root))?.content !== plan.content)
          this.#throttle.release(plan.content);
        return DONE;
      }
      if (!(error instanceof LimitExceededError)) throw error;
      this.#changedAt.delete(key);
      this.#stalled.add(key);
      return { kind: 'stalled', reason: error.message };
    } finally {
      renderPermit.end(false);
    }
    return DONE;
  }

  async #removeOrBringBack(key: string, present: RootRef | undefined, signal: AbortSignal): Promise<Outcome> {
    const { namespace: cluster, name } = nameFromKey(key);
    const rootName = rootNameOf(name);
    const order = rootName && this.#path.gate.factsOf(rootName, key).restore;
    if (!rootName || !order?.isLeaving) return this.#remove(key, signal);
    const root = present ?? { ...rootName, uid: '' };
    const { validUntil } = await this.#syncer.bringBack({ key, cluster, content: { root } }, order, signal);
    return validUntil === undefined ? DONE : requeueAfter(validUntil - this.#hub.runtime.clock.now());
  }

  /** Large replicas go one at a time, since many at once would take up the API server. */
  #remove(key: string, signal: AbortSignal): Promise<Outcome> {
    const replica = this.#hub.cache.policies.store.get(key);
    const remove = (): Promise<Outcome> => this.#deleter.remove(replica, signal);
    return replica?.kind === 'replica' && replica.isLarge ? this.#largeDeletes.run(remove) : remove();
  }

  /** A replay that had to write has found an edit made while we were away. Its other replicas go first too. */
  #hurry(plan: Plan): void {
    if (this.#hurried.has(plan)) return;
    this.#hurried.add(plan);
    for (const cluster of plan.placement.targets.keys()) {
      this.#controller.queue.raise(replicaKeyOf(plan.content.root, cluster), Priority.change);
    }
  }
}
