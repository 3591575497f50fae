import { CONFIG_MAPS, NAMESPACES, POLICIES } from '../../dist/api/resources.js';
import { USUAL_NAMESPACE } from '../../dist/api/well-known.js';
import { startHub } from '../../dist/sandbox/hub.js';
import { startMember } from '../../dist/sandbox/member.js';
import { joinCluster } from '../../dist/standalone/membership/join.js';
import { MeasuredOperator } from '../fleet/operator.js';
import { Waiter } from '../fleet/waiter.js';
import { progress } from '../history/report.js';
import { objectOf, placeEverywhere, ROOT_NAMESPACE, WANTED } from './workload.js';

/** Of one core, for each member. Without this allowance, a large fleet would never count as idle. */
const HEARTBEAT_CPU_SHARE = 0.0005;
export const POLL_MS = 10;

const names = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}-${index}`);

/** Resident megabytes with no member, one and all, each taken when idle, and the seconds of each repair. */
export async function measure(sizes, teardown) {
  progress('starting a hub and two member API servers');
  const starting = [startHub(), startMember(), startMember()].map(async (server) =>
    teardown.own(await server),
  );
  await Promise.allSettled(starting);
  const [hub, ...servers] = await Promise.all(starting);
  const members = names('member', sizes.members).map((name, index) => ({
    name,
    server: servers[index % servers.length],
  }));
  const policies = names('policy', sizes.policies);
  await hub.client.create(NAMESPACES, { metadata: { name: USUAL_NAMESPACE } });
  await placeEverywhere(hub.client, policies);

  const waiter = new Waiter();
  const flags = ['--standalone', `--operator-namespace=${USUAL_NAMESPACE}`];
  const operator = teardown.own(new MeasuredOperator(hub, flags, (error) => waiter.fail(error)));
  await operator.start();
  const residentWith = async (joining) => {
    await govern({ hub, waiter, policies }, joining);
    return (await operator.idle(HEARTBEAT_CPU_SHARE * sizes.members)).residentMegabytes;
  };
  const resident = {
    none: await residentWith([]),
    one: await residentWith(members.slice(0, 1)),
    all: await residentWith(members.slice(1)),
  };

  progress('timing repairs');
  const repairs = [];
  for (let index = 0; index < sizes.drifts; index++) {
    repairs.push(
      await timeRepair(waiter, members[index % members.length], policies[index % policies.length]),
    );
  }
  return { resident, repairs };
}

/** Joins the members, and waits until each reports every policy as compliant. */
async function govern({ hub, waiter, policies }, members) {
  for (const { name, server } of members) {
    progress(`joining ${name}`);
    await joinCluster({ name, hub: hub.client, member: server.client, allowDuplicate: true });
  }
  const replicas = members.flatMap(({ name }) =>
    policies.map((policy) => ({ namespace: name, name: `${ROOT_NAMESPACE}.${policy}` })),
  );
  const isCompliant = async (replica) =>
    (await hub.client.get(POLICIES, replica))?.status?.compliant === 'Compliant';
  await waiter.time('settling', () => waiter.untilEach(replicas, isCompliant, 100));
}

/** From before the drift is sent until a read of the member shows it undone. */
async function timeRepair(waiter, { name, server: { client } }, policy) {
  const object = objectOf(policy, name);
  const isRepaired = async () => (await client.get(CONFIG_MAPS, object))?.data?.value === WANTED;
  const start = performance.now();
  await client.patch(CONFIG_MAPS, object, { data: { value: 'drifted' } });
  await waiter.untilEach([object], isRepaired, POLL_MS);
  return (performance.now() - start) / 1000;
}
