import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { objectAt, stringAt } from '../../src/api/json.js';
import { LEASES, POLICIES } from '../../src/api/resources.js';
import { LEASE_NAME } from '../../src/operator/leadership.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { startOperatorProcess, type OperatorProcess } from '../../src/sandbox/operator-process.js';
import { eventually } from '../support/eventually.js';
import { definition, namespace, policy, templates } from '../support/objects.js';
import { HubProxy, isWrite } from '../support/proxy.js';
import { rendersAs } from '../support/rendered.js';
import { Scene } from '../support/scene.js';
import { borrowHub } from '../support/shared-servers.js';

let hub: Hub;
beforeAll(async () => void (hub = await borrowHub()));
afterAll(() => hub.stop());

const leaseOf = async (scene: Scene) => objectAt(await scene.get(LEASES, LEASE_NAME), 'spec');
const leads = async (operator: OperatorProcess) =>
  /^leader_election_master_status\{.*\} 1$/m.test(await operator.metrics());

/** Each operator has a proxy of its own, which shows what it has written. */
async function startCandidate(scene: Scene) {
  const proxy = await HubProxy.start(hub);
  onTestFinished(() => proxy.stop());
  const text = formatKubeconfig({ server: proxy.url, ca: hub.ca, name: 'admin', user: { token: hub.token } });
  const kubeconfigPath = hub.folder.write(`${new URL(proxy.url).port}.kubeconfig`, text);
  const operator = await startOperatorProcess({
    kubeconfigPath,
    args: ['--leader-elect', `--operator-namespace=${scene.namespace}`],
  });
  onTestFinished(async () => void (await operator.stop('SIGKILL')));
  const writes = () =>
    proxy.count((request) => isWrite(request) && !/^(leases|selfsubjectaccessreviews)$/.test(request.plural));
  return { ...operator, writes };
}

test('a standby takes over from a leader that stops, freezes or is killed, and the two never write together', async () => {
  const scene = new Scene(hub.client, 'ha', 1);
  await scene.create(namespace(scene.namespace));
  await scene.addCluster(scene.a);
  await scene.place(policy('p'));
  let edits = 0;
  const edit = () => scene.patch(POLICIES, 'p', { spec: templates(definition({ value: ++edits })) });
  /** By the Lease's own times, so that a slow test does not count. */
  const handOver = async (to: OperatorProcess, lastRenewal: string | undefined) => {
    await edit();
    await eventually(async () => expect(await leads(to)).toBe(true));
    await rendersAs(scene, 'p', edits);
    return Date.parse(stringAt(await leaseOf(scene), 'acquireTime')!) - Date.parse(lastRenewal!);
  };
  const renewTime = async () => stringAt(await leaseOf(scene), 'renewTime');

  const first = await startCandidate(scene);
  await eventually(async () => expect(await leads(first)).toBe(true));
  const [second] = await Promise.all([startCandidate(scene), edit()]);
  await rendersAs(scene, 'p', edits);
  expect([second.writes(), await leads(second)]).toEqual([0, false]);
  expect(await second.metrics()).not.toContain('policy_governance_info');
  expect((await fetch(`${second.historyUrl}/api/v1/openapi.json`)).status).toBe(200);

  const stoppedAt = new Date().toISOString();
  expect(await first.stop('SIGTERM')).toMatchObject({ code: 0 });
  const afterStop = await handOver(second, stoppedAt);

  const third = await startCandidate(scene);
  process.kill(second.pid!, 'SIGSTOP');
  expect(third.writes()).toBe(0);
  const afterFreeze = await handOver(third, await renewTime());
  const writtenBefore = second.writes();
  await edit();
  process.kill(second.pid!, 'SIGCONT');
  expect(await second.exit).toMatchObject({ code: 1 });
  expect(second.writes()).toBe(writtenBefore);

  const fourth = await startCandidate(scene);
  await third.stop('SIGKILL');
  expect(fourth.writes()).toBe(0);
  const afterKill = await handOver(fourth, await renewTime());

  expect(afterStop).toBeLessThan(3000);
  for (const gapMs of [afterFreeze, afterKill])
    expect(gapMs).toSatisfy((ms: number) => ms >= 15_000 && ms < 20_000);
  expect(await leaseOf(scene)).toMatchObject({ leaseTransitions: 3 });
}, 150_000);
