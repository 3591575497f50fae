import type { LiveMessage } from '../fleet/wire.js';
import { Chart } from './chart.js';
import { Controls } from './controls.js';
import { ControlsTab } from './controls-tab/tab.js';
import { byId, el, fill, oncePerFrame, setText } from './dom.js';
import { showFigures } from './figures.js';
import { applyFilter, type PageFleet } from './filter.js';
import { count, counted } from './format.js';
import { LiveFleet } from './live-fleet.js';
import { Matrix } from './matrix.js';
import { Panel } from './panel.js';
import { RolloutsTab } from './rollouts/tab.js';
import { readSelector } from './selector.js';
import { tableOf, type Table } from './table.js';
import { Tabs, type Navigate } from './tabs.js';
import { amount, placed, tally, totalsOf } from './tally.js';
import { filterQuery, NO_FILTER, type View } from './view.js';

function emptiness(
  fleet: PageFleet,
  table: Table,
  view: View,
): readonly [title: string, advice: string] | undefined {
  if (fleet.policies.length === 0)
    return ['No policies to show', 'The hub has none, or your account may not read them.'];
  if (fleet.clusters.length === 0)
    return ['No clusters to show', 'The hub has none, or your account may not read them.'];
  if (readSelector(view.label).problem !== undefined)
    return [
      'The label filter cannot be read',
      'Write it as for kubectl: env=prod, env in (dev, test) or !canary.',
    ];
  if (table.rows.length === 0 || table.columns.length === 0)
    return ['Nothing matches', 'Change or clear the filters.'];
  return undefined;
}

function share(shown: number, all: number, one: string, many?: string): string {
  return `${shown === all ? '' : `${count(shown)} of `}${counted(all, one, many)}`;
}

/** All that a signed-in viewer sees. It draws at most once a frame, however many messages arrive. */
export class Board {
  readonly #fleet = new LiveFleet();
  readonly #redraw = oncePerFrame(() => this.#draw());
  readonly #controls = new Controls(this.#redraw);
  readonly #navigate: Navigate = (change, typingIn) => this.#controls.change(change, typingIn);
  readonly #grid = byId('matrix');
  readonly #matrix = new Matrix(this.#grid, this.#navigate);
  readonly #chart = new Chart();
  readonly #panel = new Panel();
  readonly #tabs = new Tabs(this.#navigate, {
    rollouts: new RolloutsTab(this.#navigate),
    controls: new ControlsTab(this.#navigate),
  });
  #table: Table | undefined;
  #arrangement: string | undefined;

  constructor() {
    this.#grid.addEventListener('blur', this.#redraw);
  }

  accept(message: LiveMessage): void {
    this.#fleet.accept(message);
    this.#redraw();
  }

  #draw(): void {
    const fleet = this.#fleet.read();
    if (fleet === undefined) return;
    const { view } = this.#controls;
    this.#tabs.show(view, fleet);
    this.#panel.show(view.cell, fleet);
    if (view.tab !== 'fleet') return;
    const everything = tally(fleet, applyFilter(fleet, NO_FILTER));
    const [compliant, nonCompliant] = [amount(everything.all, 'c'), amount(everything.all, 'n')];
    showFigures(everything);
    this.#chart.show(view.hours, {
      compliant,
      nonCompliant,
      other: placed(everything.all) - compliant - nonCompliant,
    });
    this.#controls.showTotals(totalsOf(fleet, view));

    const arrangement = `${view.sort}${filterQuery(view)}`;
    const rearranged = arrangement !== this.#arrangement;
    // Rows do not trade places under someone who is working in them.
    const inUse = document.activeElement === this.#grid || view.cell !== undefined;
    const table = tableOf(
      fleet,
      view,
      view.sort === 'worst' && inUse && !rearranged ? this.#table?.rows : [],
    );
    [this.#table, this.#arrangement] = [table, arrangement];
    const empty = emptiness(fleet, table, view);
    this.#grid.hidden = empty !== undefined;
    byId('empty').hidden = empty === undefined;
    if (empty) fill(byId('empty'), el('h3', {}, empty[0]), el('p', {}, empty[1]));
    const clusters = share(table.rows.length, fleet.clusters.length, 'cluster');
    setText(
      byId('shown'),
      `${clusters} · ${share(table.columns.length, fleet.policies.length, 'policy', 'policies')}`,
    );
    this.#matrix.show(fleet, table, view, rearranged);
  }
}
