// How marks are written in messages and addresses. The server imports this too, so it must not touch the DOM.
import type { Mark } from '../fleet/wire.js';

/** In the order of the filter's buttons and of the CSV's columns. */
export const MARKS: readonly Mark[] = ['held', 'rolled-back', 'exempt', 'unreachable'];

/** A cell's marks are the sum of their bits. */
export const MARK_BITS: Readonly<Record<Mark, number>> = {
  held: 1,
  'rolled-back': 2,
  exempt: 4,
  unreachable: 8,
};
const DIGITS = '0123456789abcdef';

export function hasMark(bits: number, mark: Mark): boolean {
  return (bits & MARK_BITS[mark]) !== 0;
}

export function marksIn(bits: number): Mark[] {
  return MARKS.filter((mark) => hasMark(bits, mark));
}

/** One cell of a `PolicyRow`'s `marks`. */
export function bitsAt(marks: string | undefined, cluster: number): number {
  return marks === undefined ? 0 : DIGITS.indexOf(marks[cluster] ?? '0');
}

/** A `PolicyRow`'s `marks`, from the bits of each of its cells. */
export function marksText(cells: Uint8Array): string | undefined {
  if (cells.every((bits) => bits === 0)) return undefined;
  return new TextDecoder().decode(cells.map((bits) => DIGITS.charCodeAt(bits)));
}

/** What a query gives for `mark`, whether or not there are such marks. */
export function markNamesIn(query: URLSearchParams): string[] {
  return query.getAll('mark').flatMap((value) => value.match(/[^,\s]+/g) ?? []);
}
