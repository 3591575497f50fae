import { clamp, move, type Extent, type Position } from './cursor.js';
import { el, fill, oncePerFrame, setAttributes } from './dom.js';
import type { PageFleet } from './filter.js';
import { MatrixHeader } from './matrix-header.js';
import { cellId, MatrixRow } from './matrix-parts.js';
import { fontOf, NameFitter, widthOf, type Room } from './name-fitter.js';
import { lookOfRollout } from './rollout.js';
import type { Table } from './table.js';
import type { Navigate } from './tabs.js';
import type { CellName, View } from './view.js';

const ROW_HEIGHT = 28;
const SPARE_ROWS = 6;
/** Columns this wide have level headings, and a label in each cell. */
const ROOMY_WIDTH = 132;
/** Wide enough for a state's glyph and two marks. */
const DENSE_WIDTH = 36;
/** The length of a slanted heading, and of one that has to hold a rollout's badge too. */
const HEADING = { plain: 150, badged: 216 };
/** How far the last slanted heading reaches beyond its column, for each pixel of its length. */
const OVERHANG = 0.6;
/** The clusters' column grows with their names, up to a share of the grid. `beside` is its padding and its count. */
const NAMES = { least: 210, leastIfNarrow: 170, narrowBelow: 780, mostShare: 0.26, beside: 56 };

/**
 * An ARIA grid that holds only the rows in view, and the cursor's. The focus stays on the grid itself, and
 * `aria-activedescendant` names the cell, so no update or scroll can take the focus away.
 */
export class Matrix {
  readonly #grid: HTMLElement;
  readonly #header: MatrixHeader;
  readonly #body = el('div', { role: 'rowgroup', class: 'rows' });
  readonly #rows = new Map<number, MatrixRow>();
  readonly #navigate: Navigate;
  #clusters: PageFleet['clusters'] = [];
  #names = new NameFitter([]);
  #nameRoom: Room = { font: '', width: 0 };
  #table: Table = { rows: [], columns: [] };
  #view: View | undefined;
  #cursor: Position = { row: 0, column: 0 };
  #columnWidth = 0;

