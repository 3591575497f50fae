import { jsonEqual } from '../../api/json.js';
import { keyOf, nameFromKey } from '../../api/object.js';
import type { PatchFailure } from '../../api/override-spec.js';
import type { PolicyOverride } from '../../api/override.js';
import { POLICY_OVERRIDES } from '../../api/resources.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../../hub/hub-context.js';
import { writeStatus } from '../../hub/write-status.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import { Priority } from '../../runtime/work-queue.js';
import type { Plan, PlanChange, Plans, RootContent } from '../plan.js';
import { sameTarget, type ClusterTarget } from '../targets.js';
import { clustersPickedBy } from './apply-to-targets.js';
import { reportExemptionExpiries } from './metrics.js';
import { overrideStatus, type Tally } from './status.js';

const CONCURRENCY = 2;
/** A status waits this long for the builds, so that neither an edit nor a restart makes it flap. */
const PATIENCE_MS = 10_000;
const RECOUNT_MS = 250;

/** One build of a replica that has overrides. */
export interface PatchReport {
  readonly content: RootContent;
  readonly cluster: string;
  readonly target: ClusterTarget;
  readonly failures: readonly PatchFailure[];
}

/** Keeps each PolicyOverride's status, from its root's plan and from what the builds report. */
export class OverrideController extends Component {
  readonly #hub: HubContext;
  readonly #plans: Plans;
  readonly #controller: Controller;
  /** By root, then by cluster. */
  readonly #reports = this.counted(new Map<string, Map<string, PatchReport>>());
  readonly #lastFailures = new WeakMap<RootContent, PatchReport['failures']>();
  /** Since when each override's status has been waiting for builds. */
  readonly #waiting = this.counted(new Map<string, number>());

  constructor(hub: HubContext, plans: Plans) {
    super();
    this.#hub = hub;
    this.#plans = plans;
    this.own(reportExemptionExpiries(hub));
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'policy-override',
        concurrency: CONCURRENCY,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        tenantOf: (key) => nameFromKey(key).namespace,
        reconcile: (key, { signal }) => this.#reconcile(key, signal),
      }),
    );
    const { overrides, ownership } = hub.cache;
    this.#controller.watch(overrides.store, ({ key }) => [key], { replay: true });
    this.#controller.watch(ownership, (root) => overrides.store.keysBy('root', keyOf(root)));
    this.listen(plans, (change) => this.#onPlan(change));
  }

  report(report: PatchReport): void {
    const { root } = report.content;
    const rootKey = keyOf(root);
    const target = this.#plans.replanIfStale(rootKey)?.placement.targets.get(report.cluster);
    if (!target || !sameTarget(target, report.target)) return;
    // Most clusters fail alike, and then share one list.
    const last = this.#lastFailures.get(report.content);
    const failures = last && jsonEqual(last, report.failures) ? last : report.failures;
    this.#lastFailures.set(report.content, failures);
    const reports = this.#reports.get(rootKey) ?? new Map<string, PatchReport>();
    this.#reports.set(rootKey, reports.set(report.cluster, { ...report, target, failures }));
    for (const { override } of target.patchings ?? [])
      this.#controller.queue.add(
        keyOf({ namespace: root.namespace, name: override }),
        Priority.change,
        RECOUNT_MS,
      );
  }

  #onPlan({ rootKey, after, priority }: PlanChange): void {
    const reports = this.#reports.get(rootKey);
    for (const cluster of reports?.keys() ?? [])
      if (!after?.placement.targets.get(cluster)?.patchings) reports?.delete(cluster);
    if (reports?.size === 0) this.#reports.delete(rootKey);
    for (const key of this.#hub.cache.overrides.store.keysBy('root', rootKey))
      this.#controller.queue.add(key, priority);
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, client, runtime } = this.#hub;
    const override = cache.overrides.store.get(key);
    const since = this.#waiting.get(key) ?? runtime.clock.monotonic();
    this.#waiting.delete(key);
    if (!override || !cache.owns(nameFromKey(override.rootKey))) return DONE;

    const plan = this.#plans.replanIfStale(override.rootKey);
    const tally = plan && this.#tally(override, plan);
    const deadline = since + PATIENCE_MS - runtime.clock.monotonic();
    if (tally?.pending && deadline > 0) {
      this.#waiting.set(key, since);
      return requeueAfter(deadline);
    }
    const status = overrideStatus(override, tally, runtime.clock.now());
    if (Object.entries(status).some(([field, value]) => !jsonEqual(value, override.status?.[field])))
      await writeStatus(
        { client, resource: POLICY_OVERRIDES, informer: cache.overrides, signal },
        override,
        status,
      );
    return DONE;
  }

  #tally({ name, rootKey }: PolicyOverride, { content, placement }: Plan): Tally {
    const failures: Tally['failures'][number][] = [];
    let [matched, pending] = [0, 0];
    for (const cluster of clustersPickedBy(placement, name)) {
      matched++;
      const target = placement.targets.get(cluster);
      const report = this.#reports.get(rootKey)?.get(cluster);
      if (report?.content === content && sameTarget(report.target, target)) {
        const failure = report.failures.find(({ override, failsAll }) => override === name || failsAll);
        if (failure) failures.push({ cluster, message: failure.message });
      } else if (target) {
        pending++;
      }
    }
    return { matched, pending, failures };
  }
}
