import { keyOf } from '../api/object.js';
import type { Policy } from '../api/policy.js';
import type { KeyCache } from '../encryption/key-cache.js';
import type { CachedPolicy } from '../hub/cached-policy.js';
import type { HistoryIds } from '../hub/history-ids.js';
import type { HubContext } from '../hub/hub-context.js';
import type { Plans } from '../placement/plan.js';
import type { History } from './history.js';
import { PeriodRecorder } from './periods/recorder.js';
import { Recorder } from './recorder/recorder.js';
import { SpecSecrets } from './recorder/spec-secrets.js';
import { ReplicaIds, type Rebuild } from './replica-ids.js';
import { pruneForever } from './store/retention.js';

/** What the history needs of the controller that builds replicas. */
interface Builder {
  readonly plans: Plans;
  readonly isBuilding: () => boolean;
  readonly rebuild: Rebuild;
}

/** The part of the history that only the leader runs: replicas' ids, the recorders, and pruning. */
export class HistoryLeader {
  readonly #secrets = new SpecSecrets();
  readonly #ids: ReplicaIds;
  readonly #recorder: Recorder;
  readonly #periods: PeriodRecorder;
  readonly #abort = new AbortController();
  readonly #pruning: Promise<void> | undefined;

  constructor(
    hub: HubContext & { readonly keys: KeyCache },
    { database, catalog, metrics, options }: History,
    { plans, isBuilding, rebuild }: Builder,
  ) {
    const { retentionMs, bufferBytes } = options;
    this.#ids = new ReplicaIds(database, catalog, hub.runtime.clock, rebuild);
    this.#recorder = new Recorder(hub, {
      database,
      catalog,
      metrics,
      secrets: this.#secrets,
      keysOf: (cluster) => hub.keys.keysOf(cluster),
      isBuilding,
      retentionMs,
      bufferBytes,
    });
    this.#periods = new PeriodRecorder(hub, plans, database);
    if (retentionMs !== undefined && hub.cache.ownsHubWork) {
      this.#pruning = pruneForever(
        hub.runtime,
        database,
        retentionMs,
        (count) => metrics.pruned.inc(count),
        this.#abort.signal,
      );
    }
  }

  get footprint(): number {
    return this.#ids.footprint + this.#recorder.footprint + this.#periods.footprint;
  }

  idsFor(replica: Policy, exposedSecrets: readonly string[]): Promise<HistoryIds | undefined> {
    this.#secrets.note(keyOf(replica), exposedSecrets);
    return this.#ids.idsFor(replica, exposedSecrets);
  }

  stored(replica: CachedPolicy, exposedSecrets: readonly string[]): void {
    this.#secrets.vouch(keyOf(replica), replica, exposedSecrets);
  }

  secretsIn(replica: CachedPolicy): readonly string[] | undefined {
    return this.#secrets.of(keyOf(replica), replica);
  }

  forgetSecrets(replicaKey: string): void {
    this.#secrets.delete(replicaKey);
  }

  forget(replicaKey: string): void {
    this.#ids.forget(replicaKey);
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    this.#ids.stop();
    await Promise.all([this.#recorder.stop(), this.#periods.stop(), this.#pruning]);
  }
}
