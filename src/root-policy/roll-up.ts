import { unlessEmpty } from '../api/object.js';
import { overallCompliance, type Compliance, type RootStatus, type StatusRow } from '../api/policy.js';
import type { ResolvedTargets, PlacementEntry } from '../placement/targets.js';

const URGENCY: readonly (Compliance | undefined)[] = ['NonCompliant', 'Pending', undefined, 'Compliant'];

/** The rows that most need attention, in their order. */
function mostUrgent(rows: readonly StatusRow[], count: number): readonly StatusRow[] {
  if (rows.length <= count) return rows;
  const urgent = URGENCY.flatMap((verdict) => rows.filter(({ compliant }) => compliant === verdict));
  const kept = new Set(urgent.slice(0, count));
  return rows.filter((row) => kept.has(row));
}

/** Of the entries of `status.placement` and their exclusions together. More would not fit in one object. */
export const MAX_LISTED = 50_000;

/** The first entries, for as long as they and their exclusions are few enough to list. */
function listedEntries(entries: readonly PlacementEntry[]): readonly PlacementEntry[] {
  let count = 0;
  const end = entries.findIndex(({ exclusions = [] }) => (count += 1 + exclusions.length) > MAX_LISTED);
  return end < 0 ? entries : entries.slice(0, end);
}

/** Every field that the operator owns is present, as `undefined` where there is nothing to say. */
export function rollUp(
  { targets, entries, remainingBindings }: ResolvedTargets,
  complianceOn: (cluster: string) => Compliance | undefined,
  maxRows = Infinity,
): RootStatus {
  const rows = [...targets.keys()].map((cluster): StatusRow => ({
    clustername: cluster,
    clusternamespace: cluster,
    compliant: complianceOn(cluster),
    remainingBindings: remainingBindings.get(cluster)?.map((placementBinding) => ({ placementBinding })),
  }));
  return {
    compliant: rows.length > 0 ? overallCompliance(rows.map((row) => row.compliant)) : undefined,
    placement: unlessEmpty(listedEntries(entries)),
    status: unlessEmpty(mostUrgent(rows, maxRows)),
  };
}
