import { setImmediate as nextTurn } from 'node:timers/promises';
import { nameFromKey } from '../../api/object.js';
import { csvLines } from '../../history/query/csv.js';
import { stateAt, type Matrix } from './matrix.js';
import { applyFilter, parseFilter, wantsState } from '../page/filter.js';
import type { CellState } from './wire.js';

const WORDS: Readonly<Record<Exclude<CellState, '.'>, string>> = {
  c: 'Compliant',
  n: 'NonCompliant',
  p: 'Pending',
  w: 'Awaiting',
  e: 'DeliveryFailure',
};

/** A line for each placed cell that passes the page's filters. Other work goes on between policies. */
export async function* exportCsv(matrix: Matrix, query: URLSearchParams): AsyncIterable<string> {
  const filter = parseFilter(query);
  const selection = applyFilter(matrix, filter);
  yield csvLines([['policy_namespace', 'policy', 'cluster', 'state']]);
  for (const { key, cells } of selection.policies.flatMap((row) => matrix.policies[row] ?? [])) {
    const { namespace, name } = nameFromKey(key);
    yield csvLines(
      selection.clusters.flatMap((column) => {
        const state = stateAt(cells, column);
        const isWanted = state !== '.' && wantsState(filter, state);
        return isWanted ? [[namespace, name, matrix.clusters[column]?.name, WORDS[state]]] : [];
      }),
    );
    await nextTurn();
  }
}
