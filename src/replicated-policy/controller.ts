import { keyOf, nameFromKey } from '../api/object.js';
import { replicaKeyOf, rootNameOf } from '../api/policy.js';
import { sameDigests, type CachedPolicy } from '../hub/cached-policy.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import { affectedClusters, type Plan, type PlanChange, type Plans } from '../placement/plan.js';
import { Controller, DONE, type Outcome, type ReconcileContext } from '../runtime/controller.js';
import type { Change } from '../runtime/store.js';
import { Priority } from '../runtime/work-queue.js';
import { LimitExceededError } from './limits.js';
import { Maintainer, type MaintainerOptions } from './maintainer.js';
import { Pacer } from './pacer.js';
import { Remover } from './remover.js';

export interface ReplicaOptions extends MaintainerOptions {
  readonly concurrency: number;
  /** What works the gate. It is stopped with this controller. */
  readonly gatekeeper?: { readonly footprint: number; stop(): Promise<void> };
}

/** Brings each `cluster/replica` key into line with its root's plan: maintained if wanted, else removed. */
export class ReplicatedPolicyController {
  readonly #hub: HubContext;
  readonly #plans: Plans;
  readonly #controller: Controller;
  readonly #maintainer: Maintainer;
  readonly #remover: Remover;
  readonly #pacer: Pacer;
  readonly #gatekeeper: ReplicaOptions['gatekeeper'];
  /** When each key's oldest change that has yet to reach its replica was seen. */
  readonly #changedAt = new Map<string, number>();
  /** Keys that are past a limit. A replica's status counts towards its size, so a new one may make room. */
  readonly #stalled = new Set<string>();
  readonly #hurried = new WeakSet<Plan>();
  readonly #subscriptions: readonly (() => void)[];

  constructor(hub: HubContext, plans: Plans, options: ReplicaOptions) {
    const { policies, clusters, namespaces } = hub.cache;
    this.#hub = hub;
    this.#plans = plans;
    this.#gatekeeper = options.gatekeeper;
    this.#controller = new Controller(hub.runtime, {
      name: 'replicated-policy',
      concurrency: options.concurrency,
      maxBackoffMs: MAX_RETRY_GAP_MS,
      groupOf: (key) => nameFromKey(key).name,
      reconcile: (key, context) => this.#reconcile(key, context),
    });
    const { queue } = this.#controller;
    hub.events.givesWay = () => queue.depth > options.concurrency;
    this.#maintainer = new Maintainer(hub, plans, options, (key) => this.#onChange(key));
    this.#remover = new Remover(hub, plans, options.gate);
    options.gate?.listen({
      retry: (key) => queue.add(key),
      resubmit: (key) => {
        this.#maintainer.resubmit(key);
        queue.add(key);
      },
    });
    this.#pacer = new Pacer({
      clock: hub.runtime.clock,
      requeue: (key, priority) => queue.add(key, priority),
      isContended: () => queue.depth > 0,
    });
    this.#subscriptions = [
      plans.subscribe((change) => {
        options.gate?.noteChange();
        this.#fanOut(change);
      }),
      policies.store.subscribe((change) => this.#onPolicy(change), { replay: true }),
      clusters.store.subscribe(({ key: cluster, before }) => {
        if (!before) for (const key of policies.store.keysBy('namespace', cluster)) queue.add(key);
      }),
      // Replicas that were waiting for their namespace need not wait out their back-off too.
      namespaces.store.subscribe(({ key: cluster, before }) => {
        for (const { content, placement } of before ? [] : plans.all()) {
          if (placement.targets.has(cluster)) queue.add(replicaKeyOf(content.root, cluster));
        }
      }),
    ];
  }

  get footprint(): number {
    return (
      this.#controller.queue.footprint +
      this.#maintainer.footprint +
      this.#remover.footprint +
      this.#pacer.footprint +
      (this.#gatekeeper?.footprint ?? 0) +
      this.#changedAt.size +
      this.#stalled.size
    );
  }

  get isBuilding(): boolean {
    return this.#controller.queue.busy || this.#pacer.footprint > 0;
  }

  /** For a change that is no edit, and so goes behind any that is. */
  rebuild(replicaKeys: readonly string[] | 'all'): void {
    for (const key of this.#maintainer.discard(replicaKeys)) this.#controller.queue.add(key, Priority.replay);
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    // Stopping the resolvers releases the renders that are waiting on them.
    await Promise.all([this.#controller.stop(), this.#maintainer.stop(), this.#gatekeeper?.stop()]);
    this.#remover.stop();
    this.#pacer.stop();
  }

  #onChange(key: string, priority: number = Priority.change): void {
    if (priority === Priority.change && !this.#changedAt.has(key))
      this.#changedAt.set(key, this.#hub.runtime.clock.monotonic());
    this.#controller.queue.add(key, priority);
  }

  #fanOut(change: PlanChange): void {
    const root = nameFromKey(change.rootKey);
    if (!this.#hub.cache.builds(root)) return;
    if (change.before && change.before.content !== change.after?.content)
      this.#pacer.release(change.before.content);
    for (const cluster of affectedClusters(change))
      this.#onChange(replicaKeyOf(root, cluster), change.priority);
  }

  /** Neither a change to the status alone nor the echo of our own write is a reason to build again. */
  #onPolicy({ key, before, after, latest, priority }: Change<CachedPolicy>): void {
    if (this.#stalled.has(key)) this.#controller.queue.add(key, priority);
    if (before?.kind === 'labelled' && sameDigests(before, after)) return;
    if (this.#maintainer.isAsBuilt(key, after)) return;
    const concernsUs =
      latest.kind === 'labelled' ||
      this.#hub.cache.isClusterNamespace(latest.namespace) ||
      this.#maintainer.knows(key);
    if (concernsUs) this.#onChange(key, priority);
  }

  async #reconcile(key: string, { signal, priority }: ReconcileContext): Promise<Outcome> {
    const { namespace: cluster, name } = nameFromKey(key);
    const { cache } = this.#hub;
    this.#stalled.delete(key);
    const root = rootNameOf(name);
    const isOurs = root ? cache.builds(root) : cache.ownsHubWork;
    const plan = root && this.#plans.planOf(keyOf(root));
    const target = plan?.placement.targets.get(cluster);
    if (!isOurs || !plan || !target) {
      if (plan) this.#pacer.pass(plan.content, key);
      this.#changedAt.delete(key);
      this.#maintainer.forget(key);
      if (isOurs) return this.#remover.remove(cache.policies.store.get(key), signal);
      this.#maintainer.cede(key);
      return DONE;
    }
    const turn = this.#pacer.admit(plan.content, key, priority);
    if (!turn) return DONE;
    try {
      const wrote = await this.#maintainer.maintain(plan.content, cluster, target, { signal, turn });
      const changedAt = this.#changedAt.get(key);
      this.#changedAt.delete(key);
      if (wrote && changedAt !== undefined)
        this.#hub.metrics.propagationSeconds.observe(
          (this.#hub.runtime.clock.monotonic() - changedAt) / 1000,
        );
      if (wrote && priority === Priority.replay) this.#hurry(plan);
    } catch (error) {
      if (!(error instanceof LimitExceededError)) throw error;
      this.#changedAt.delete(key);
      this.#stalled.add(key);
      return { kind: 'stalled', reason: error.message };
    } finally {
      turn.end(false);
    }
    return DONE;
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
