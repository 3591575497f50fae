import { clamp, move, type Extent, type Position } from './cursor.js';
import { el, fill, oncePerFrame, setAttributes } from './dom.js';
import { cellId, MatrixRow, paintHeader } from './matrix-parts.js';
import type { Table } from './table.js';
import type { CellName, View } from './view.js';

const ROW_HEIGHT = 28;
const SPARE_ROWS = 6;
/** Columns this wide have level headings, and a label in each cell. */
const ROOMY_WIDTH = 132;
/** For the last slanted heading. */
const OVERHANG = 84;

/**
 * An ARIA grid that holds only the rows in view, and the cursor's. The focus stays on the grid itself, and
 * `aria-activedescendant` names the cell, so no update or scroll can take the focus away.
 */
export class Matrix {
  readonly #grid: HTMLElement;
  readonly #header = el('div', { role: 'row', class: 'head', 'aria-rowindex': 1 });
  readonly #body = el('div', { role: 'rowgroup', class: 'rows' });
  readonly #rows = new Map<number, MatrixRow>();
  readonly #open: (cell: CellName) => void;
  #table: Table = { rows: [], columns: [] };
  #view: View | undefined;
  #cursor: Position = { row: 0, column: 0 };
  #columnWidth = 0;

  constructor(grid: HTMLElement, open: (cell: CellName) => void) {
    this.#grid = fill(grid, this.#header, this.#body);
    this.#open = open;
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
  show(table: Table, view: View, rearranged: boolean): void {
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
    paintHeader(this.#header, table.columns);
    this.#fit();
    if (chosen || rearranged) this.#reveal();
    this.#paint();
  }

  #cursorName(): CellName | undefined {
    const [row, column] = [this.#table.rows[this.#cursor.row], this.#table.columns[this.#cursor.column]];
    return row && column && { cluster: row.name, policy: column.key };
  }

  #extent(): Extent {
    const page = Math.max(1, Math.floor((this.#grid.clientHeight - this.#header.offsetHeight) / ROW_HEIGHT));
    return { rows: this.#table.rows.length, columns: this.#table.columns.length, page };
  }

  /** The width that is left for cells, beside the clusters' names. */
  #room(): number {
    return this.#grid.clientWidth - (this.#header.firstElementChild?.clientWidth ?? 0) - 1;
  }

  #fit(): void {
    const [room, columns] = [this.#room(), Math.max(1, this.#table.columns.length)];
    const roomy = room / columns >= ROOMY_WIDTH;
    this.#columnWidth = Math.floor(
      roomy ? Math.min(room / columns, 220) : Math.max((room - OVERHANG) / columns, 30),
    );
    this.#grid.classList.toggle('roomy', roomy);
    this.#grid.style.setProperty('--column', `${this.#columnWidth}px`);
    this.#grid.style.setProperty('--cells', `${this.#columnWidth * columns + (roomy ? 0 : OVERHANG)}px`);
  }

  #reveal(): void {
    const grid = this.#grid;
    const nearest = (now: number, start: number, size: number, room: number): number =>
      Math.min(start, Math.max(now, start + size - room));
    const { row, column } = this.#cursor;
    const height = grid.clientHeight - this.#header.offsetHeight;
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
      if (row)
        shown.paint(row, columns, this.#view, place === this.#cursor.row ? this.#cursor.column : undefined);
      if (!this.#rows.has(place)) this.#body.insertBefore(shown.node, this.#body.children.item(order));
      this.#rows.set(place, shown);
    }
    setAttributes(this.#grid, { 'aria-activedescendant': cellId(this.#cursor.row, this.#cursor.column) });
  }

  #choose(position: Position): void {
    this.#cursor = position;
    const cell = this.#cursorName();
    if (cell) this.#open(cell);
  }

  #click({ target }: MouseEvent): void {
    const [, row, column] = /^cell-(\d+)-(\d+)$/.exec(target instanceof Element ? target.id : '') ?? [];
    if (row && column) this.#choose({ row: Number(row), column: Number(column) });
  }

  #press(event: KeyboardEvent): void {
    // Alt with an arrow is the browser's back and forward.
    if (event.altKey) return;
    const target = move(this.#cursor, event.key, event.ctrlKey || event.metaKey, this.#extent());
    if (target) this.#cursor = target;
    else if (event.key === 'Enter' || event.key === ' ') this.#choose(this.#cursor);
    else return;
    event.preventDefault();
    this.#reveal();
    this.#paint();
  }
}
