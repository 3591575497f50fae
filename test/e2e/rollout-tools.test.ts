import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { objectAt, type JsonObject } from '../../src/api/json.js';
import { CONFIG_MAPS, POLICIES, POLICY_ROLLOUTS } from '../../src/api/resources.js';
import { rolloutStatusSchema } from '../../src/api/rollout-status.js';
import type { LiveMessage } from '../../src/dashboard/fleet/wire.js';
import type { Explanation } from '../../src/inspect/explain/explanation.js';
import type { Group } from '../../src/inspect/preview/groups.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import * as make from '../support/objects.js';
import { HubProxy } from '../support/proxy.js';
import { valued } from '../support/rendered.js';
import {
  holding,
  labelByName,
  MANUAL,
  override,
  replacing,
  rollout,
  RolloutDriver,
  wave,
} from '../support/rollout.js';
import { step } from '../support/step.js';
import { eventually, useWorld, type Scene } from '../support/world.js';
import { command, textOf } from '../unit/inspect/preview/command.js';

const world = useWorld({ operator: { dashboard: { address: { host: '127.0.0.1', port: 0 } } } });
/** The commands' own way to the hub. */
let proxy: HubProxy;
let kubeconfig: string;
let scene: Scene;
let p: RolloutDriver;
let [a, b, c] = ['', '', ''];

beforeAll(async () => {
  proxy = await HubProxy.start(world.hub);
  const parts = { server: proxy.url, ca: '', name: 'admin', user: { token: world.hub.token } };
  kubeconfig = world.hub.folder.write('proxied', formatKubeconfig(parts));
  return () => proxy.stop();
});

async function newScene(): Promise<void> {
  scene = await world.scene(3);
  await labelByName(scene);
  p = new RolloutDriver(scene);
  ({ a, b, c } = scene);
}

const run = (line: string) => command(...line.split(' '), '--kubeconfig', kubeconfig, '-n', scene.namespace);
const out = async (line: string) => (await run(line)).out;
const failing = (message: string) => ({ status: 1, err: expect.stringContaining(message) });
const watching = () => eventually(() => expect(proxy.openWatches()).toHaveLength(1));
const files = (...manifests: make.Manifest[]) =>
  `-f ${world.hub.folder.write('input.yaml', textOf(manifests))}`;

/** Each group's action, clusters and holds. */
async function diff(flags = ''): Promise<string[]> {
  const groups: Group[] = JSON.parse(await out(`diff -o json ${flags}`.trim())).groups;
  return groups
    .filter(({ policy }) => policy.startsWith(`${scene.namespace}/`))
    .map(({ action, clusters, rollout }) => [action, ...clusters, ...(rollout?.holds ?? [])].join(' '));
}

async function expectExplained(cluster: string, outcome: string, text: string, policy = 'p'): Promise<void> {
  const found: Explanation = JSON.parse(await out(`explain ${policy} --cluster ${cluster} -o json`));
  expect([found.outcome, found.reasons.map((reason) => reason.text).join(' ')]).toEqual([
    outcome,
    expect.stringContaining(text),
  ]);
}

const expectMetric = (name: string, labels: string, value: number) =>
  eventually(async () =>
    expect(
      await world.metric(
        `policy_propagator_rollout_${name}{namespace="${scene.namespace}",name="p"${labels}}`,
      ),
    ).toBe(value),
  );

/** Waits until a new viewer of the dashboard gets this badge and these cells for `p`. */
async function expectBoard(badge: object, cells: string): Promise<void> {
  const home = `http://127.0.0.1:${world.operator.dashboardPort}/api`;
  const body = JSON.stringify({ token: world.hub.token });
  const session = await fetch(`${home}/session`, {
    method: 'POST',
    body,
    headers: { 'content-type': 'application/json' },
  });
  const cookie = session.headers.get('set-cookie')!.split(';')[0]!;
  await eventually(async () => {
    let text = '';
    for await (const part of (await fetch(`${home}/live`, { headers: { cookie } })).body!.pipeThrough(
      new TextDecoderStream(),
    ))
      if ((text += part).includes('\n\n')) break;
    const snapshot: Extract<LiveMessage, { kind: 'snapshot' }> = JSON.parse(
      text.slice('data: '.length, text.indexOf('\n\n')),
    );
    const row = snapshot.policies.find(({ key }) => key === `${scene.namespace}/p`);
    expect({ ...row?.rollout, cells: row?.cells.replaceAll('.', '') }).toMatchObject({ ...badge, cells });
  });
}

