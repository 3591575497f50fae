import { setImmediate as nextTurn } from 'node:timers/promises';
import { nameFromKey } from '../../api/object.js';
import { csvLines } from '../../history/query/csv.js';
import { applyFilter, cellTest, parseFilter, type MatrixFilter } from '../page/filter.js';
import { bitsAt, hasMark, MARKS, markNamesIn } from '../page/marks.js';
import { readSelector } from '../page/selector.js';
import { Refused } from '../refusals.js';
import { stateAt, type Matrix } from './matrix.js';
import type { CellState } from './wire.js';

const WORDS: Readonly<Record<CellState, string>> = {
  c: 'Compliant',
  n: 'NonCompliant',
  p: 'Pending',
  w: 'Awaiting',
  e: 'DeliveryFailure',
  // A cell that is not placed has a line only if it is exempt.
  '.': 'Exempt',
};
const HEADER = [
  'policy_namespace',
  'policy',
  'cluster',
  'state',
  ...MARKS.map((mark) => mark.replace('-', '_')),
];

/** Throws `Refused` for a filter that cannot be read, so that no export silently has all cells or none. */
export function exportFilterOf(query: URLSearchParams): MatrixFilter {
  const filter = parseFilter(query);
  const { problem } = readSelector(filter.label);
  if (problem !== undefined) throw new Refused(400, problem);
  const unknown = markNamesIn(query).find((name) => !MARKS.some((mark) => mark === name));
  if (unknown !== undefined)
    throw new Refused(400, `There is no mark "${unknown}". The marks are ${MARKS.join(', ')}.`);
  return filter;
}

/** A line for each placed or exempt cell that passes the page's filters. Other work goes on between policies. */
export async function* exportCsv(matrix: Matrix, filter: MatrixFilter): AsyncIterable<string> {
  const [selection, isWanted] = [applyFilter(matrix, filter), cellTest(filter)];
  yield csvLines([HEADER]);
  for (const { key, cells, marks } of selection.policies.flatMap((row) => matrix.policies[row] ?? [])) {
    const { namespace, name } = nameFromKey(key);
    yield csvLines(
      selection.clusters.flatMap((column) => {
        const [state, bits] = [stateAt(cells, column), bitsAt(marks, column)];
        if (!isWanted(state, bits) || (state === '.' && !hasMark(bits, 'exempt'))) return [];
        const flags = MARKS.map((mark) => String(hasMark(bits, mark)));
        return [[namespace, name, matrix.clusters[column]?.name, WORDS[state], ...flags]];
      }),
    );
    await nextTurn();
  }
}
