import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { objectAt, type JsonObject } from '../../src/api/json.js';
import { POLICY_ROLLOUTS } from '../../src/api/resources.js';
import { rolloutStatusSchema } from '../../src/api/rollout-status.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { eventually } from '../support/eventually.js';
import { HubProxy } from '../support/proxy.js';
import { command } from '../unit/preview/command.js';

const namespace = 'default';
const targetRef = { kind: 'Policy', name: 'app' };
const prod = { name: 'prod', decisionGroup: 'prod', approval: 'Manual' };
const awaiting = {
  phase: 'AwaitingApproval',
  revision: 4,
  currentWave: 'prod',
  progress: '0/2',
  waves: [{ name: 'prod', phase: 'AwaitingApproval', clusters: 2, waiting: 2 }],
};
const failures = [{ cluster: 'east', policy: 'app', reason: 'NonCompliant', message: 'no quota' }];

let hub: Hub;
let proxy: HubProxy;
let kubeconfig: string;

beforeAll(async () => {
  hub = await startHub();
  proxy = await HubProxy.start(hub);
  const parts = { server: proxy.url, ca: '', name: 'admin', user: { token: hub.token } };
  kubeconfig = hub.folder.write('proxied', formatKubeconfig(parts));
  return async () => {
    await proxy.stop();
    await hub.stop();
  };
});

const run = (line: string) => command('rollout', ...line.split(' '), '--kubeconfig', kubeconfig);
const create = (name: string, spec: JsonObject, dryRun = false) =>
  hub.client.create(
    POLICY_ROLLOUTS,
    { metadata: { namespace, name }, spec: { targetRef, ...spec } },
    { dryRun, strict: true },
  );
const report = (name: string, status: JsonObject) =>
  hub.client.patch(POLICY_ROLLOUTS, { namespace, name, subresource: 'status' }, { status });
const stored = (name: string) => hub.client.get(POLICY_ROLLOUTS, { namespace, name });
const annotations = async (name: string) => objectAt(await stored(name), 'metadata', 'annotations');
const watching = (name: string) =>
  eventually(() => expect(proxy.openWatches(({ url }) => url.includes(name))).toHaveLength(1));

async function stage(name: string, status: JsonObject = {}): Promise<void> {
  await create(name, { waves: [prod] });
  await report(name, { observedGeneration: 1, ...awaiting, ...status });
}

test('the CRD keeps a full spec, and every field of the status', async () => {
  const clusterSelector = { matchExpressions: [{ key: 'env', operator: 'In', values: ['dev'] }] };
  const spec = {
    waves: [
      { name: 'canary', clusterSelector, maxConcurrency: 1, minSuccessTime: '1h30m' },
      { ...prod, maxConcurrency: '20%' },
    ],
    progressDeadline: '1.5s',
    paused: true,
    nonBlockingClusterSelector: { matchLabels: { edge: 'yes' } },
    onTemplateError: 'KeepLastGood',
    maxRemovals: '0%',
  };
  expect((await create('full', spec)).spec).toEqual({ ...spec, targetRef, maxFailures: 0 });
  const time = '2025-01-01T00:00:00Z';
  const status = {
    ...awaiting,
    waves: [
      { ...awaiting.waves[0], progressing: 0, succeeded: 0, failed: 0, soakingSince: time, soakMark: 'm' },
    ],
    observedGeneration: 1,
    message: 'm',
    completedRevision: 3,
    fingerprint: 'f',
    policies: ['app'],
    failed: 1,
    failures,
    timedOut: true,
    retry: 'r',
    retriedAt: time,
    removals: { id: 1, held: true, clusters: 1, sample: ['east'] },
    conditions: [{ type: 'Halted', status: 'False', reason: 'R', message: '', lastTransitionTime: time }],
  };
  expect(Object.keys(status)).toEqual(expect.arrayContaining(Object.keys(rolloutStatusSchema.shape)));
  expect((await report('full', status)).status).toEqual(status);
  expect(await hub.kubectl(['get', 'policyrollout', 'full'])).toMatch(
    /full +app +AwaitingApproval +4 +prod +0\/2 +1 /,
  );
});

