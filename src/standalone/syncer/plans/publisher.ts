import { messageOf } from '../../../api/errors.js';
import { keyOf } from '../../../api/object.js';
import { parsePlan, type PlanStatus, type PolicyPlan } from '../../../api/policy-plan.js';
import { POLICIES, POLICY_PLANS } from '../../../api/resources.js';
import { hasStatus } from '../../../kube/errors.js';
import { DONE, requeueAfter, type Outcome } from '../../../runtime/controller.js';
import type { SyncerContext } from '../context.js';
import type { Queue } from '../pruning/deleter.js';
import type { Replica } from '../replica.js';
import { isSamePlan, templatePlansOf } from './decide.js';

/** The publisher's key in the syncer's queue. A replica's name has a dot. */
export const PLANS = 'plans';
/** How soon a plan that someone has changed or deleted comes back, and a CRD or a right that was missing is found. */
export const RELIST_MS = 60_000;

/**
 * Keeps a PolicyPlan on the hub for each replica that has a violation. It works apart from the replicas' passes, so
 * that a hub which refuses plans delays no verdict. It lists now and then, since a watch would cost each member one
 * more connection.
 */
export class PlanPublisher {
  readonly #context: SyncerContext;
  readonly #queue: Queue;
  readonly #changed = new Set<string>();
  /** By name. `undefined` while the hub does not let us list them. */
  #published: Map<string, PolicyPlan> | undefined;
  #listedAt = -Infinity;
  #hasWarned = false;

  constructor(context: SyncerContext, queue: Queue) {
    this.#context = context;
    this.#queue = queue;
  }

  get size(): number {
    return this.#changed.size + (this.#published?.size ?? 0);
  }

  /** For after each pass over a replica, also one that has gone. */
  note(name: string): void {
    if (this.#listedAt > -Infinity && !this.#published?.has(name) && !this.#wantedFor(name)) return;
    this.#changed.add(name);
    this.#queue(PLANS);
  }

  async reconcile(signal: AbortSignal): Promise<Outcome> {
    const { options, replicas } = this.#context;
    const { clock } = options.runtime;
    if (clock.monotonic() - this.#listedAt >= RELIST_MS) await this.#list(signal);
    const [names, published] = [[...this.#changed], this.#published];
    this.#changed.clear();
    const failures: unknown[] = [];
    for (const name of names) {
      await (published && this.#publish(name, published, signal))?.catch((error: unknown) => {
        this.#changed.add(name);
        if (hasStatus(error, 404, 409)) this.#listedAt = -Infinity;
        failures.push(error);
      });
    }
    if (failures.length > 0) throw new AggregateError(failures);
    const isNeeded = published
      ? published.size > 0
      : [...replicas.store.values()].some(({ name }) => this.#wantedFor(name));
    return isNeeded ? requeueAfter(Math.max(this.#listedAt + RELIST_MS - clock.monotonic(), 0)) : DONE;
  }

  async #list(signal: AbortSignal): Promise<void> {
    const { options, replicas } = this.#context;
    const { hub, cluster, runtime } = options;
    try {
      const plans = (await hub.list(POLICY_PLANS, { namespace: cluster, signal })).map(parsePlan);
      this.#published = new Map(plans.map((plan) => [plan.name, plan]));
      for (const { name } of [...plans, ...replicas.store.values()]) this.#changed.add(name);
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      const advice = 'Cannot publish plans: apply config/standalone again, and join an agent again';
      if (!this.#hasWarned) runtime.log.warn({ error: messageOf(error) }, advice);
      [this.#published, this.#hasWarned] = [undefined, true];
    }
    this.#listedAt = runtime.clock.monotonic();
  }

  #replicaOf(name: string): Replica | undefined {
    const { options, replicas } = this.#context;
    return replicas.store.get(keyOf({ namespace: options.cluster, name }));
  }

  /** `undefined` where there is to be no plan. */
  #wantedFor(name: string): PlanStatus | undefined {
    const { templateStates, inventory } = this.#context;
    const replica = this.#replicaOf(name);
    if (!replica) return undefined;
    const stored = this.#published?.get(name)?.status;
    const earlier = new Map(
      stored?.replicaUid === replica.uid ? stored.templates.map((plan) => [plan.name, plan]) : [],
    );
    const plans = replica.templates.flatMap((template) => {
      const state = templateStates.peek(name, template.name);
      if (template.errorMessage !== undefined || state?.basis !== 'evaluated') return [];
      if (state.report?.compliance !== 'NonCompliant') return [];
      // After a restart, a verdict that stands for its interval is not worked out again, and so keeps its plan.
      const plan = state.plan ?? earlier.get(template.name);
      return plan && plan.generation === inventory.get(template.id)?.generation
        ? { ...plan, name: template.name }
        : [];
    });
    if (plans.length === 0) return undefined;
    return {
      replicaUid: replica.uid,
      observedGeneration: replica.generation,
      templates: templatePlansOf(plans),
    };
  }

  /** False until each template has had its pass, after which `note` is called again. */
  #isSettled({ name, templates }: Replica): boolean {
    return templates.every((template) => {
      const state = this.#context.templateStates.peek(name, template.name);
      return state?.template === template && (state.basis ?? state.failure) !== undefined;
    });
  }

  async #publish(name: string, published: Map<string, PolicyPlan>, signal: AbortSignal): Promise<void> {
    const { hub, cluster: namespace } = this.#context.options;
    const [replica, existing] = [this.#replicaOf(name), published.get(name)];
    if (replica && !this.#isSettled(replica)) return;
    const status = this.#wantedFor(name);
    if (!status) {
      if (existing) await hub.delete(POLICY_PLANS, { namespace, name, uid: existing.uid }, { signal });
      published.delete(name);
    } else if (!existing?.status || !isSamePlan(existing.status, status)) {
      const owner = { apiVersion: POLICIES.apiVersion, kind: POLICIES.kind, name, uid: status.replicaUid };
      const metadata = {
        namespace,
        name,
        resourceVersion: existing?.resourceVersion,
        ownerReferences: [owner],
      };
      const write = existing ? 'update' : 'create';
      published.set(name, parsePlan(await hub[write](POLICY_PLANS, { metadata, status }, { signal })));
    }
  }
}
