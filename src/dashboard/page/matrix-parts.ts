import { el, fill, setAttributes, setText } from './dom.js';
import { wantsState } from './filter.js';
import { count } from './format.js';
import { lookOfRollout } from './rollout.js';
import { LETTERS, stateOf } from './states.js';
import type { Column, Row } from './table.js';
import { amount, describe, failing, type Tally } from './tally.js';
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

function badgesOf({ disabled, remediationAction }: Column): string[] {
  if (disabled) return ['disabled'];
  return remediationAction.toLowerCase() === 'enforce' ? ['enforce'] : [];
}

function columnHeader(column: Column, position: number, all: readonly Column[]): HTMLElement {
  const [namespace = '', name = ''] = column.key.split('/');
  const ambiguous = all.some((other) => other !== column && other.key.endsWith(`/${name}`));
  const badges = badgesOf(column);
  const failures = failing(column.tally);
  const rollout = lookOfRollout(column.rollout);
  const label = `${[column.key, ...badges, ...(rollout ? [rollout.label] : [])].join(', ')}. ${describe(column.tally)}`;
  return el(
    'div',
    {
      role: 'columnheader',
      class: 'policy',
      'aria-colindex': position + 2,
      'aria-label': label,
      title: label,
    },
    el(
      'span',
      { class: 'heading' },
      rollout &&
        el(
          'span',
          { class: 'rollout', 'data-tone': rollout.tone, 'data-glyph': rollout.glyph },
          el('span', {}, rollout.label),
        ),
      el('span', { class: ambiguous ? 'namespace needed' : 'namespace' }, `${namespace}/`),
      el('span', { class: 'name' }, name),
      ...badges.map((text) => el('span', { class: 'tag' }, text)),
    ),
    el(
      'span',
      { class: failures > 0 ? 'total failing' : 'total' },
      failures > 999 ? `${Math.floor(failures / 1000)}k` : String(failures),
    ),
    bar(column.tally),
  );
}

export function paintHeader(node: HTMLElement, columns: readonly Column[]): void {
  const corner = el(
    'div',
    { role: 'columnheader', class: 'corner', 'aria-colindex': 1 },
    el('span', {}, 'Cluster'),
    el('span', {}, 'Failing'),
  );
  fill(node, corner, ...columns.map(columnHeader));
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

  paint(row: Row, columns: readonly Column[], view: View, cursor: number | undefined): void {
    const failures = failing(row.tally);
    const labels = Object.entries(row.labels).map(([key, value]) => `${key}=${value}`);
    const open = view.cell?.cluster === row.name ? view.cell.policy : undefined;
    setText(this.#name, row.name);
    setText(this.#total, count(failures));
    setAttributes(this.#total, { class: failures > 0 ? 'total failing' : 'total' });
    setAttributes(this.#header, {
      title: [row.name, ...labels].join('\n'),
      'aria-label': `${row.name}, ${failures} failing`,
    });
    this.node.classList.toggle('open', open !== undefined);
    columns.forEach(({ key, cells }, position) => {
      const cell = this.#cells[position];
      if (cell === undefined) return;
      const letter = cells[row.index] ?? '.';
      const { glyph, label, tone } = stateOf(letter);
      const name = `${label}: ${key} on ${row.name}`;
      setAttributes(cell, {
        'data-glyph': glyph,
        'data-label': label,
        'data-tone': tone,
        'aria-label': name,
        'aria-selected': String(open === key),
        title: name,
      });
      cell.classList.toggle('cursor', position === cursor);
      cell.classList.toggle('aside', !wantsState(view, letter));
    });
  }
}
