import { planFleet } from '../../inspect/plan/plan-fleet.js';
import type { ClusterFlags, PolicyArgument } from '../hub-query-flags.js';
import { askAboutPolicy, printReport } from '../hub-query.js';
import { planText } from './text.js';

/** Resolves to the exit status. */
export async function showPlan(
  policy: PolicyArgument,
  flags: ClusterFlags,
  signal: AbortSignal,
): Promise<number> {
  const plan = await askAboutPolicy(policy, flags, signal, (reader, root) =>
    planFleet({ ...reader, root, cluster: flags.cluster, signal }),
  );
  await printReport(plan, flags, planText);
  return plan.clusters.unknown > 0 ? 2 : Number(plan.clusters.changing > 0);
}
