import { conditionsOf, type Condition } from '../../api/conditions.js';
import { objectAt, type JsonObject } from '../../api/json.js';
import { keyOf, versionOf } from '../../api/object.js';
import { MANAGED_CLUSTERS, SYNC_TARGETS } from '../../api/resources.js';
import { HEARTBEAT_LEASE } from '../../api/sync-target-names.js';
import { nameProblem, type SyncTarget } from '../../api/sync-target.js';
import type { SeenReplica } from '../../hub/confirmation.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../../hub/hub-context.js';
import { writeStatus } from '../../hub/write-status.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import { answerQuestion } from '../undelivered/ask-through-lease.js';
import { keepLease } from './agent-heartbeat.js';
import { parseOwned, type SyncTargetCache } from './cache.js';
import { DuplicateGuard, observationUnder } from './duplicate-guard.js';
import { clusterStatus, newClaimNamesPatch, wantedCluster, type ClusterInputs } from './managed-cluster.js';
import { Members, type SyncTargetOptions } from './members.js';
import { reportReadiness } from './metrics.js';
import type { Observation } from './observation.js';
import { claimName, holdingsOf, readHoldings, refusalOf, release, type Holdings } from './ownership.js';
import { isOnlyHeartbeat, mergePatch, targetStatus } from './status.js';

export { watchSyncTargets } from './cache.js';

/** A pass talks only to the hub. Members are probed apart, each in its own loop. */
const CONCURRENCY = 16;
const CONNECTING: Observation = { state: 'Connecting', message: 'Waiting for the first heartbeat.' };

const isEmpty = (patch: JsonObject): boolean => Object.keys(patch).length === 0;

/** Keeps a ManagedCluster, a namespace and a syncer for each SyncTarget, until it is stopped. */
export class SyncTargetController extends Component {
  readonly #hub: HubContext;
  readonly #cache: SyncTargetCache;
  readonly #options: SyncTargetOptions;
  readonly #members: Members;
  readonly #duplicates: DuplicateGuard;
  readonly #controller: Controller;