test.each<[JsonObject, string]>([
  [{ targetRef: { kind: 'Pod', name: 'a' } }, 'Unsupported value'],
  [{ waves: [prod, prod] }, 'Duplicate value'],
  [{ waves: [{ ...prod, name: 'remaining' }] }, 'is kept for'],
  [{ waves: [{ ...prod, name: 'Prod' }] }, 'should match'],
  [{ waves: [{ name: 'a' }] }, 'exactly one'],
  [{ waves: [{ ...prod, clusterSelector: {} }] }, 'exactly one'],
  [{ waves: [{ ...prod, maxConcurrency: 0 }] }, 'maxConcurrency'],
  [{ waves: [{ ...prod, maxConcurrency: '0%' }] }, 'maxConcurrency'],
  [{ waves: [{ ...prod, minSuccessTime: '1d' }] }, 'minSuccessTime'],
  [{ waves: Array.from({ length: 51 }, (_, n) => ({ ...prod, name: `w${n}` })) }, 'at most 50'],
  [{ progressDeadline: '0s' }, 'longer than zero'],
  [{ maxFailures: -1 }, 'maxFailures'],
  [{ maxRemovals: '101%' }, 'maxRemovals'],
  [{ nonBlockingClusterSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }, 'need values'],
])('the CRD refuses bad spec %#', async (spec, message) => {
  await expect(create('trial', spec, true)).rejects.toThrow(message);
});

test('status shows one rollout, or lists them', async () => {
  await stage('shown', { failed: 1, failures });
  const { out } = await run('status shown -n default');
  expect(out).toMatch(/prod +AwaitingApproval +2 +2 +0 +0 +0\n/);
  expect(out).toMatch(/east +app +NonCompliant +no quota\n/);
  expect((await run('status')).out).toMatch(/shown +Policy\/app +AwaitingApproval +4 +prod +0\/2 +1 +0\n/);
  expect(JSON.parse((await run('status shown -o json')).out)).toMatchObject({ ...awaiting, observed: true });
  expect(parse((await run('status shown -o yaml')).out)).toMatchObject(awaiting);
  expect(await run('status absent')).toMatchObject({
    status: 1,
    err: expect.stringContaining('no rollout absent'),
  });
});

test.each([
  ['progress', { message: 'later' }, 0, { 'approve.policy-propagator.io/prod': '4' }],
  ['revision', { revision: 5 }, 1, undefined],
])(
  'approve, overtaken by new %s, holds to the revision that it saw',
  async (name, change, status, written) => {
    await stage(name);
    const lift = proxy.holdRequests({ verb: 'patch', name });
    const ended = run(`approve ${name}`);
    await eventually(() => expect(proxy.count({ verb: 'patch', name })).toBe(1));
    await report(name, change);
    lift();
    expect((await ended).status).toBe(status);
    expect(await annotations(name)).toEqual(written);
  },
);

test('approvals, pauses and retries reach the rollout', async () => {
  await stage('steered', { phase: 'Halted', failures, removals: { id: 7, held: true, clusters: 2 } });
  expect((await run('approve steered --wave prod --revision 4')).out).toContain(
    'prod of steered for revision 4',
  );
  expect((await run('approve steered --removals')).out).toContain('from 2 clusters');
  expect((await run('retry steered')).out).toContain('Still NonCompliant: east.');
  expect(await annotations('steered')).toEqual({
    'approve.policy-propagator.io/prod': '4',
    'policy-propagator.io/approve-removals': '7',
    'policy-propagator.io/retry': expect.any(String),
  });
  await run('pause steered');
  expect((await stored('steered'))?.spec).toHaveProperty('paused', true);
  await run('resume steered');
  expect((await stored('steered'))?.spec).not.toHaveProperty('paused');
});

test('a watch survives a cut, and ends with the rollout', async () => {
  await stage('cut');
  const ended = run('status cut --watch --timeout 30m');
  await watching('cut');
  proxy.dropWatches();
  await report('cut', { phase: 'Complete', progress: '2/2', waves: null });
  expect(await ended).toEqual({
    status: 0,
    out: 'cut (Policy/app): Complete, revision 4, 2/2 succeeded\n',
    err: expect.stringMatching(/^Revision 4: AwaitingApproval.*\nRevision 4: Complete, 2\/2 succeeded\n$/s),
  });
});

test('a watch fails on a halt, a timeout and a deletion', async () => {
  const failed = (message: string) => ({ status: 1, err: expect.stringContaining(message) });
  await stage('failing', { phase: 'Halted' });
  expect(await run('status failing --watch')).toMatchObject(failed('Halted'));
  const ended = run('status failing --watch --revision 5');
  await watching('failing');
  await hub.client.delete(POLICY_ROLLOUTS, { namespace, name: 'failing' });
  expect(await ended).toMatchObject(failed('was deleted'));
  await stage('slow');
  expect(await run('status slow --watch --timeout 1s')).toMatchObject(failed('Timed out'));
});
