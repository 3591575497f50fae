import type { ObjectName } from '../../api/object.js';
import type { HubContext } from '../../hub/hub-context.js';
import type { Timer } from '../../runtime/clock.js';
import { Component } from '../../runtime/component.js';
import type { ShutWindow, Timetable } from './timetable.js';
import { WindowSet, zoneOf } from './window-set.js';

/** The wall clock can jump, so no timer is trusted for longer. */
const MAX_SLEEP_MS = 30_000;

export interface WindowChange {
  readonly cluster: string;
  /** Replicas that are stored as they were rendered may have to change too. */
  readonly concernsEnforcement: boolean;
}

/** Counts only the time for which one cluster takes changes of one policy. */
export interface OpenTime {
  /** When `ms` of it will have passed since `since`. */
  after(since: number, ms: number): number;
  /** Nothing is repaired in the rest of the time. */
  readonly suspendsEnforcement: boolean;
}

/** One cluster's windows, as they were last seen. */
interface Observed {
  /** Stands for the windows' versions and zones. */
  readonly version: string;
  /** Stands for which periods and which urgent policies are in force. */
  readonly state: string;
  readonly until: number;
  readonly isShut: boolean;
  readonly suspendsEnforcement: boolean;
}

/** Follows the windows, the clusters and the clock, and says which clusters may have opened or shut. */
export class WindowTracker extends Component {
  readonly #hub: HubContext;
  readonly #subscribers = new Set<(changes: readonly WindowChange[]) => void>();
  readonly #observed = this.counted(new Map<string, Observed>());
  /** When a shut cluster's windows were last edited. The new ones say nothing of the time before that. */
  readonly #edits = this.counted(new Map<string, { at: number; suspendsEnforcement: boolean }>());
  #windows: WindowSet;
  #timer: { readonly at: number; readonly timer: Timer } | undefined;

  constructor(hub: HubContext) {
    super();
    const { windows, clusters } = hub.cache;
    this.#hub = hub;
    this.#windows = new WindowSet(windows.store.values());
    this.listen(windows.store, ({ before, after }) => {
      if (before?.uid === after?.uid && before?.generation === after?.generation) return;
      this.#windows = new WindowSet(windows.store.values());
      this.#reviewAll();
    });
    this.listen(clusters.store, ({ key, after }) => {
      this.#review([key]);
      if (!after) for (const held of [this.#observed, this.#edits]) held.delete(key);
    });
    this.#reviewAll();
  }

  /** Returns the way to unsubscribe. */
  subscribe(subscriber: (changes: readonly WindowChange[]) => void): () => void {
    this.#subscribers.add(subscriber);
    return () => this.#subscribers.delete(subscriber);
  }

  timetableOf(cluster: string, root?: ObjectName): Timetable | undefined {
    return this.#windows.timetableOf(this.#hub.cache.clusters.store.get(cluster)?.object, root);
  }

  /** By the clock, and not by the last timer. `undefined` while the cluster takes changes of the policy. */
  shutFor(cluster: string, root: ObjectName): ShutWindow | undefined {
    return this.timetableOf(cluster, root)?.shutAt(this.#hub.runtime.clock.now());
  }

  /** `undefined` where all time counts. */
  openTimeOf(cluster: string, root: ObjectName): OpenTime | undefined {
    const [timetable, edit] = [this.timetableOf(cluster, root), this.#edits.get(cluster)];
    if (!timetable && !edit) return undefined;
    return {
      after: (since, ms) => {
        const from = Math.max(since, edit?.at ?? -Infinity);
        return timetable ? timetable.afterOpenTime(from, ms) : from + ms;
      },
      suspendsEnforcement: timetable?.suspendsEnforcement === true || edit?.suspendsEnforcement === true,
    };
  }

  override stop(): Promise<void> {
    this.#timer?.timer.cancel();
    return super.stop();
  }

  /** A target need not have a ManagedCluster, so every namespace counts as a cluster too. */
  #reviewAll(): void {
    const { windows, clusters, namespaces } = this.#hub.cache;
    const candidates = windows.store.size > 0 ? [...clusters.store.keys(), ...namespaces.store.keys()] : [];
    this.#review(new Set([...candidates, ...this.#observed.keys()]));
    if (windows.store.size > 0) this.#wakeAt(Infinity);
  }

  #review(clusters: Iterable<string>): void {
    const now = this.#hub.runtime.clock.now();
    const changes: WindowChange[] = [];
    let soonest = Infinity;
    for (const cluster of clusters) {
      const [before, after] = [this.#observed.get(cluster), this.#observe(cluster, now)];
      if (after) this.#observed.set(cluster, after);
      else this.#observed.delete(cluster);
      soonest = Math.min(soonest, after?.until ?? Infinity);
      if (before?.isShut && before.version !== after?.version)
        this.#edits.set(cluster, { at: now, suspendsEnforcement: before.suspendsEnforcement });
      if (before?.version === after?.version && before?.state === after?.state) continue;
      changes.push({ cluster, concernsEnforcement: [before, after].some((one) => one?.suspendsEnforcement) });
    }
    if (soonest < Infinity) this.#wakeAt(soonest);
    if (changes.length > 0) for (const subscriber of this.#subscribers) subscriber(changes);
  }

  #observe(cluster: string, now: number): Observed | undefined {
    const { clusters, namespaces } = this.#hub.cache;
    const exists = clusters.store.has(cluster) || namespaces.store.has(cluster);
    const timetable = exists ? this.timetableOf(cluster) : undefined;
    if (!timetable) return undefined;
    const { rules, suspendsEnforcement } = timetable;
    const object = clusters.store.get(cluster)?.object;
    const spans = rules.map(({ periods }) => (typeof periods === 'function' ? periods(now) : undefined));
    const expiries = rules
      .flatMap(({ window }) => window.spec.urgentPolicies.flatMap(({ until }) => until ?? []))
      .filter((until) => until > now);
    return {
      version: rules.map(({ window }) => [window.uid, window.generation, zoneOf(window, object)]).join(),
      state: [...spans.map((span) => (span?.isInPeriod ? 'in' : span?.until)), expiries.length].join(),
      until: Math.min(...spans.map((span) => span?.until ?? Infinity), ...expiries),
      isShut: timetable.shutAt(now) !== undefined,
      suspendsEnforcement,
    };
  }

  #wakeAt(time: number): void {
    const { clock } = this.#hub.runtime;
    const at = Math.min(time, clock.now() + MAX_SLEEP_MS);
    if (this.#timer && this.#timer.at <= at) return;
    this.#timer?.timer.cancel();
    const timer = clock.after(at - clock.now(), () => {
      this.#timer = undefined;
      this.#reviewAll();
    });
    this.#timer = { at, timer };
  }
}
