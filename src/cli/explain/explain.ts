import { UserError } from '../../api/errors.js';
import { whyReplicasStay } from '../../inspect/explain/deleted-policy.js';
import { explainCell } from '../../inspect/explain/explain-cell.js';
import { explainFleet } from '../../inspect/explain/explain-fleet.js';
import { askHub, printReport } from '../hub-query.js';
import { plainText } from '../terminal.js';
import type { ExplainFlags, PolicyArgument } from './flags.js';
import { cellText, fleetText } from './text.js';

export async function showExplanation(
  policy: PolicyArgument,
  flags: ExplainFlags,
  signal: AbortSignal,
): Promise<void> {
  const { cluster } = flags;
  if (policy.namespace && flags.namespace && policy.namespace !== flags.namespace)
    throw new UserError(`The policy names the namespace ${policy.namespace}, and -n names another.`);
  const answer = await askHub(flags, signal, async (reader, namespace) => {
    const root = { namespace: policy.namespace ?? namespace, name: policy.name };
    const found = await (cluster === undefined
      ? explainFleet(reader, root)
      : explainCell({ source: reader.source, signal, root, cluster, templates: { denylist: [] } }));
    if (found) return found;
    const hint =
      (await whyReplicasStay(reader.source, root)) ?? 'List them with "policy-propagator status -A".';
    throw new UserError(
      plainText(`The namespace ${root.namespace} has no root policy ${root.name}. ${hint}`),
    );
  });
  await printReport(answer, flags, (report) => ('groups' in report ? fleetText(report) : cellText(report)));
}
