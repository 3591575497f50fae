import { jsonEqual } from '../api/json.js';
import { keyOf, nameFromKey } from '../api/object.js';
import { replicaKeyOf, rootNameOf, type Compliance } from '../api/policy.js';
import { POLICIES } from '../api/resources.js';
import type { CachedPolicy, CachedRoot } from '../hub/cached-policy.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import { recordLimit } from '../hub/root-events.js';
import { newWriteAllowance } from '../hub/write-allowance.js';
import { writeStatus } from '../hub/write-status.js';
import { isConflict, isTooLarge } from '../kube/errors.js';
import type { Plans } from '../placement/plan.js';
import type { ResolvedTargets } from '../placement/targets.js';
import type { Change } from '../runtime/cache/store.js';
import { Component } from '../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../runtime/controller.js';
import type { TokenBucket } from '../runtime/token-bucket.js';
import { MAX_LISTED, rollUp } from './roll-up.js';
import { StatusThrottle } from './status-throttle.js';

interface Reporting {
  readonly uid: string;
  readonly allowance: TokenBucket;
  /** The placement that the stored status shows. While it is the plan's, only compliance can differ. */
  shown?: ResolvedTargets;
  /** A change to the status at any other time is someone else's. */
  writing?: boolean;
  /** A pass is due, which will take in every report until then. */
  folding?: boolean;
  /** Set once the hub has found the status too large beside this generation of the spec. */
  room?: { readonly generation: number; readonly rows: number };
}

function complianceOf(replica: CachedPolicy | undefined): Compliance | undefined {
  return replica?.kind === 'replica' ? replica.compliant : undefined;
}

/** Keeps each root's status. A change of placement is written at once; compliance is folded under load. */
export class RootStatusController extends Component {
  readonly #hub: HubContext;
  readonly #plans: Plans;
  readonly #controller: Controller;
  readonly #reporting = this.counted(new Map<string, Reporting>());
  readonly #throttle = this.counted(new StatusThrottle());

  constructor(hub: HubContext, plans: Plans, concurrency: number) {
    super();
    this.#hub = hub;
    this.#plans = plans;
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'root-policy-status',
        concurrency,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        tenantOf: (key) => nameFromKey(key).namespace,
        reconcile: (key, { signal }) => this.#reconcile(key, signal),
      }),
    );
    this.#controller.watch(plans, ({ rootKey }) => [rootKey]);
    this.listen(hub.cache.policies.store, (change) => this.#onPolicy(change));
    this.#controller.watch(hub.cache.ownership, (root) => [keyOf(root)]);
  }

  #onPolicy({ key, before, after, latest }: Change<CachedPolicy>): void {
    if (before?.kind === 'root' && after?.kind === 'root') {
      if (jsonEqual(before.status, after.status)) return;
      const reporting = this.#reporting.get(key);
      if (reporting && !reporting.writing) reporting.shown = undefined;
      this.#controller.queue.add(key);
      return;
    }
    const root = complianceOf(before) === complianceOf(after) ? undefined : rootNameOf(latest.name);
    const rootKey = root && keyOf(root);
    if (!rootKey) return;
    // A replica that has no row changes nothing. Without `shown`, a write is under way and may be stale.
    const reporting = this.#reporting.get(rootKey);
    const shown = reporting?.shown;
    if (shown && !shown.targets.has(latest.namespace)) return;
    if (after) this.#throttle.countReport(this.#hub.runtime.clock.monotonic());
    if (!reporting?.folding) this.#controller.queue.add(rootKey);
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, runtime } = this.#hub;
    const [placement, root] = [this.#plans.replanIfStale(key)?.placement, cache.root(key)];
    if (!placement || !root || !cache.owns(root)) {
      this.#reporting.delete(key);
      this.#throttle.leave(key, runtime.clock.monotonic());
      return DONE;
    }
    let reporting = this.#reporting.get(key);
    if (reporting?.uid !== root.uid)
      this.#reporting.set(key, (reporting = { uid: root.uid, allowance: newWriteAllowance() }));

    const foldable = reporting.shown === placement;
    const now = runtime.clock.monotonic();
    const waitMs = foldable ? reporting.allowance.waitMs(now) || this.#throttle.enter(key, now) : 0;
    reporting.folding = waitMs > 0;
    if (waitMs > 0) return requeueAfter(waitMs);
    if (!foldable) reporting.shown = undefined;

    reporting.writing = true;
    try {
      const wrote = await this.#writeIfDifferent(root, placement, reporting, signal);
      if (wrote && foldable) {
        reporting.allowance.take(runtime.clock.monotonic());
        this.#throttle.countRows(placement.targets.size, runtime.clock.monotonic());
      }
    } finally {
      reporting.writing = false;
      this.#throttle.leave(key, runtime.clock.monotonic());
    }
    reporting.shown = placement;
    return DONE;
  }

  async #writeIfDifferent(
    root: CachedRoot,
    placement: ResolvedTargets,
    reporting: Reporting,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { cache, client, events, metrics } = this.#hub;
    const maxRows = reporting.room?.generation === root.generation ? reporting.room.rows : Infinity;
    const status = rollUp(
      placement,
      (cluster) => complianceOf(cache.policies.store.get(replicaKeyOf(root, cluster))),
      maxRows,
    );
    if ((status.placement?.length ?? 0) < placement.entries.length) {
      const note = `Policy ${keyOf(root)} has more than ${MAX_LISTED} entries and exclusions for its status.placement, which lists only the first`;
      recordLimit(events, root, note);
    }
    if (jsonEqual(status, root.status)) return false;
    try {
      await writeStatus({ client, resource: POLICIES, informer: cache.policies, signal }, root, status);
    } catch (error) {
      if (!isConflict(error)) metrics.countFailure(root);
      if (!isTooLarge(error)) throw error;
      if (!status.status) {
        recordLimit(
          events,
          root,
          `Policy ${keyOf(root)} is too large for the hub to store any status with it`,
        );
        return false;
      }
      // Halving leaves the policy's author room for an edit.
      reporting.room = { generation: root.generation, rows: Math.floor(status.status.length / 2) };
      return this.#writeIfDifferent(root, placement, reporting, signal);
    }
    if (placement.targets.size > maxRows) {
      const note = `Policy ${keyOf(root)} is placed on more clusters than its status can list in one object. It lists ${maxRows}, the non-compliant first; status.compliant still covers all`;
      recordLimit(events, root, note);
    }
    return true;
  }
}
