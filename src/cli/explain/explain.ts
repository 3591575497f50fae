import { explainCell } from '../../inspect/explain/explain-cell.js';
import { explainFleet, type FleetExplanation } from '../../inspect/explain/explain-fleet.js';
import type { Explanation } from '../../inspect/explain/explanation.js';
import type { ClusterFlags, PolicyArgument } from '../hub-query-flags.js';
import { askAboutPolicy, printReport } from '../hub-query.js';
import { cellText, fleetText } from './text.js';

export async function showExplanation(
  policy: PolicyArgument,
  flags: ClusterFlags,
  signal: AbortSignal,
): Promise<void> {
  const { cluster } = flags;
  const answer = await askAboutPolicy<FleetExplanation | Explanation>(
    policy,
    flags,
    signal,
    (reader, root) =>
      cluster === undefined
        ? explainFleet(reader, root)
        : explainCell({ source: reader.source, signal, root, cluster, templates: { denylist: [] } }),
  );
  await printReport(answer, flags, (report) => ('groups' in report ? fleetText(report) : cellText(report)));
}
