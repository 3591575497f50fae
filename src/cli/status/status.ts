import { fleetStatus, type Counts, type FleetStatus } from '../../inspect/explain/fleet-status.js';
import type { HeldByWindows } from '../../inspect/explain/window-tally.js';
import { askHub, printReport } from '../hub-query.js';
import { paint, plainText, table, type Style } from '../terminal.js';
import { counted, someOf } from '../words.js';
import type { StatusFlags } from './flags.js';

const COLUMNS: readonly (readonly [heading: string, field: keyof Counts, style: Style])[] = [
  ['COMPLIANT', 'compliant', 'green'],
  ['VIOLATING', 'violating', 'red'],
  ['PENDING', 'pending', 'yellow'],
  ['AWAITING', 'awaiting', 'cyan'],
  ['DELIVERY FAILURES', 'deliveryFailures', 'magenta'],
];

function countsTable<T extends Counts>(
  heading: string,
  rows: readonly T[],
  nameOf: (row: T) => string,
): string {
  if (rows.length === 0) return '';
  return table([
    [heading, ...COLUMNS.map(([title]) => title)].map((title) => paint('bold', title)),
    ...rows.map((row) => [
      plainText(nameOf(row)),
      ...COLUMNS.map(([, field, style]) => paint(row[field] === 0 ? 'dim' : style, String(row[field]))),
    ]),
  ]);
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
    countsTable('POLICY', policies, ({ policy, disabled }) => policy + (disabled ? ' (disabled)' : '')) ||
      (incomplete ? 'No policy can be shown.' : none),
    rolloutsTable(rollouts),
    heldByWindows && windowsText(heldByWindows),
    countsTable(
      'WORST CLUSTERS',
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
