// What the matrix shows of a fleet, in order.
import type { ClusterRow, PolicyRow } from '../fleet/wire.js';
import { applyFilter, type PageFleet } from './filter.js';
import { tally, worstFirst, type Tally } from './tally.js';
import type { View } from './view.js';

export interface Row extends ClusterRow {
  /** Into each policy's `cells`. */
  readonly index: number;
  readonly tally: Tally;
}

export interface Column extends PolicyRow {
  readonly tally: Tally;
}

export interface Table {
  readonly rows: readonly Row[];
  readonly columns: readonly Column[];
}

const NAMES = new Intl.Collator('en', { numeric: true });

/** Rows that are in `held` keep its order, and the rest follow. */
export function tableOf(fleet: PageFleet, view: View, held: readonly Row[] = []): Table {
  const selection = applyFilter(fleet, view);
  const tallies = tally(fleet, selection);
  const rows = selection.clusters.flatMap((index, position) => {
    const cluster = fleet.clusters[index];
    const counts = tallies.clusters[position] ?? [];
    return cluster ? [{ name: cluster.name, labels: cluster.labels, index, tally: counts }] : [];
  });
  const columns = selection.policies.flatMap((index, position) => {
    const policy = fleet.policies[index];
    return policy ? [{ ...policy, tally: tallies.policies[position] ?? [] }] : [];
  });
  const places = new Map(held.map(({ name }, place) => [name, place]));
  const placeOf = ({ name }: Row): number => places.get(name) ?? held.length;
  rows.sort(
    (a, b) =>
      placeOf(a) - placeOf(b) ||
      (view.sort === 'worst' ? worstFirst(a.tally, b.tally) : 0) ||
      NAMES.compare(a.name, b.name),
  );
  return { rows, columns: columns.sort((a, b) => NAMES.compare(a.key, b.key)) };
}