  constructor(hub: HubContext, cache: SyncTargetCache, options: SyncTargetOptions) {
    super();
    this.#hub = hub;
    this.#cache = cache;
    this.#options = options;
    this.own(reportReadiness(hub.runtime, cache));
    this.#duplicates = new DuplicateGuard(hub, cache);
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'sync-target',
        concurrency: CONCURRENCY,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        reconcile: (name, { signal }) => this.#reconcile(name, signal),
      }),
    );
    const add = (name: string): void => this.#controller.queue.add(name);
    const addIfTarget = (name: string): void => {
      if (cache.targets.store.has(name)) add(name);
    };
    this.#members = this.counted(new Members(hub, cache, options, add));
    const replay = { replay: true };
    this.listen(
      cache.targets.store,
      ({ key, before, after }) => {
        if (before && after && isOnlyHeartbeat(before, after)) return;
        this.#duplicates.noteChange();
        add(key);
      },
      replay,
    );
    this.listen(cache.namespaces.store, ({ key }) => add(key), replay);
    // A pushed member's Lease holds only its syncer's checkpoint, which changes with every edit of a policy.
    this.listen(cache.leases.store, ({ latest: { namespace } }) => {
      if (cache.targets.store.get(namespace)?.mode === 'Agent') add(namespace);
    });
    this.listen(cache.secrets.store, ({ latest }) =>
      cache.targets.store.keysBy('secret', latest.name).forEach(add),
    );
    this.listen(hub.cache.namespaces.store, ({ key }) => addIfTarget(key));
    this.listen(
      hub.cache.clusters.store,
      ({ key, latest }) => {
        this.#duplicates.noteChange();
        if (parseOwned(latest.object).owner === key) add(key);
        else addIfTarget(key);
      },
      replay,
    );
  }

  /** The verdicts of a cluster that is not a member are someone else's to keep current. */
  isConfirmed(replica: SeenReplica): boolean {
    const { namespace: name } = replica;
    const cluster = this.#hub.cache.clusters.store.get(name)?.object;
    const isMember = this.#cache.targets.store.has(name) && cluster && parseOwned(cluster).owner === name;
    return !isMember || this.#members.isConfirmed(replica);
  }

  /** A pass that is under way may still connect a member, so the members are stopped last. */
  override async stop(): Promise<void> {
    await super.stop();
    await this.#members.stop();
  }

  async #reconcile(name: string, signal: AbortSignal): Promise<Outcome> {
    const { client } = this.#hub;
    const target = this.#cache.targets.store.get(name);
    if (!target || target.deleting) return this.#remove(name, signal);
    const problem = nameProblem(name);
    if (problem) return this.#report(target, { state: 'InvalidSpec', message: problem }, signal);

    const holdings = await this.#claim(name, signal);
    const refusal = refusalOf(name, holdings);
    if (refusal) {
      await this.#members.drop(name);
      // Our ManagedCluster must not stand over a namespace that is no longer ours.
      await release(client, { cluster: holdings.cluster }, { signal });
      return this.#report(target, refusal, signal);
    }
    if (!holdings.namespace) throw new Error(`the namespace ${name} was deleted as soon as it was made`);
    const isNew = conditionsOf({ status: target.status }).length === 0 || !holdings.cluster;
    return this.#keep(target, { namespaceUid: holdings.namespace.uid, isNew }, signal);
  }

  async #keep(
    seen: SyncTarget,
    { namespaceUid, isNew }: { readonly namespaceUid: string; readonly isNew: boolean },
    signal: AbortSignal,
  ): Promise<Outcome> {
    const heard = await this.#members.observe(seen);
    const checked = await this.#duplicates.check(seen, this.#members.identify(seen, heard), signal);
    const { target, admission, condition } = checked;
    const observed = heard && observationUnder(admission, heard);
    const observation = observed ?? (isNew ? CONNECTING : undefined);
    const now = this.#hub.runtime.clock.now();
    // Each goes ahead whether or not another fails.
    const writes = await Promise.allSettled([
      this.#members.silenceUnlessReady(target.name, observed, signal),
      target.mode === 'Agent' ? this.#serveAgent(target, signal) : undefined,
      this.#keepCluster({ target, namespaceUid, observation, now }, signal).then(async () => {
        if (!observation) return;
        await this.#report(target, observation, signal, [condition]);
        this.#duplicates.announce(checked);
      }),
    ]);
    for (const write of writes) if (write.status === 'rejected') throw write.reason;

    const untilDrainMs = (target.evictAfter ?? now) - now;
    const waitMs = Math.min(this.#members.nextLookMs(target), untilDrainMs > 0 ? untilDrainMs : Infinity);
    return waitMs === Infinity ? DONE : requeueAfter(waitMs);
  }

  async #serveAgent(target: SyncTarget, signal: AbortSignal): Promise<void> {
    const { leases } = this.#cache;
    await keepLease(this.#hub, this.#cache, target, signal);
    const id = leases.store.get(keyOf({ namespace: target.name, name: HEARTBEAT_LEASE }))?.question;
    if (id === undefined) return;
    const policies = this.#options.undelivered(target.name);
    leases.record(await answerQuestion(this.#hub.client, target.name, { id, policies }, signal));
  }

  /** The caches are believed only when they show that all is in place. */
  async #claim(name: string, signal: AbortSignal): Promise<Holdings> {
    const cluster = this.#hub.cache.clusters.store.get(name)?.object;
    const cached = holdingsOf(name, cluster, this.#cache.namespaces.store.get(name));
    if (cached.cluster && cached.namespace && !refusalOf(name, cached)) return cached;
    return claimName(this.#hub.client, name, { signal });
  }

  async #keepCluster(inputs: ClusterInputs, signal: AbortSignal): Promise<void> {
    const { client, cache } = this.#hub;
    const { target, observation, now } = inputs;
    const { name } = target;
    const cluster =
      cache.clusters.store.get(name)?.object ??
      (await client.create(MANAGED_CLUSTERS, wantedCluster({}, inputs), { signal }));
    if (parseOwned(cluster).owner !== name) throw new Error(`the ManagedCluster ${name} has changed hands`);
    const apply = async (seen: JsonObject, patch: JsonObject, subresource?: string): Promise<JsonObject> => {
      if (isEmpty(patch)) return seen;
      const metadata = { ...objectAt(patch, 'metadata'), resourceVersion: versionOf(seen).resourceVersion };
      return client.patch(MANAGED_CLUSTERS, { name, subresource }, { ...patch, metadata }, { signal });
    };
    const noted = await apply(cluster, newClaimNamesPatch(cluster, observation));
    // The status goes before the spec, so that the claims are there by the time that a taint is lifted.
    const wanted = observation ? { ...noted, status: clusterStatus(noted, observation, now) } : noted;
    const described = await apply(noted, mergePatch(noted, wanted), 'status');
    cache.clusters.record(await apply(described, mergePatch(described, wantedCluster(described, inputs))));
  }

  async #report(
    target: SyncTarget,
    observation: Observation,
    signal: AbortSignal,
    further?: readonly Condition[],
  ): Promise<Outcome> {
    const { client, runtime } = this.#hub;
    const patch = mergePatch(target.status, targetStatus(target, observation, runtime.clock.now(), further));
    if (!isEmpty(patch))
      await writeStatus(
        { client, resource: SYNC_TARGETS, informer: this.#cache.targets, signal },
        target,
        patch,
      );
    return DONE;
  }

  /** The syncer stops first, so it never sees its replicas go. */
  async #remove(name: string, signal: AbortSignal): Promise<Outcome> {
    const { client } = this.#hub;
    await this.#members.drop(name);
    const holdings = await readHoldings(client, name, { signal });
    const live = await client.get(SYNC_TARGETS, { name }, { signal });
    if (live && !parseOwned(live).deleting) this.#cache.targets.record(live);
    else await release(client, holdings, { signal });
    return DONE;
  }
}
