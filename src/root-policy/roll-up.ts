import { unlessEmpty } from '../api/object.js';
import { overallCompliance, type Compliance, type RootStatus, type StatusRow } from '../api/policy.js';
import type { Placement } from '../placement/resolve.js';

const URGENCY: readonly (Compliance | undefined)[] = ['NonCompliant', 'Pending', undefined, 'Compliant'];

/** The rows that most need attention, in their order. */
function mostUrgent(rows: readonly StatusRow[], count: number): readonly StatusRow[] {
  if (rows.length <= count) return rows;
  const urgent = URGENCY.flatMap((verdict) => rows.filter(({ compliant }) => compliant === verdict));
  const kept = new Set(urgent.slice(0, count));
  return rows.filter((row) => kept.has(row));
}

/** Every field that the operator owns is present, as `undefined` where there is nothing to say. */
export function rollUp(
  { targets, entries, remainingBindings }: Placement,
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
    placement: unlessEmpty(entries),
    status: unlessEmpty(mostUrgent(rows, maxRows)),
  };
}