  constructor(grid: HTMLElement, navigate: Navigate) {
    this.#header = new MatrixHeader(navigate);
    this.#grid = fill(grid, this.#header.node, this.#body);
    this.#navigate = navigate;
    grid.style.setProperty('--row', `${ROW_HEIGHT}px`);
    const paint = oncePerFrame(() => this.#paint());
    grid.addEventListener('scroll', paint, { passive: true });
    grid.addEventListener('keydown', (event) => this.#press(event));
    grid.addEventListener('focus', () => {
      // Not for a click, which would then land on another cell.
      if (grid.matches(':focus-visible')) this.#reveal();
    });
    grid.addEventListener('click', (event) => this.#click(event));
    new ResizeObserver(
      oncePerFrame(() => {
        this.#fit();
        if (this.#view?.cell) this.#reveal();
        this.#paint();
      }),
    ).observe(grid);
  }

  /** A cursor in use stays with its cluster and policy, unless the view moves it. */
  show(fleet: PageFleet, table: Table, view: View, rearranged: boolean): void {
    if (fleet.clusters !== this.#clusters)
      this.#names = new NameFitter(fleet.clusters.map(({ name }) => name));
    this.#clusters = fleet.clusters;
    const chosen = JSON.stringify(view.cell) === JSON.stringify(this.#view?.cell) ? undefined : view.cell;
    const follows = !rearranged && (document.activeElement === this.#grid || view.cell !== undefined);
    const wanted = chosen ?? (follows ? this.#cursorName() : undefined);
    const row = table.rows.findIndex(({ name }) => name === wanted?.cluster);
    const column = table.columns.findIndex(({ key }) => key === wanted?.policy);
    const fallback = rearranged ? { row: 0, column: 0 } : this.#cursor;
    if (table.columns.length !== this.#table.columns.length) {
      this.#rows.clear();
      fill(this.#body);
    }
    this.#table = table;
    this.#view = view;
    const position = { row: row < 0 ? fallback.row : row, column: column < 0 ? fallback.column : column };
    this.#cursor = clamp(position, this.#extent());
    setAttributes(this.#grid, {
      'aria-rowcount': table.rows.length + 1,
      'aria-colcount': table.columns.length + 1,
    });
    this.#body.style.height = `${table.rows.length * ROW_HEIGHT}px`;
    this.#header.paint(table.columns, view, fleet);
    this.#fit();
    if (chosen || rearranged) this.#reveal();
    this.#paint();
  }

  #cursorName(): CellName | undefined {
    const [row, column] = [this.#table.rows[this.#cursor.row], this.#table.columns[this.#cursor.column]];
    return row && column && { cluster: row.name, policy: column.key };
  }

  #extent(): Extent {
    const page = Math.max(
      1,
      Math.floor((this.#grid.clientHeight - this.#header.node.offsetHeight) / ROW_HEIGHT),
    );
    return { rows: this.#table.rows.length, columns: this.#table.columns.length, page };
  }

  /** The width that is left for cells, beside the clusters' names. */
  #room(): number {
    return this.#grid.clientWidth - this.#header.corner.clientWidth - 1;
  }

  #fitNames(): void {
    const [font, whole] = [fontOf(this.#grid), this.#grid.clientWidth];
    const least = whole < NAMES.narrowBelow ? NAMES.leastIfNarrow : NAMES.least;
    // The longest name need not be the widest, so it gets a little to spare.
    const wanted = widthOf(`${this.#names.longest}00`, font) + NAMES.beside;
    const width = Math.round(Math.max(least, Math.min(wanted, whole * NAMES.mostShare)));
    this.#grid.style.setProperty('--names', `${width}px`);
    this.#nameRoom = { font, width: width - NAMES.beside };
  }

  #fit(): void {
    // Nothing in a hidden grid can be measured. It is fitted when it is shown, since that changes its size.
    if (this.#grid.clientWidth === 0) return;
    this.#fitNames();
    const [room, columns] = [this.#room(), Math.max(1, this.#table.columns.length)];
    const roomy = room / columns >= ROOMY_WIDTH;
    const hasBadge = this.#table.columns.some(({ rollout }) => lookOfRollout(rollout));
    const heading = hasBadge ? HEADING.badged : HEADING.plain;
    const overhang = roomy ? 0 : Math.round(heading * OVERHANG);
    this.#columnWidth = Math.floor(
      roomy ? Math.min(room / columns, 220) : Math.max((room - overhang) / columns, DENSE_WIDTH),
    );
    this.#grid.classList.toggle('roomy', roomy);
    this.#grid.style.setProperty('--heading', `${heading}px`);
    this.#grid.style.setProperty('--column', `${this.#columnWidth}px`);
    this.#grid.style.setProperty('--cells', `${this.#columnWidth * columns + overhang}px`);
    this.#header.fitNames(roomy ? `level ${this.#columnWidth}` : `slanted ${heading}`);
  }

  #reveal(): void {
    const grid = this.#grid;
    const nearest = (now: number, start: number, size: number, room: number): number =>
      Math.min(start, Math.max(now, start + size - room));
    const { row, column } = this.#cursor;
    const height = grid.clientHeight - this.#header.node.offsetHeight;
    grid.scrollTop = nearest(grid.scrollTop, row * ROW_HEIGHT, ROW_HEIGHT, height);
    grid.scrollLeft = nearest(grid.scrollLeft, column * this.#columnWidth, this.#columnWidth, this.#room());
  }

  #paint(): void {
    if (this.#view === undefined) return;
    const { rows, columns } = this.#table;
    const first = Math.floor(this.#grid.scrollTop / ROW_HEIGHT) - SPARE_ROWS;
    const inView = Array.from(
      { length: this.#extent().page + 2 * SPARE_ROWS },
      (_, offset) => first + offset,
    );
    const places = [...new Set([...inView, this.#cursor.row])]
      .filter((place) => place in rows)
      .sort((a, b) => a - b);
    for (const [place, { node }] of this.#rows) {
      if (places.includes(place)) continue;
      node.remove();
      this.#rows.delete(place);
    }
    for (const [order, place] of places.entries()) {
      const shown = this.#rows.get(place) ?? new MatrixRow(place, columns.length);
      const row = rows[place];
      const cursor = place === this.#cursor.row ? this.#cursor.column : undefined;
      if (row) shown.paint(row, this.#names.fit(row.name, this.#nameRoom), columns, this.#view, cursor);
      if (!this.#rows.has(place)) this.#body.insertBefore(shown.node, this.#body.children.item(order));
      this.#rows.set(place, shown);
    }
    setAttributes(this.#grid, { 'aria-activedescendant': cellId(this.#cursor.row, this.#cursor.column) });
  }

  #choose(position: Position): void {
    this.#cursor = position;
    const cell = this.#cursorName();
    if (cell) this.#navigate({ cell });
  }

  #click({ target }: MouseEvent): void {
    const [, row, column] = /^cell-(\d+)-(\d+)$/.exec(target instanceof Element ? target.id : '') ?? [];
    if (row && column) this.#choose({ row: Number(row), column: Number(column) });
  }

  #press(event: KeyboardEvent): void {
    // Alt with an arrow is the browser's back and forward, and a link in a heading has its own keys.
    if (event.altKey || event.target !== this.#grid) return;
    const target = move(this.#cursor, event.key, event.ctrlKey || event.metaKey, this.#extent());
    if (target) this.#cursor = target;
    else if (event.key === 'Enter' || event.key === ' ') this.#choose(this.#cursor);
    else return;
    event.preventDefault();
    this.#reveal();
    this.#paint();
  }
}
