import { setTimeout as delay } from 'node:timers/promises';
import { CONFIG_MAPS } from '../../dist/api/resources.js';
import { writeEach } from '../fleet/writes.js';
import { join } from './join.js';
import { editPolicy, objectOf, ROOT_NAMESPACE } from './workload.js';

/** Of one core. Below this the operator has finished its work, and only its heartbeats are left. */
const SETTLED_CPU_SHARE = 0.15;

/** `length` of the items, evenly spread. */
const sampleOf = (items, length) =>
  Array.from({ length }, (_, index) => items[Math.floor((index * items.length) / length)]);

export function joinAll({ hub, waiter, statuses }, members) {
  return waiter.time('joining', async () => {
    await writeEach(members, (member) => join(hub, member));
    await waiter.untilEach(members, ({ name }) => statuses.get({ name })?.includes('"reason":"Ready"'), 50);
  });
}

export function untilVerdict({ waiter, verdicts, policies }, members, verdict) {
  const replicas = members.flatMap(({ name }) =>
    policies.map((policy) => ({ namespace: name, name: `${ROOT_NAMESPACE}.${policy}` })),
  );
  return waiter.time(`waiting for ${verdict}`, () =>
    waiter.untilEach(replicas, (replica) => verdicts.get(replica) === verdict, 50),
  );
}

export function settle({ waiter, operator }) {
  return waiter.time('settling', () => operator.idle(SETTLED_CPU_SHARE));
}

export function measureIdle({ waiter, operator }, seconds) {
  return operator.withoutProbe(async () => {
    const before = await operator.usage();
    const elapsed = await waiter.time('idling', () => delay(seconds * 1000));
    const after = await operator.usage();
    return { ...after, seconds, cpuShare: (after.cpuSeconds - before.cpuSeconds) / elapsed };
  });
}

/** Changes a member's object, and resolves to a test of whether the watch has since shown it changed back. */
async function drift({ name, server, objects }, policy) {
  const object = objectOf(policy, name);
  const [wanted, mark] = [objects.get(object).split(' ')[0], String(performance.now())];
  // A repair leaves the mark, so the state before the drift cannot pass for one.
  await server.client.patch(CONFIG_MAPS, object, { data: { value: 'drifted', mark } });
  return () => objects.get(object) === `${wanted} ${mark}`;
}

/** Drifts a sample of the members at once. It resolves to a test for each. */
export function driftSome({ policies }, members, count) {
  return Promise.all([...new Set(sampleOf(members, count))].map((member) => drift(member, policies[0])));
}

/** The seconds of each repair, from before the drift is sent. */
export async function timeRepairs({ waiter, policies }, members, count) {
  const seconds = [];
  for (const [index, member] of sampleOf(members, count).entries()) {
    const start = performance.now();
    await waiter.untilEach([await drift(member, policies[index % policies.length])], (isDone) => isDone());
    seconds.push((performance.now() - start) / 1000);
  }
  return seconds;
}

/** The seconds from an edit of a policy until all of these members have it. */
export function timeEdit({ hub, waiter, policies }, members, value) {
  const policy = policies.at(-1);
  const hasIt = ({ name, objects }) => objects.get(objectOf(policy, name)).startsWith(`${value} `);
  return waiter.time('delivering an edit', async () => {
    await editPolicy(hub.client, policy, value);
    await waiter.untilEach(members, hasIt);
  });
}
