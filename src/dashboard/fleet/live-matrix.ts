import { isDeepStrictEqual } from 'node:util';
import { jsonEqual } from '../../api/json.js';
import { compareNames, compareText, keyOf, labelsOf, nameFromKey } from '../../api/object.js';
import { rootNameOf } from '../../api/policy.js';
import { isUnavailable } from '../../api/replica-outcome.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { CachedPolicy, CachedRoot } from '../../hub/cached-policy.js';
import { rolloutFor } from '../../inspect/source/indexes.js';
import { WindowSet } from '../../placement/windows/window-set.js';
import type { Gates } from '../../replicated-policy/decide/hold.js';
import type { HoldView } from '../../replicated-policy/held-replicas.js';
import type { Change } from '../../runtime/cache/store.js';
import type { Clock } from '../../runtime/clock.js';
import { Component } from '../../runtime/component.js';
import { DutyCycle } from '../../runtime/duty-cycle.js';
import { intentOf, type Intent } from './intent.js';
import { earlierRows, type Matrix } from './matrix.js';
import { drawRow, type Column } from './row.js';
import type { MatrixSource } from './source.js';
import type { ClusterRow, PolicyRow } from './wire.js';

/** However many ask, the matrix is brought up to date no more often than this. */
export const REFRESH_MS = 250;
/** While every row changes at once, refreshing still takes under a tenth of the operator's time. */
const REFRESH_LIMITS = { restPerCost: 10, minRestMs: REFRESH_MS };
/** A refresh that has taken this long leaves the rows that it has not reached to the next one. */
const REFRESH_BUDGET_MS = 60;

/** A row, and the gates and ownership that it was drawn with. */
interface Drawn extends Gates {
  readonly row: PolicyRow;
  readonly isOwned: boolean;
}

interface Clusters {
  readonly rows: readonly ClusterRow[];
  readonly columns: ReadonlyMap<string, Column>;
}

function clustersOf(cached: Iterable<CachedObject>): Clusters {
  const columns = [...cached]
    .sort((left, right) => compareText(left.name, right.name))
    .map(({ name, object }, index) => ({
      name,
      labels: labelsOf(object),
      index,
      object,
      isUnavailable: isUnavailable(object),
    }));
  return {
    rows: columns.map(({ name, labels }) => ({ name, labels })),
    columns: new Map(columns.map((column) => [column.name, column])),
  };
}

/** The matrix that all viewers share. A change only marks its row; the work waits until someone asks. */
export class LiveMatrix extends Component {
  readonly #source: MatrixSource;
  readonly #clock: Clock;
  /** Every policy without the replica label, with its row unless that is out of date. The last drawn is last. */
  readonly #rows = new Map<string, Drawn | undefined>();
  /** Of the roots whose rows have needed one. It outlasts the reports that redraw a row. */
  readonly #intents = new Map<string, Intent>();
  readonly #refreshes = new DutyCycle(REFRESH_LIMITS);
  #clusters: Clusters | undefined;
  #matrix: Matrix = { clusters: [], policies: [] };
  #stale = true;
  #windows: WindowSet;
  #holds: HoldView | undefined;
  /** When a row next changes with no event, as a window opens or an override expires. */
  #validUntil = Infinity;