test('the commands and the dashboard follow a rollout through its life', async () => {
  const waves = (minSuccessTime: string) => ({
    waves: [wave('canary', [a], { minSuccessTime }), wave('prod', [b], MANUAL)],
  });
  await newScene();

  await step('the first delivery is at the canary, and the others await theirs', async () => {
    await scene.create(rollout('p', waves('1h')));
    await eventually(async () => expect(await out('rollout status p')).toContain('It governs no policy'));
    await scene.place(make.policy('p', holding('v1')));
    await p.reaches('v1', a);
    await p.shows({ progress: '0/3', waves: [{ progressing: 1 }, {}, {}] });
    expect(await out('rollout status p')).toMatch(/canary +Progressing +1 +0 +1 +0 +0\nprod +Pending +1 +1 /);
    expect(await diff()).toEqual([`gain ${b} staged approval`, `gain ${c} staged`]);
    await expectExplained(a, 'awaiting', 'no verdict on that yet');
    await expectExplained(b, 'awaiting', 'Wave canary comes first.');
    expect(await out('status')).toMatch(/\/p +0 +0 +0 +3 +0\n.*\/p +Progressing +\d +canary +0\/3 /s);
    await expectMetric('clusters', ',wave="prod",state="waiting"', 1);
    await expectBoard({ phase: 'Progressing', wave: 'canary' }, 'www');
  });

  await step('it soaks, asks for approval, and keeps an approval through a pause', async () => {
    await p.report(a);
    await eventually(async () => expect(await out('rollout status p')).toContain('The soak ends at'));
    expect(await run('rollout approve p')).toMatchObject(failing('No wave of p awaits approval'));
    await p.configure(waves('0s'));
    const { revision } = await p.shows({ phase: 'AwaitingApproval' });
    expect(await out('rollout status p')).toContain(`--wave prod --revision ${revision}`);
    expect(await out('rollout status')).toMatch(/p +Policy\/p +AwaitingApproval +\d +prod +1\/3 +0 +0\n/);
    await expectExplained(b, 'awaiting', 'The wave needs approval.');

    await run('rollout pause p');
    await p.shows({ phase: 'Paused' });
    expect(await out(`rollout approve p --revision ${revision}`)).toContain('waits until you resume it');
    expect(await diff()).toEqual([`gain ${b} staged paused`, `gain ${c} staged paused`]);
    await expectMetric('phase', ',phase="Paused"', 1);
    await run('rollout resume p');
    await p.succeeds('v1', b);
  });

  await step('a watch survives a cut, and ends with the rollout', async () => {
    const ended = run('rollout status p --watch --timeout 30m -o yaml');
    await watching();
    proxy.dropWatches();
    await p.succeeds('v1', c);
    const { status, out: report, err } = await ended;
    expect([status, parse(report)]).toMatchObject([0, { phase: 'Complete', observed: true }]);
    expect(err).toMatch(/^Revision \d: Progressing.*\nRevision \d: Complete, 3\/3 succeeded/s);
  });

  await step('a watch does not take the last outcome for that of an edit, and fails on a halt', async () => {
    expect(await diff(files(make.policy('p', holding('bad'))))).toEqual([
      `change ${a} staged`,
      `change ${b} staged approval`,
      `change ${c} staged`,
    ]);
    const lift = world.proxy.holdWatches(POLICIES);
    await p.edit('bad');
    const ended = run('rollout status p --watch');
    await watching().finally(lift);
    await p.succeeds('bad', a);
    await p.approve('prod');
    await p.reaches('bad', b);
    await p.report(b, 'NonCompliant; no quota');
    expect(await ended).toMatchObject({
      status: 1,
      out: expect.stringMatching(/ +p +NonCompliant +NonCompliant; no quota\n/),
      err: expect.stringMatching(/^The operator has yet to see.*Halted/s),
    });
    expect(await diff()).toEqual([`change ${c} staged halted`]);
    await expectExplained(b, 'violation', 'counts the cluster as failed');
    await expectExplained(c, 'compliant', 'has halted');
    await expectBoard({ phase: 'Halted', wave: 'prod' }, 'cnc');
    expect(await out('rollout retry p')).toContain(`Still NonCompliant: ${b}.`);
  });

  await step('a new edit supersedes it, and those that had the last one wait like the rest', async () => {
    await p.edit('v2');
    await p.succeeds('v2', b, a);
    await p.reaches('v2', c);
    await p.edit('v3');
    await p.reaches('v3', a);
    await expectExplained(c, 'compliant', 'where it waits for revision');
    expect(await out('status')).toMatch(/\/p +3 +0 +0 +0 +0\n/);
  });

  await step('a retry lifts the halt of a deadline', async () => {
    await p.configure({ progressDeadline: '1ms' });
    await p.shows({ phase: 'Halted', timedOut: true });
    await p.configure({ progressDeadline: '1h' });
    expect(await out('rollout status p')).toContain('rollout retry p');
    await run('rollout retry p');
    await p.succeeds('v3', a);
    await p.approve('prod');
    await p.succeeds('v3', b, c);
    await p.shows({ phase: 'Complete' });
  });

  await step(
    "an override's patch is staged for its clusters alone, and an exemption is a removal",
    async () => {
      const [patch, exemption] = [
        override('patch', [b], replacing('own')),
        override('spare', [c], { exempt: true }),
      ];
      expect(await diff(files(patch, exemption))).toEqual([`change ${b} staged approval`, `lose ${c}`]);
      expect(await out(`diff ${files(exemption)}`)).toContain('the override spare exempts it');
      await scene.create(patch);
      await p.shows({ phase: 'AwaitingApproval', progress: '0/1' });
      await expectExplained(b, 'compliant', 'The wave needs approval.');
      await expectExplained(c, 'compliant', 'holds nothing back');
      await scene.create(exemption);
      await scene.placedOn('p', [a, b]);
      await expectExplained(c, 'not-placed', 'PolicyOverride spare exempts');
    },
  );

  await step('a watch fails on a timeout and on a deletion', async () => {
    expect(await run('rollout status p --watch --timeout 1s')).toMatchObject(failing('Timed out'));
    await eventually(() => expect(proxy.openWatches()).toEqual([]));
    const ended = run('rollout status p --watch');
    await watching();
    await scene.delete(POLICY_ROLLOUTS, 'p');
    expect(await ended).toMatchObject(failing('was deleted'));
    expect(await run('rollout status p')).toMatchObject(failing('no rollout p'));
  });
});

