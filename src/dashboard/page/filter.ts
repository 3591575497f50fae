// The server imports this too, so that an export holds what the page shows. It must not touch the DOM.
import type { ClusterRow, PolicyRow } from '../fleet/wire.js';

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
  /** `key=value`, `key!=value` or `key`, separated by commas. All must hold. */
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
    label: query.getAll('label').join(','),
  };
}

function labelTest(term: string): (labels: ClusterRow['labels']) => boolean {
  const [, name = '', operator, wanted = ''] = /^(.*?)(?:(!=|==?)(.*))?$/s.exec(term) ?? [];
  const key = name.trim();
  if (operator === undefined) return (labels) => Object.hasOwn(labels, key);
  return (labels) => (labels[key] === wanted.trim()) === (operator !== '!=');
}

export function contains(text: string, part: string): boolean {
  return text.toLowerCase().includes(part.trim().toLowerCase());
}

/** Whether a cell is of a state that the filter asks for. */
export function wantsState(filter: MatrixFilter, state: string): boolean {
  return filter.state === '' || filter.state.includes(state);
}

export function applyFilter(fleet: PageFleet, filter: MatrixFilter): MatrixSelection {
  const policies = fleet.policies.flatMap(({ key }, index) => (contains(key, filter.policy) ? [index] : []));
  const columns = policies.map((index) => fleet.policies[index]?.cells ?? '');
  const labelTests = filter.label
    .split(',')
    .filter((term) => term.trim() !== '')
    .map(labelTest);
  const clusters = fleet.clusters.flatMap(({ name, labels }, index) =>
    contains(name, filter.q) &&
    labelTests.every((holds) => holds(labels)) &&
    (filter.state === '' || columns.some((cells) => wantsState(filter, cells[index] ?? '.')))
      ? [index]
      : [],
  );
  return { clusters, policies };
}
