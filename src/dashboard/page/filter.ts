// The server imports this too, so that an export holds what the page shows. It must not touch the DOM.
import type { ClusterRow, Mark, PolicyRow } from '../fleet/wire.js';
import { bitsAt, MARK_BITS, markNamesIn, MARKS } from './marks.js';
import { readSelector } from './selector.js';

export interface PageFleet {
  readonly clusters: readonly ClusterRow[];
  readonly policies: readonly PolicyRow[];
}

/** An empty field lets everything through. */
export interface MatrixFilter {
  /** Part of a cluster's name, in any case. */
  readonly q: string;
  /** Part of a policy's `namespace/name`, in any case. */
  readonly policy: string;
  /** `CellState` letters. A cluster stays if it has one of them under a policy that stays. */
  readonly state: string;
  /** Marks, separated by commas. That same cell must have one of them too. */
  readonly mark: string;
  /** A selector of the clusters' labels, as `kubectl get -l` takes it. */
  readonly label: string;
}

/** Indexes into a fleet, in its order. */
export interface MatrixSelection {
  readonly clusters: readonly number[];
  readonly policies: readonly number[];
}

export function parseFilter(query: URLSearchParams): MatrixFilter {
  return {
    q: query.get('q') ?? '',
    policy: query.get('policy') ?? '',
    state: [
      ...new Set(
        query
          .getAll('state')
          .join('')
          .match(/[a-z.]/g),
      ),
    ].join(''),
    mark: MARKS.filter((mark) => markNamesIn(query).includes(mark)).join(','),
    label: query.getAll('label').join(','),
  };
}

export function contains(text: string, part: string): boolean {
  return text.toLowerCase().includes(part.trim().toLowerCase());
}

export function asksForMark(filter: Pick<MatrixFilter, 'mark'>, mark: Mark): boolean {
  return filter.mark.split(',').includes(mark);
}

/** Tells whether a cell has one of the states, and one of the marks, that the filter asks for. */
export function cellTest(
  filter: Pick<MatrixFilter, 'state' | 'mark'>,
): (state: string, bits: number) => boolean {
  const wanted = MARKS.reduce((sum, mark) => (asksForMark(filter, mark) ? sum | MARK_BITS[mark] : sum), 0);
  return (state, bits) =>
    (filter.state === '' || filter.state.includes(state)) && (wanted === 0 || (bits & wanted) !== 0);
}

export function applyFilter(fleet: PageFleet, filter: MatrixFilter): MatrixSelection {
  const policies = fleet.policies.flatMap(({ key }, index) => (contains(key, filter.policy) ? [index] : []));
  const columns = policies.flatMap((index) => fleet.policies[index] ?? []);
  const [selector, isWanted] = [readSelector(filter.label), cellTest(filter)];
  const takesAnyCell = filter.state === '' && filter.mark === '';
  const clusters = fleet.clusters.flatMap(({ name, labels }, index) =>
    contains(name, filter.q) &&
    selector.matches(labels) &&
    (takesAnyCell || columns.some(({ cells, marks }) => isWanted(cells[index] ?? '.', bitsAt(marks, index))))
      ? [index]
      : [],
  );
  return { clusters, policies };
}