test('the commands and the dashboard show the brakes on a set', async () => {
  await newScene();
  await scene.create(
    make.configMap('input', { value: 'v1' }),
    make.policy('p', valued('fromConfigMap "" "input" "value"')),
    make.policySet('set', ['p']),
    make.selecting('set', scene.clusters),
    make.binding('set', 'set', [make.setSubject('set')]),
  );
  await p.succeeds('v1', a, b, c);
  const targetRef = { kind: 'PolicySet', name: 'set' };
  await scene.create(rollout('p', { targetRef, onTemplateError: 'KeepLastGood', maxRemovals: 1 }));
  await p.shows({ phase: 'Complete', policies: ['p'] });

  await step('a kept replica shows everywhere, though the rollout is complete', async () => {
    await scene.delete(CONFIG_MAPS, 'input');
    await p.shows({ phase: 'Complete', failed: 3 });
    expect(await out('rollout status p')).toMatch(
      /PolicySet\/set.*\nPolicies: p\n.* TemplateError .*not found/s,
    );
    expect(await diff()).toEqual([`keep ${a} ${b} ${c} template-error`]);
    await expectExplained(a, 'compliant', 'its last good replica is kept');
    expect(await out('status')).toMatch(/\/p +Complete +\d +- +- +3 +0\n/);
    await expectBoard({ keepsLastGood: true }, 'ccc');
  });

  await step('a withdrawal is held until it is approved, even once the policy is gone', async () => {
    const lost = [`lose ${a} ${b} ${c} removals`];
    expect(await diff(files(make.policy('p', { disabled: true })))).toEqual(lost);
    await scene.decide('set', []);
    await p.shows({ removals: { held: true, clusters: 3 } });
    await expectExplained(a, 'not-placed', 'until its removal is approved');
    await expectBoard({ removalsHeld: true }, 'ccc');
    await expectMetric('held_removals', '', 3);

    await scene.delete(POLICIES, 'p');
    expect(await diff()).toEqual(lost);
    expect(await run('explain p')).toMatchObject(failing('holds back the removal of its replicas'));
    expect(await out('status')).toMatch(/has no policies.*\/p +Complete .* 3\n/s);
    expect(await out('rollout approve p --removals')).toContain(`from 3 clusters: ${a}, ${b}, ${c}.`);
    await scene.placedOn('p', []);
    await expectMetric('held_removals', '', 0);
  });
});

