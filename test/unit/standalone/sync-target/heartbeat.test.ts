import { expect, onTestFinished, test } from 'vitest';
import { parseSyncTarget } from '../../../../src/api/sync-target.js';
import { TimeLimiter } from '../../../../src/runtime/timeouts.js';
import { AgentHeartbeat } from '../../../../src/standalone/sync-target/agent-heartbeat.js';
import { MemberLink } from '../../../../src/standalone/sync-target/member-link.js';
import { probe } from '../../../../src/standalone/sync-target/probe.js';
import { isOnlyHeartbeat } from '../../../../src/standalone/sync-target/status.js';
import { fakeRuntime, mockServer, until } from '../../kube/mock-server.js';

const UID = '11111111-1111-1111-1111-111111111111';

function memberThatAllows(allows: (verb: string) => boolean) {
  return mockServer(({ path, body, reply, fail }) => {
    if (body) reply({ status: { allowed: allows(JSON.parse(body).spec.resourceAttributes.verb) } });
    else if (path.endsWith('/kube-system')) reply({ metadata: { uid: UID } });
    else if (['/livez', '/version'].includes(path)) reply({ gitVersion: 'v1.34.0' });
    else if (path.endsWith('/nodes')) reply({ items: [] });
    else fail(404);
  });
}

test.each([
  ['all verbs', () => true, 'Ready', 2],
  ['only those that it needs', (verb) => verb !== '*', 'Ready', 6],
  ['too few', (verb) => verb === 'list', 'Unauthorized', 6],
])('a probe of an account that has %s', async (_, allows, state, requests) => {
  const { client, calls } = await memberThatAllows(allows);
  const report = await probe(client, new TimeLimiter(fakeRuntime().clock, new AbortController().signal));
  expect([report.state, calls.length]).toEqual([state, requests]);
});

test('a ready member is probed in each period, and examined and reported in every third', async () => {
  const [member, hub, runtime] = [await memberThatAllows(() => true), await mockServer(), fakeRuntime()];
  const beats: string[][] = [];
  let reports = 0;
  const link = new MemberLink({
    ...{ runtime, cluster: 'east', hub: hub.client, member: member.client, providers: [] },
    periodMs: () => 20_000,
    admittedId: () => UID,
    // The syncer never gets its turn, so the requests are all the link's.
    takeTurn: (signal) => new Promise((_, reject) => signal.addEventListener('abort', reject)),
    onChange: () => reports++,
    afterProbe: async () => void beats.push(member.calls.splice(0).map(({ path }) => path.split('/').at(-1))),
  });
  onTestFinished(() => link.stop());
  for (const count of [1, 2, 3, 4]) {
    await until(() => expect(beats).toHaveLength(count));
    if (count < 4) runtime.clock.advance(20_000);
  }
  const examination = [
    'livez',
    'selfsubjectaccessreviews',
    'kube-system',
    'version',
    'nodes',
    'clusterclaims',
  ];
  expect(beats).toEqual([[...examination, 'v1alpha1'], ['livez'], ['livez'], examination]);
  expect(reports).toBe(2);
});

test('a member of a large fleet is asked for its version at once after an outage', async () => {
  let [isReady, gitVersion] = [true, 'v1.33.0'];
  const member = await mockServer(({ path, body, reply, fail }) => {
    if (!isReady) fail(500);
    else if (body) reply({ status: { allowed: true } });
    else if (['/livez', '/version'].includes(path)) reply({ gitVersion });
    else fail(404);
  });
  const [hub, runtime] = [await mockServer(), fakeRuntime()];
  let probes = 0;
  const link = new MemberLink({
    ...{ runtime, cluster: 'east', hub: hub.client, member: member.client, providers: [] },
    periodMs: () => 20_000,
    maxReuses: () => 4,
    admittedId: () => 'none',
    onChange: () => undefined,
    afterProbe: async () => void probes++,
  });
  onTestFinished(() => link.stop());
  const versionAfter = async (count) => {
    for (const last = probes + count; probes < last;) {
      const next = probes + 1;
      link.wake();
      await until(() => expect(probes).toBe(next));
    }
    return link.observation.facts.version;
  };
  await until(() => expect(probes).toBe(1));
  gitVersion = 'v1.34.0';
  expect(await versionAfter(3)).toBe('v1.33.0');
  isReady = false;
  await versionAfter(1);
  isReady = true;
  expect(await versionAfter(1)).toBe('v1.34.0');
});

test('a link that is woken probes once more, even if a probe was under way', async () => {
  const [member, hub, runtime] = [await memberThatAllows(() => true), await mockServer(), fakeRuntime()];
  let probes = 0;
  const link = new MemberLink({
    ...{ runtime, cluster: 'east', hub: hub.client, member: member.client, providers: [] },
    periodMs: () => 20_000,
    admittedId: () => 'none',
    onChange: () => undefined,
    afterProbe: async () => void (++probes === 1 && link.wake()),
  });
  onTestFinished(() => link.stop());
  const untilPaused = (count) =>
    until(() => expect([probes, runtime.clock.pending.length]).toEqual([count, 1]));
  await untilPaused(2);
  link.wake();
  await untilPaused(3);
  await link.stop();
  expect([probes, runtime.clock.pending]).toEqual([3, []]);
});

test.each([
  [{ state: 'Ready', hasUnconfirmed: false }, true],
  // An agent of the first release does not say.
  [{ state: 'Ready' }, true],
  [{ state: 'Ready', hasUnconfirmed: true }, false],
  [{ state: 'Unreachable' }, false],
])("an agent's new report %o confirms its verdicts after a moment: %s", (fields, confirms) => {
  const { clock } = fakeRuntime();
  const lease = (renewTime) => ({ renewTime, report: JSON.stringify({ message: '', ...fields }) });
  const agent = new AgentHeartbeat(clock, lease('old'));
  const after = (renewTime, ms) => {
    agent.observe(lease(renewTime), 20);
    clock.advance(ms);
    return agent.confirmsVerdicts;
  };
  expect([after('old', 5000), after('a', 1000), after('b', 1000)]).toEqual([false, false, confirms]);
});

test('a new heartbeat alone calls for no pass', () => {
  const target = (status, generation = 1) =>
    parseSyncTarget({ metadata: { name: 'east', generation }, status });
  const before = target({ lastHeartbeatTime: 'a', version: '1' });
  expect(isOnlyHeartbeat(before, target({ lastHeartbeatTime: 'b', version: '1' }))).toBe(true);
  expect(isOnlyHeartbeat(before, target({ lastHeartbeatTime: 'b', version: '1' }, 2))).toBe(false);
  expect(isOnlyHeartbeat(before, target({ lastHeartbeatTime: 'b' }))).toBe(false);
  expect(isOnlyHeartbeat(before, target({ version: '1' }))).toBe(false);
});
