import { jsonEqual } from '../../api/json.js';
import type { MaintenanceWindow } from '../../api/maintenance-window.js';
import { compareNames, compareText, keyOf, labelsOf, nameFromKey } from '../../api/object.js';
import { replicaNameOf, rootNameOf } from '../../api/policy.js';
import {
  isUnavailable,
  outcomeOf,
  type OutcomeFacts,
  type PlacedOutcome,
} from '../../api/replica-outcome.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { CachedPolicy, CachedReplica, CachedRoot } from '../../hub/cached-policy.js';
import { rolloutFor } from '../../inspect/source/indexes.js';
import { WindowSet } from '../../placement/windows/window-set.js';
import { holdReasons, type Gates } from '../../replicated-policy/decide/hold.js';
import type { Change, Store } from '../../runtime/cache/store.js';
import type { Clock } from '../../runtime/clock.js';
import { Component } from '../../runtime/component.js';
import { DutyCycle } from '../../runtime/duty-cycle.js';
import type { Matrix } from './matrix.js';
import { badgeOf, withholding, type RolloutSource } from './rollouts.js';
import type { CellState, ClusterRow, PolicyRow } from './wire.js';

/** However many ask, the matrix is brought up to date no more often than this. */
export const REFRESH_MS = 250;
/** While every row changes at once, refreshing still takes under a tenth of the operator's time. */
const REFRESH_LIMITS = { restPerCost: 10, minRestMs: REFRESH_MS };
const LETTERS: Readonly<Record<PlacedOutcome, CellState>> = {
  compliant: 'c',
  violation: 'n',
  pending: 'p',
  awaiting: 'w',
  'delivery-failure': 'e',
};

type Reported = Partial<Pick<CachedReplica, 'compliant' | 'templateProblem'>>;

/** The part of the `HubCache` that is needed here. */
interface MatrixSource extends RolloutSource {
  readonly policies: { readonly store: Store<CachedPolicy, 'namespace' | 'name' | 'dependencySet'> };
  readonly windows: { readonly store: Store<MaintenanceWindow> };
  owns(root: CachedRoot): boolean;
  root(key: string): CachedRoot | undefined;
}

/** The matrix that all viewers share. A change only marks its row; the work waits until someone asks. */
export class LiveMatrix extends Component {
  readonly #source: MatrixSource;
  readonly #clock: Clock;
  /** Every policy without the replica label, with its row unless that is out of date. */
  readonly #rows = new Map<string, PolicyRow | undefined>();
  /** What each governed row was drawn with. */
  readonly #gates = new Map<string, Gates>();
  readonly #unavailable = new Set<string>();
  readonly #refreshes = new DutyCycle(REFRESH_LIMITS);
  #clusters: readonly ClusterRow[] | undefined;
  #matrix: Matrix = { clusters: [], policies: [] };
  #stale = true;
  #windows: WindowSet;
  /** When a window next opens or shuts for a cluster that lacks a replica. */
  #validUntil = Infinity;

