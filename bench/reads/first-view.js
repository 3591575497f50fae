import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { LEASES } from '../../dist/api/resources.js';
import { LEASE_NAME } from '../../dist/operator/leadership.js';
import { startOperatorProcess } from '../../dist/sandbox/operator-process.js';
import { createProbe } from '../probe/probe.js';

/** Lets the work of start-up end before the view is asked for. */
const SETTLE_MS = 2000;
const TIMEOUT_MS = 60_000;
/** No operator of the benchmarks has its Lease here. */
const LEASE = { namespace: 'default', name: LEASE_NAME };

async function readSnapshot(url, token) {
  const response = await fetch(`${url}/api/live`, {
    headers: { authorization: `Bearer ${token}`, accept: 'text/event-stream' },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(`The dashboard answered ${response.status}: ${await response.text()}`);
  const input = Readable.fromWeb(response.body);
  try {
    for await (const line of createInterface({ input }))
      if (line.startsWith('data: ')) return JSON.parse(line.slice('data: '.length));
    throw new Error('The dashboard sent no snapshot.');
  } finally {
    input.destroy();
  }
}

function checkWhole({ policies }, { replicas }) {
  const cells = policies.reduce((sum, row) => sum + row.cells.replaceAll('.', '').length, 0);
  if (cells < replicas.length) throw new Error(`The snapshot has ${cells} of ${replicas.length} replicas.`);
}

async function timeOnStandby({ hub, workload }) {
  const probe = createProbe(hub);
  const operator = await startOperatorProcess({
    kubeconfigPath: hub.kubeconfigPath,
    args: ['--leader-elect=true', '--operator-namespace', LEASE.namespace],
    env: probe.env,
    dashboard: true,
  });
  try {
    await delay(SETTLE_MS);
    const before = await probe.read(operator);
    const started = performance.now();
    const snapshot = await readSnapshot(operator.dashboardUrl, hub.token);
    const seconds = (performance.now() - started) / 1000;
    const after = await probe.read(operator);
    checkWhole(snapshot, workload);
    return {
      seconds,
      cpuSeconds: after.cpuSeconds - before.cpuSeconds,
      stallMs: after.stall.ms,
      earlierStallMs: before.stall.ms,
    };
  } finally {
    await operator.stop();
  }
}

/** Times the first view of a new operator. A Lease that is held meanwhile keeps that operator from writing. */
export async function timeFirstView(fleet) {
  const { client } = fleet.hub;
  await client.create(LEASES, {
    metadata: LEASE,
    spec: { holderIdentity: 'bench', leaseDurationSeconds: 3600 },
  });
  try {
    return await timeOnStandby(fleet);
  } finally {
    await client.delete(LEASES, LEASE);
  }
}
