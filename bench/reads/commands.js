import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { POLICIES } from '../../dist/api/resources.js';
import { run } from '../commands/run.js';
import { readServerUsage } from '../fleet/server-usage.js';

const readsIn = ({ requests }) =>
  Object.entries(requests).reduce(
    (sum, [kind, number]) => sum + (/^(GET|LIST) \w/.test(kind) ? number : 0),
    0,
  );

/** The reads are counted by the API server, so they include those of any other client. */
async function timeCommand({ client, kubeconfigPath }, args, expected) {
  const before = await readServerUsage(client);
  const { wall, cpu } = await run([...args, '--kubeconfig', kubeconfigPath], expected);
  return { seconds: wall, cpuSeconds: cpu, reads: readsIn(await readServerUsage(client)) - readsIn(before) };
}

export function timeStatus({ hub, workload }) {
  return timeCommand(hub, ['status', '-A'], { prints: workload.roots.at(-1).metadata.name });
}

/** The file changes the severity of the root as the hub has it now, which an earlier benchmark may have edited. */
export async function timeDiff({ hub }, { metadata }) {
  const { apiVersion, kind, spec } = await hub.client.get(POLICIES, metadata);
  spec['policy-templates'][0].objectDefinition.spec.severity = 'critical';
  const file = join(dirname(hub.kubeconfigPath), `edited-${metadata.name}.json`);
  writeFileSync(file, JSON.stringify({ apiVersion, kind, metadata, spec }));
  return timeCommand(hub, ['diff', '-f', file], { status: 1, prints: 'severity: critical' });
}