  constructor(source: MatrixSource, clock: Clock) {
    super();
    this.#source = source;
    this.#clock = clock;
    this.#windows = new WindowSet(source.windows.store.values());
    this.listen(source.windows.store, ({ before, after }) => {
      if (before?.uid === after?.uid && before?.generation === after?.generation) return;
      this.#windows = new WindowSet(source.windows.store.values());
      this.#redrawAll();
    });
    this.listen(source.policies.store, (change) => this.#onPolicy(change), { replay: true });
    this.listen(source.clusters.store, (change) => this.#onCluster(change), { replay: true });
    this.listen(source.rollouts.store, () => (this.#stale = true));
    this.listen(source.sets.store, () => (this.#stale = true));
    this.listen(source.namespaces.store, () => (this.#stale = true));
    this.listen(source.decisions.store, () => this.#onWavesMoved());
  }

  /** The same object for as long as nothing has changed. */
  current(): Matrix {
    const started = this.#clock.monotonic();
    if (this.#clock.now() >= this.#validUntil) this.#redrawAll();
    if (!this.#stale || this.#refreshes.waitMs(started) > 0) return this.#matrix;
    const clusters = (this.#clusters ??= [...this.#source.clusters.store.values()]
      .map((cluster) => ({ name: cluster.name, labels: labelsOf(cluster.object) }))
      .sort((left, right) => compareText(left.name, right.name)));
    const columns = new Map(clusters.map(({ name }, column) => [name, column]));
    const roots = [...this.#rows.keys()].flatMap((key) => this.#source.root(key) ?? []).sort(compareNames);
    const rollouts = [...this.#source.rollouts.store.values()];
    const policies = roots.map((root) => {
      const key = keyOf(root);
      const rollout = rolloutFor(rollouts, this.#source.sets.store.by('member', key), root);
      const gates = { rollout, requirement: this.#source.requirementOf(root) };
      const drawn = this.#gates.get(key);
      const isSame =
        drawn?.rollout === gates.rollout && drawn?.requirement?.state === gates.requirement?.state;
      const row = (isSame ? this.#rows.get(key) : undefined) ?? this.#rowOf(root, gates, columns);
      this.#rows.set(key, row);
      if (gates.rollout ?? gates.requirement) this.#gates.set(key, gates);
      else this.#gates.delete(key);
      return row;
    });
    this.#stale = false;
    this.#refreshes.noteRun(started, this.#clock.monotonic());
    return (this.#matrix = { clusters, policies });
  }

  /** Those that hold root policies, in order. */
  namespaces(): string[] {
    return [...new Set(this.current().policies.map(({ key }) => nameFromKey(key).namespace))];
  }

  #onPolicy({ key, before, after, latest }: Change<CachedPolicy>): void {
    this.#stale = true;
    if (after?.kind === 'root') this.#rows.set(key, undefined);
    else if (before?.kind === 'root') {
      this.#rows.delete(key);
      this.#gates.delete(key);
    }
    const root = rootNameOf(latest.name);
    if (root && this.#rows.has(keyOf(root))) this.#rows.set(keyOf(root), undefined);
  }

  #onCluster({ key, before, after }: Change<CachedObject>): void {
    if (before && after && !jsonEqual(labelsOf(before.object), labelsOf(after.object))) this.#onLabelChange();
    if (
      before &&
      after &&
      this.#windows.timetableOf(before.object) !== this.#windows.timetableOf(after.object)
    )
      this.#redrawAll();
    if (before && after && isUnavailable(before.object) === isUnavailable(after.object)) return;
    if (isUnavailable(after?.object)) this.#unavailable.add(key);
    else this.#unavailable.delete(key);
    if (!before || !after) this.#clusters = undefined;
    this.#redrawAll();
  }

  #redrawAll(): void {
    this.#stale = true;
    this.#validUntil = Infinity;
    for (const row of this.#rows.keys()) this.#rows.set(row, undefined);
  }

  /** Tells whether a window accounts for a placed cluster having no replica, and notes when that may change. */
  #isShut(cluster: string, root: CachedRoot): boolean {
    const timetable = this.#windows.timetableOf(this.#source.clusters.store.get(cluster)?.object, root);
    const now = this.#clock.now();
    const window = timetable?.shutAt(now);
    const changesAt = window ? window.opensAt : timetable?.next('shut', now);
    this.#validUntil = Math.min(this.#validUntil, changesAt ?? Infinity);
    return holdReasons({ window, change: { kind: 'write' } }).length > 0;
  }

  #onLabelChange(): void {
    this.#stale = true;
    this.#clusters = undefined;
    this.#onWavesMoved();
  }

  #onWavesMoved(): void {
    for (const key of this.#gates.keys()) this.#rows.set(key, undefined);
    this.#stale ||= this.#gates.size > 0;
  }

  #rowOf(root: CachedRoot, gates: Gates, columns: ReadonlyMap<string, number>): PolicyRow {
    const cells = Buffer.alloc(columns.size, '.');
    const put = (cluster: string, delivery: OutcomeFacts['delivery'], reported?: Reported): void => {
      const column = columns.get(cluster);
      if (column === undefined) return;
      const outcome = outcomeOf({
        delivery,
        compliance: reported?.compliant,
        templateProblem: reported?.templateProblem,
        isClusterUnavailable: this.#unavailable.has(cluster),
      });
      cells[column] = LETTERS[outcome].charCodeAt(0);
    };
    // Another shard's replicas are not cached, so the root's status is all there is to go by.
    const owned = this.#source.owns(root);
    const name = replicaNameOf(root);
    const { rollout, requirement } = gates;
    const isWithheld = owned && (rollout ?? requirement) ? withholding(this.#source, root, gates) : undefined;
    for (const { clustername: namespace = '', compliant } of root.status?.status ?? []) {
      const isHeld =
        owned &&
        !this.#source.policies.store.has(keyOf({ namespace, name })) &&
        (isWithheld?.(namespace) === true || this.#isShut(namespace, root));
      if (owned) put(namespace, isHeld ? 'held' : 'undelivered');
      else put(namespace, 'delivered', { compliant });
    }
    for (const replica of this.#source.policies.store.by('name', name)) {
      if (replica.kind === 'replica' && replica.rootLabel === name && !replica.terminating)
        put(replica.namespace, 'delivered', replica);
    }
    const { remediationAction = '', disabled } = root.spec;
    const badge = rollout && badgeOf(rollout);
    return {
      key: keyOf(root),
      remediationAction,
      disabled,
      ...(badge && { rollout: badge }),
      cells: cells.toString('latin1'),
    };
  }
}
