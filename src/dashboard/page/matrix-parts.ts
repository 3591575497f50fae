import { el, setAttributes, setText } from './dom.js';
import { cellTest } from './filter.js';
import { count } from './format.js';
import { bitsAt, marksIn } from './marks.js';
import { LETTERS, lookOfCell, stateOf } from './states.js';
import type { Column, Row } from './table.js';
import { amount, failing, type Tally } from './tally.js';
import type { View } from './view.js';

/** The share of each state among the cells that are placed. */
export function bar(counts: Tally): HTMLElement {
  const parts = LETTERS.filter((letter) => letter !== '.' && amount(counts, letter) > 0).map((letter) => {
    const part = el('i', { 'data-tone': stateOf(letter).tone });
    part.style.flexGrow = String(amount(counts, letter));
    return part;
  });
  return el('span', { class: 'bar', 'aria-hidden': 'true' }, ...parts);
}

export const cellId = (row: number, column: number): string => `cell-${row}-${column}`;

/** One place in the order. It is repainted where it differs, so that a click or a tooltip outlasts an update. */
export class MatrixRow {
  readonly node: HTMLElement;
  readonly #name = el('span', { class: 'name' });
  readonly #total = el('span');
  readonly #header = el('div', { role: 'rowheader', 'aria-colindex': 1 }, this.#name, this.#total);
  readonly #cells: readonly HTMLElement[];

  constructor(place: number, columns: number) {
    this.#cells = Array.from({ length: columns }, (_, column) =>
      el('div', { role: 'gridcell', id: cellId(place, column), 'aria-colindex': column + 2 }),
    );
    this.node = el('div', { role: 'row', 'aria-rowindex': place + 2 }, this.#header, ...this.#cells);
    this.node.style.setProperty('--place', String(place));
  }

  /** `shortName` is as much of the cluster's name as there is room for. */
  paint(
    row: Row,
    shortName: string,
    columns: readonly Column[],
    view: View,
    cursor: number | undefined,
  ): void {
    const failures = failing(row.tally);
    const labels = Object.entries(row.labels).map(([key, value]) => `${key}=${value}`);
    const open = view.cell?.cluster === row.name ? view.cell.policy : undefined;
    setText(this.#name, shortName);
    setText(this.#total, count(failures));
    setAttributes(this.#total, { class: failures > 0 ? 'total failing' : 'total' });
    setAttributes(this.#header, {
      title: [row.name, ...labels].join('\n'),
      'aria-label': `${row.name}, ${failures} failing`,
    });
    this.node.classList.toggle('open', open !== undefined);
    const isWanted = cellTest(view);
    columns.forEach(({ key, cells, marks }, position) => {
      const cell = this.#cells[position];
      if (cell === undefined) return;
      const letter = cells[row.index] ?? '.';
      const bits = bitsAt(marks, row.index);
      const { glyph, label, tone } = lookOfCell(letter, marksIn(bits));
      const name = `${label}: ${key} on ${row.name}`;
      setAttributes(cell, {
        'data-glyph': glyph,
        'data-marks': marksIn(bits).join(' '),
        'data-label': label,
        'data-tone': tone,
        'aria-label': name,
        'aria-selected': String(open === key),
        title: name,
      });
      cell.classList.toggle('cursor', position === cursor);
      cell.classList.toggle('aside', !isWanted(letter, bits));
    });
  }
}
