import { unlessEmpty } from '../api/object.js';
import type { Compliance, RootStatus, StatusRow } from '../api/policy.js';
import type { Placement } from '../placement/resolve.js';

/** The worst verdict wins, and the whole is not compliant while any part is silent. */
export function overallCompliance(verdicts: readonly (Compliance | undefined)[]): Compliance | undefined {
  if (verdicts.includes('NonCompliant')) return 'NonCompliant';
  if (verdicts.includes('Pending')) return 'Pending';
  return verdicts.length === 0 || verdicts.includes(undefined) ? undefined : 'Compliant';
}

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
    compliant: overallCompliance(rows.map((row) => row.compliant)),
    placement: unlessEmpty(entries),
    status: unlessEmpty(mostUrgent(rows, maxRows)),
  };
}