  constructor(source: MatrixSource, clock: Clock) {
    super();
    this.#source = source;
    this.#clock = clock;
    this.#windows = new WindowSet(source.windows.store.values());
    this.listen(source.windows.store, ({ before, after }) => {
      if (before?.uid === after?.uid && before?.generation === after?.generation) return;
      this.#windows = new WindowSet(source.windows.store.values());
      this.#clusters = undefined;
      this.#redrawAll();
    });
    this.listen(source.policies.store, (change) => this.#onPolicy(change), { replay: true });
    this.listen(source.clusters.store, (change) => this.#onCluster(change));
    this.listen(source.rollouts.store, () => (this.#stale = true));
    this.listen(source.namespaces.store, () => (this.#stale = true));
    this.listen(source.overrides.store, ({ before, after }) => {
      for (const override of [before, after]) if (override) this.#forgetIntent(override.rootKey);
    });
    this.listen(source.sets.store, ({ before, after }) => {
      this.#stale = true;
      const isStatusOnly = isDeepStrictEqual(
        [before?.members, before?.exclusions],
        [after?.members, after?.exclusions],
      );
      // A policy can depend on a set of any namespace.
      if (!isStatusOnly) this.#forgetIntents();
    });
    this.listen(source.placements.store, ({ before, after, latest }) => {
      if (!before || !after) this.#forgetIntents(latest.namespace);
    });
    this.listen(source.bindings.store, ({ latest }) => this.#forgetIntents(latest.namespace));
    this.listen(source.decisions.store, ({ latest }) => this.#forgetIntents(latest.namespace));
    this.listen(source.rules.store, ({ latest }) => this.#forgetIntents(latest.namespace));
  }

  /** The same object for as long as nothing has changed. */
  current(): Matrix {
    const [started, now] = [this.#clock.monotonic(), this.#clock.now()];
    if (now >= this.#validUntil) this.#redrawAll();
    if (!this.#stale || this.#refreshes.waitMs(started) > 0) return this.#matrix;
    const clusters = (this.#clusters ??= clustersOf(this.#source.clusters.store.values()));
    const roots = [...this.#rows.keys()].flatMap((key) => this.#source.root(key) ?? []);
    const rollouts = [...this.#source.rollouts.store.values()];
    const earlier = earlierRows(this.#matrix, clusters.rows);
    const rows = new Map<CachedRoot, PolicyRow>();
    this.#stale = false;
    for (const root of roots) {
      const rollout = rolloutFor(rollouts, this.#source.sets.store.by('member', keyOf(root)), root);
      const gates = { rollout, requirement: this.#source.requirementOf(root) };
      const valid = this.#validRow(root, gates);
      const isLate = !valid && this.#clock.monotonic() - started > REFRESH_BUDGET_MS;
      const postponed = isLate ? earlier(keyOf(root)) : undefined;
      if (postponed) this.#stale = true;
      rows.set(root, valid ?? postponed ?? this.#draw(root, gates, clusters, now));
    }
    const policies = roots.sort(compareNames).flatMap((root) => rows.get(root) ?? []);
    this.#refreshes.noteRun(started, this.#clock.monotonic());
    return (this.#matrix = { clusters: clusters.rows, policies });
  }

  /** Those that hold root policies, in order. */
  namespaces(): string[] {
    return [...new Set(this.current().policies.map(({ key }) => nameFromKey(key).namespace))];
  }

  #validRow(root: CachedRoot, { rollout, requirement }: Gates): PolicyRow | undefined {
    const drawn = this.#rows.get(keyOf(root));
    const isValid =
      drawn?.isOwned === this.#source.owns(root) &&
      drawn.rollout === rollout &&
      drawn.requirement?.state === requirement?.state;
    return isValid ? drawn.row : undefined;
  }

  #draw(root: CachedRoot, gates: Gates, { columns }: Clusters, now: number): PolicyRow {
    const [source, key] = [this.#source, keyOf(root)];
    let known = this.#intents.get(key);
    if (known && now >= known.validUntil) known = undefined;
    const intent = (): Intent => (known ??= intentOf(source, root, (name) => columns.get(name)?.labels, now));
    const { row, validUntil } = drawRow({
      source,
      root,
      gates,
      columns,
      windows: this.#windows,
      holds: this.#holds,
      intent,
      now,
    });
    if (known) this.#intents.set(key, known);
    else this.#intents.delete(key);
    this.#validUntil = Math.min(this.#validUntil, validUntil, known?.validUntil ?? Infinity);
    this.#rows.delete(key);
    this.#rows.set(key, { ...gates, row, isOwned: source.owns(root) });
    return row;
  }

  #onPolicy({ key, before, after, latest }: Change<CachedPolicy>): void {
    this.#stale = true;
    if (after?.kind === 'root') this.#rows.set(key, undefined);
    else this.#rows.delete(key);
    const isStatusOnly =
      before?.kind === 'root' &&
      after?.kind === 'root' &&
      before.spec === after.spec &&
      jsonEqual(before.annotations, after.annotations);
    if (!isStatusOnly) this.#intents.delete(key);
    const root = rootNameOf(latest.name);
    if (root) this.#redraw(keyOf(root));
  }

  /** From now on, the leader's decisions overrule what is inferred from the caches. */
  follow(holds: HoldView): void {
    this.#holds = holds;
    this.#redrawAll();
    this.listen(holds, (replicaKey) => {
      const root = rootNameOf(nameFromKey(replicaKey).name);
      if (root) this.#redraw(keyOf(root));
    });
  }

  #onCluster({ before, after }: Change<CachedObject>): void {
    const isRelabelled = !jsonEqual(labelsOf(before?.object), labelsOf(after?.object));
    if (!before || !after || isRelabelled) this.#forgetIntents();
    const changesCells =
      !before ||
      !after ||
      isUnavailable(before.object) !== isUnavailable(after.object) ||
      this.#windows.timetableOf(before.object) !== this.#windows.timetableOf(after.object);
    if (changesCells) this.#redrawAll();
    if (!changesCells && !isRelabelled) return;
    this.#stale = true;
    this.#clusters = undefined;
  }

  #redraw(key: string): void {
    if (!this.#rows.has(key)) return;
    this.#stale = true;
    this.#rows.set(key, undefined);
  }

  #redrawAll(): void {
    this.#stale = true;
    this.#validUntil = Infinity;
    for (const key of this.#rows.keys()) this.#rows.set(key, undefined);
  }

  #forgetIntent(key: string): void {
    this.#intents.delete(key);
    this.#redraw(key);
  }

  /** Those of one namespace's roots, or of all. */
  #forgetIntents(namespace?: string): void {
    for (const key of this.#intents.keys())
      if (namespace === undefined || nameFromKey(key).namespace === namespace) this.#forgetIntent(key);
  }
}
