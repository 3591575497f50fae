import type { JsonObject } from '../api/json.js';
import { REPLICA_NAME, ROOT } from './replicas.js';
import type { Stage } from './stage.js';

export interface Report {
  readonly minutesAgo: number;
  readonly compliant: 'Compliant' | 'NonCompliant';
  readonly text: string;
}

/** Writes a replica's status as its cluster's agent would. The reports are newest first. */
export async function writeReports(
  { hub }: Stage,
  cluster: string,
  reports: readonly Report[],
): Promise<void> {
  const now = Math.floor(Date.now() / 1000) * 1000;
  const history = reports.map(({ minutesAgo, compliant, text }): JsonObject => {
    const time = now - minutesAgo * 60_000;
    return {
      eventName: `${REPLICA_NAME}.${(BigInt(time) * 1_000_000n).toString(16)}`,
      lastTimestamp: new Date(time).toISOString().replace('.000', ''),
      message: `${compliant}; ${text}`,
    };
  });
  const compliant = reports[0]?.compliant;
  const status = { compliant, details: [{ templateMeta: { name: ROOT.name }, compliant, history }] };
  const patch = ['--subresource=status', '--type=merge', '-p', JSON.stringify({ status })];
  await hub.kubectl(['-n', cluster, 'patch', 'policy', REPLICA_NAME, ...patch]);
}
