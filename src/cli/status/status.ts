import { compareText } from '../../api/object.js';
import {
  fleetStatus,
  type Counts,
  type FleetStatus,
  type PolicyCounts,
} from '../../inspect/explain/fleet-status.js';
import type { HeldByWindows } from '../../inspect/explain/window-tally.js';
import { askHub, printReport } from '../hub-query.js';
import { paint, plainText, table, type Style } from '../terminal.js';
import { counted, someOf } from '../words.js';
import type { StatusFlags } from './flags.js';

type Column<Field> = readonly [heading: string, field: Field, style: Style];

const COLUMNS: readonly Column<keyof Counts>[] = [
  ['COMPLIANT', 'compliant', 'green'],
  ['VIOLATING', 'violating', 'red'],
  ['PENDING', 'pending', 'yellow'],
  ['AWAITING', 'awaiting', 'cyan'],
  ['DELIVERY FAILURES', 'deliveryFailures', 'magenta'],
];
const OVERRIDE_COLUMNS: readonly Column<'exempt' | 'patched'>[] = [
  ['EXEMPT', 'exempt', 'yellow'],
  ['PATCHED', 'patched', 'cyan'],
];

/** A count that is not known shows as `?`. */
function countsTable<Field extends string, Row extends Partial<Record<Field, number>>>(
  heading: string,
  columns: readonly Column<Field>[],
  rows: readonly Row[],
  nameOf: (row: Row) => string,
): string {
  if (rows.length === 0) return '';
  return table([
    [heading, ...columns.map(([title]) => title)].map((title) => paint('bold', title)),
    ...rows.map((row) => [
      plainText(nameOf(row)),
      ...columns.map(([, field, style]) => paint(row[field] ? style : 'dim', String(row[field] ?? '?'))),
    ]),
  ]);
}

/** The columns for overrides are left out where they would hold only zeros. */
function policiesTable(policies: readonly PolicyCounts[]): string {
  const hasOverrides = policies.some(({ exempt, patched }) => exempt !== 0 || patched !== 0);
  return countsTable(
    'POLICY',
    [...COLUMNS, ...(hasOverrides ? OVERRIDE_COLUMNS : [])],
    policies,
    ({ policy, disabled }) => policy + (disabled ? ' (disabled)' : ''),
  );
}

/** A line for each policy that has an exemption which expires, the soonest first. */
function expiriesText(policies: readonly PolicyCounts[]): string {
  return policies
    .flatMap(({ policy, nextExemptionExpiry: next }) => (next ? [{ policy, ...next }] : []))
    .sort((left, right) => compareText(left.at, right.at))
    .map(({ policy, override, at }) =>
      plainText(`The next exemption from ${policy} expires at ${at}: ${override}.`),
    )
    .join('\n');
}

function rolloutsTable(rows: FleetStatus['rollouts']): string {
  if (!rows) return '';
  return table([
    ['ROLLOUT', 'PHASE', 'REVISION', 'WAVE', 'PROGRESS', 'FAILED', 'HELD REMOVALS'].map((title) =>
      paint('bold', title),
    ),
    ...rows.map(({ rollout, phase, revision, currentWave, progress, failed, heldRemovals }) =>
      [rollout, phase, revision, currentWave, progress, failed, heldRemovals].map((value) =>
        plainText(String(value ?? '-')),
      ),
    ),
  ]);
}

function windowsText({ windows, replicas, clusters, nextOpening }: HeldByWindows): string {
  const opening = nextOpening ? `The next opening is at ${nextOpening}.` : 'No opening is in sight.';
  return plainText(
    `Maintenance windows hold ${counted(replicas, 'change')} on ${counted(clusters, 'cluster')}: ${someOf(windows)}. ${opening}`,
  );
}

function statusText(
  { clusters, policies, rollouts, heldByWindows, worstClusters, incomplete, notes }: FleetStatus,
  namespace?: string,
): string {
  const none =
    namespace === undefined
      ? 'The hub has no policies.'
      : `The namespace ${plainText(namespace)} has no policies. Use -n for another, or -A for all.`;
  return [
    clusters && `${counted(clusters.total, 'cluster')}, ${clusters.unavailable} unavailable`,
    policiesTable(policies) || (incomplete ? 'No policy can be shown.' : none),
    expiriesText(policies),
    rolloutsTable(rollouts),
    heldByWindows && windowsText(heldByWindows),
    countsTable(
      'WORST CLUSTERS',
      COLUMNS,
      worstClusters,
      (row) => row.cluster + (row.unavailable ? ' (unavailable)' : ''),
    ),
    notes.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export async function showStatus(flags: StatusFlags, signal: AbortSignal): Promise<void> {
  const { status, namespace } = await askHub(flags, signal, async (reader, chosen) => {
    const scope = flags.allNamespaces ? undefined : chosen;
    return { status: await fleetStatus(reader, scope), namespace: scope };
  });
  await printReport(status, flags, (report) => statusText(report, namespace));
}