describe('with no operator to write the status', () => {
  beforeAll(async () => {
    await world.stopOperator();
    scene = await world.scene(0);
    return () => world.restart();
  });
  const targetRef = { kind: 'Policy', name: 'app' };
  const prod = { name: 'prod', decisionGroup: 'prod', approval: 'Manual' };
  const awaiting = {
    phase: 'AwaitingApproval',
    revision: 4,
    currentWave: 'prod',
    progress: '0/2',
    waves: [{ name: 'prod', phase: 'AwaitingApproval', clusters: 2, waiting: 2 }],
  };

  const create = (name: string, spec: JsonObject, dryRun = false) =>
    world.client.create(
      POLICY_ROLLOUTS,
      { metadata: { namespace: scene.namespace, name }, spec: { targetRef, ...spec } },
      { dryRun, strict: true },
    );
  const report = (name: string, status: JsonObject) => scene.patchStatus(POLICY_ROLLOUTS, name, status);

  test.each([
    [
      'progress',
      { message: 'later' },
      0,
      { 'approve.policy-propagator.io/prod': '4', 'by.approve.policy-propagator.io/prod': '4:admin' },
    ],
    ['revision', { revision: 5 }, 1, undefined],
  ])(
    'approve, overtaken by new %s, holds to the revision that it saw',
    async (name, change, status, written) => {
      await create(name, { waves: [prod] });
      await report(name, { observedGeneration: 1, ...awaiting });
      const lift = proxy.holdRequests({ verb: 'patch', name });
      const ended = run(`rollout approve ${name}`);
      await eventually(() => expect(proxy.count({ verb: 'patch', name })).toBe(1));
      await report(name, change);
      lift();
      expect((await ended).status).toBe(status);
      expect(objectAt(await scene.get(POLICY_ROLLOUTS, name), 'metadata', 'annotations')).toEqual(written);
    },
  );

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
      observedPolicies: [{ name: 'app', generation: 1 }],
      observedOverrides: 'o',
      failed: 1,
      failures: [{ cluster: 'east', policy: 'app', reason: 'NonCompliant', message: 'no quota' }],
      timedOut: true,
      retry: 'r',
      retriedAt: time,
      removals: { id: 1, held: true, clusters: 1, sample: ['east'] },
      rollback: {
        unserved: 1,
        cause: 'Halted',
        toRevision: 1,
        startedAt: '2027-01-04T01:00:00Z',
        staged: false,
        halted: false,
        pending: 1,
        restored: 2,
        compliant: 1,
        nonCompliant: 1,
        unrestorable: 0,
      },
      snapshot: { id: 'abc', parts: 1, bytes: 100, revision: 1 },
      rollbackError: 'e',
      leaving: ['q'],
      leftovers: { items: [{ type: 'Field', object: 'o', path: 'p' }], more: 1, replicas: 1 },
      history: [
        { revision: 1, outcome: 'Complete', changes: [{ type: 'PolicySpec', kind: 'Policy', name: 'p' }] },
      ],
      shutClusters: 1,
      nextOpening: '2027-01-04T01:00:00Z',
      conditions: [{ type: 'Halted', status: 'False', reason: 'R', message: '', lastTransitionTime: time }],
    };
    expect(Object.keys(status)).toEqual(expect.arrayContaining(Object.keys(rolloutStatusSchema.shape)));
    expect((await report('full', status)).status).toEqual(status);
    expect(await world.hub.kubectl(['get', 'policyrollout', 'full', '-n', scene.namespace])).toMatch(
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
});
