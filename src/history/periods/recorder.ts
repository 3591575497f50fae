import { setImmediate as nextTurn } from 'node:timers/promises';
import { jsonEqual } from '../../api/json.js';
import { keyOf, nameFromKey, type ObjectName } from '../../api/object.js';
import { replicaKeyOf, rootNameOf } from '../../api/policy.js';
import { isUnavailable, unavailableSince } from '../../api/replica-outcome.js';
import type { HubContext } from '../../hub/hub-context.js';
import { affectedClusters, type Plan, type PlanChange, type Plans } from '../../placement/plan.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, type Outcome } from '../../runtime/controller.js';
import type { Database } from '../database/database.js';
import {
  classificationFact,
  clusterFact,
  overrideFact,
  overridesOf,
  rootOf,
  subjectKey,
  subjectOf,
  type Fact,
  type ObservedFact,
  type Subject,
} from './facts.js';
import { RecordingMarks } from './recording-marks.js';
import { readOpenSubjects } from './store.js';
import { PeriodWriter } from './writer.js';

const SWEEP = 'all';

const unreachable = (cluster: string): Subject => subjectOf('Unreachable', undefined, cluster);

/**
 * Records what a report needs beside events: overrides, each policy's standards and controls, and when a cluster
 * was unreachable or had not reported. A sweep compares the hub with any database that it has not seen before.
 */
export class PeriodRecorder extends Component {
  readonly #hub: HubContext;
  readonly #plans: Plans;
  readonly #database: Database;
  readonly #writer: PeriodWriter;
  readonly #sweeps: Controller;
  /** By subject: what was last handed to the writer, while a fact holds. */
  readonly #handedOn = this.counted(new Map<string, ObservedFact>());
  readonly #marks: RecordingMarks | undefined;
  #epoch: number | undefined;

  constructor(hub: HubContext, plans: Plans, database: Database) {
    super();
    const { cache, runtime } = hub;
    this.#hub = hub;
    this.#plans = plans;
    this.#database = database;
    this.#writer = this.own(new PeriodWriter(runtime, database));
    this.#marks = cache.ownsHubWork ? this.own(new RecordingMarks(runtime, database)) : undefined;
    this.#sweeps = this.own(
      new Controller(runtime, {
        name: 'history-period-sweep',
        concurrency: 1,
        maxBackoffMs: 5000,
        reconcile: (_, { signal }) => this.#sweep(signal),
      }),
    );
    this.listen(database, () => this.#onDatabase());
    this.#sweeps.watch(cache.ownership, () => [SWEEP]);
    this.listen(plans, (change) => this.#onPlan(change));
    this.listen(cache.policies.store, ({ latest, after }) => {
      if (!after && this.#handedOn.has(subjectKey(unreachable(latest.namespace))))
        this.#observeCluster(latest.namespace);
      const root = database.configured && latest.kind === 'replica' ? rootNameOf(latest.name) : undefined;
      if (root && cache.owns(root)) this.#observeReport(root, latest.namespace, plans.planOf(keyOf(root)));
    });
    this.listen(cache.clusters.store, ({ key }) => this.#observeCluster(key));
    this.#onDatabase();
  }

  override async stop(): Promise<void> {
    await super.stop();
    if (this.#writer.isEmpty) await this.#marks?.markEnd();
  }

  #onDatabase(): void {
    const { configured, writable, epoch } = this.#database;
    if (!configured) this.#handedOn.clear();
    if (!writable || epoch === this.#epoch) return;
    this.#epoch = epoch;
    this.#sweeps.queue.add(SWEEP);
  }

  #observe(subject: Subject, fact: Fact | undefined, at = this.#hub.runtime.clock.now()): void {
    const key = subjectKey(subject);
    const last = this.#handedOn.get(key)?.fact;
    if (jsonEqual(last?.details, fact?.details) && jsonEqual(last?.clusters, fact?.clusters)) return;
    const observation = { subject, fact, at };
    if (fact) this.#handedOn.set(key, observation);
    else this.#handedOn.delete(key);
    this.#writer.push(observation);
  }

  #onPlan({ rootKey, before, after }: Pick<PlanChange, 'rootKey' | 'before' | 'after'>): void {
    const root = nameFromKey(rootKey);
    if (!this.#database.configured || !this.#hub.cache.owns(root)) return;
    const at = this.#hub.runtime.clock.now();
    const overrides = overridesOf(after);
    this.#observe(subjectOf('Classification', root), after && classificationFact(after), at);
    for (const name of new Set([...overridesOf(before).keys(), ...overrides.keys()])) {
      const override = overrides.get(name);
      this.#observe(
        subjectOf('Override', root, name),
        after && override && overrideFact(after, override),
        at,
      );
    }
    for (const cluster of affectedClusters({ before, after })) this.#observeReport(root, cluster, after, at);
  }

  #observeReport(root: ObjectName, cluster: string, plan: Plan | undefined, at?: number): void {
    const replica = this.#hub.cache.policies.store.get(replicaKeyOf(root, cluster));
    const isReported = replica?.kind === 'replica' && replica.isReported && !replica.terminating;
    const isMissing = plan?.placement.targets.has(cluster) === true && !isReported;
    this.#observe(subjectOf('NoReport', root, cluster), isMissing ? clusterFact(cluster) : undefined, at);
  }

  /** Nothing more is heard of a cluster whose ManagedCluster is deleted, though its replicas may stay for a time. */
  #observeCluster(name: string, at?: number): void {
    const { cache } = this.#hub;
    if (!this.#database.configured || !cache.ownsHubWork) return;
    const cluster = cache.clusters.store.get(name);
    const isDown = cluster
      ? isUnavailable(cluster.object)
      : cache.policies.store.keysBy('namespace', name).size > 0;
    this.#observe(unreachable(name), isDown ? clusterFact(name) : undefined, at);
  }

  /** It first hands on all that holds, and then ends each stored period that nothing accounts for. */
  async #sweep(signal: AbortSignal): Promise<Outcome> {
    const { cache, runtime } = this.#hub;
    if (!this.#database.writable) {
      this.#epoch = undefined;
      return DONE;
    }
    const stored = await this.#database.read(readOpenSubjects);
    for (const [key, observation] of this.#handedOn) {
      if (cache.owns(rootOf(observation.subject))) this.#writer.push(observation);
      else this.#handedOn.delete(key);
    }
    const now = runtime.clock.now();
    for (const { name, object } of cache.clusters.store.values())
      this.#observeCluster(name, Math.min(unavailableSince(object) ?? now, now));
    for (const { kind, name } of stored) if (kind === 'Unreachable') this.#observeCluster(name);
    const roots = [...cache.policies.store.values()].filter(({ kind }) => kind === 'root').map(keyOf);
    for (const rootKey of roots) {
      signal.throwIfAborted();
      this.#onPlan({ rootKey, before: undefined, after: this.#plans.replanIfStale(rootKey) });
      await nextTurn();
    }
    for (const subject of stored) {
      if (cache.owns(rootOf(subject)) && !this.#handedOn.has(subjectKey(subject)))
        this.#writer.push({ subject, fact: undefined, at: now });
    }
    return DONE;
  }
}
