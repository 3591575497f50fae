import { applyFilter, cellTest, type MatrixFilter, type MatrixSelection, type PageFleet } from './filter.js';
import { count } from './format.js';
import { bitsAt, hasMark, MARKS } from './marks.js';
import { LETTERS, stateOf } from './states.js';

/** How many cells have each state, in the order of `LETTERS`. */
export type Tally = readonly number[];

export interface Tallies {
  readonly all: Tally;
  /** In the order of the selection. */
  readonly clusters: readonly Tally[];
  readonly policies: readonly Tally[];
}

export function tally(fleet: PageFleet, selection: MatrixSelection): Tallies {
  const zeros = (): number[] => LETTERS.map(() => 0);
  const clusters = selection.clusters.map(zeros);
  const letters = LETTERS.join('');
  const policies = selection.policies.map((policy) => {
    const cells = fleet.policies[policy]?.cells ?? '';
    const column = zeros();
    selection.clusters.forEach((cluster, position) => {
      const slot = letters.indexOf(cells[cluster] ?? '.');
      const row = clusters[position];
      if (row === undefined || slot < 0) return;
      row[slot] = (row[slot] ?? 0) + 1;
      column[slot] = (column[slot] ?? 0) + 1;
    });
    return column;
  });
  const all = LETTERS.map((_, slot) => policies.reduce((sum, column) => sum + (column[slot] ?? 0), 0));
  return { all, clusters, policies };
}

/** What each of the filter's buttons would find. */
export interface Totals {
  readonly states: Tally;
  /** In the order of `MARKS`. */
  readonly marks: readonly number[];
}

/** A state's count ignores the choice of states, and a mark's ignores the choice of marks. */
export function totalsOf(fleet: PageFleet, filter: MatrixFilter): Totals {
  const selection = applyFilter(fleet, { ...filter, state: '', mark: '' });
  const [hasWantedMark, hasWantedState] = [
    cellTest({ ...filter, state: '' }),
    cellTest({ ...filter, mark: '' }),
  ];
  const [states, marks] = [LETTERS.map(() => 0), MARKS.map(() => 0)];
  const letters = LETTERS.join('');
  for (const policy of selection.policies.flatMap((index) => fleet.policies[index] ?? [])) {
    for (const cluster of selection.clusters) {
      const [letter, bits] = [policy.cells[cluster] ?? '.', bitsAt(policy.marks, cluster)];
      const slot = letters.indexOf(letter);
      if (slot >= 0 && hasWantedMark(letter, bits)) states[slot] = (states[slot] ?? 0) + 1;
      if (bits === 0 || !hasWantedState(letter, bits)) continue;
      MARKS.forEach((mark, place) => (marks[place] = (marks[place] ?? 0) + Number(hasMark(bits, mark))));
    }
  }
  return { states, marks };
}

export function amount(counts: Tally, letter: string): number {
  return counts[LETTERS.indexOf(letter)] ?? 0;
}

export function placed(counts: Tally): number {
  return counts.reduce((sum, value) => sum + value, 0) - amount(counts, '.');
}

export function failing(counts: Tally): number {
  return counts.reduce((sum, value, slot) => (stateOf(LETTERS[slot]).failing ? sum + value : sum), 0);
}

/** Most failures first, and then most of each state in turn. Being compliant more often is no worse. */
export function worstFirst(a: Tally, b: Tally): number {
  const slot = a.findIndex((value, index) => value !== b[index]);
  if (slot < 0 || slot >= LETTERS.indexOf('c')) return 0;
  return failing(b) - failing(a) || (b[slot] ?? 0) - (a[slot] ?? 0);
}

export function describe(counts: Tally): string {
  return LETTERS.filter((letter) => amount(counts, letter) > 0)
    .map((letter) => `${stateOf(letter).label}: ${count(amount(counts, letter))}`)
    .join(', ');
}
