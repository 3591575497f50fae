import { beforeAll, expect, test } from 'vitest';
import { stringAt, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import {
  MAINTENANCE_WINDOWS,
  POLICIES,
  POLICY_ROLLOUTS,
  ROLLOUT_SNAPSHOTS,
} from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import type { Explanation } from '../../src/inspect/explain/explanation.js';
import type { Group } from '../../src/inspect/preview/groups.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { policy, type Manifest } from '../support/objects.js';
import { HubProxy } from '../support/proxy.js';
import { canaryThenProd, govern, holding, rollout, stageIn, wave } from '../support/rollout.js';
import { current, later, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld, type Scene } from '../support/world.js';
import { command, textOf } from '../unit/inspect/preview/command.js';

const world = useWorld();
const VIOLATION = 'NonCompliant; violation - configmaps [app] found but not as specified';
let kubeconfig: string;

beforeAll(async () => {
  const proxy = await HubProxy.start(world.hub);
  const parts = { server: proxy.url, ca: '', name: 'admin', user: { token: world.hub.token } };
  kubeconfig = world.hub.folder.write('window-tools', formatKubeconfig(parts));
  return () => proxy.stop();
});

const files = (...manifests: Manifest[]) => `-f ${world.hub.folder.write('input.yaml', textOf(manifests))}`;
const failing = (message: string) => ({ status: 1, out: '', err: expect.stringContaining(message) });

function toolsFor({ namespace }: Scene) {
  const run = (line: string) => command(...line.split(' '), '--kubeconfig', kubeconfig, '-n', namespace);
  const groups = async (flags = ''): Promise<Group[]> => {
    const all: Group[] = JSON.parse((await run(`diff -o json ${flags}`.trim())).out).groups;
    return all.filter((group) => group.policy.startsWith(`${namespace}/`));
  };
  return {
    run,
    groups,
    out: async (line: string) => (await run(line)).out,
    explain: async (name: string, cluster: string): Promise<Explanation> =>
      JSON.parse((await run(`explain ${name} --cluster ${cluster} -o json`)).out),
  };
}

test('a halted revision is undone, and every command says so', async () => {
  const { scene, p, a, b } = await stageIn(world);
  const { run, out, explain, groups } = toolsFor(scene);
  await govern(p, canaryThenProd(scene));
  expect(await run('rollout undo p')).toMatchObject(failing('No content from before revision 1'));
  await p.edit('bad');
  await p.reaches('bad', a);
  await p.report(a, VIOLATION);
  await p.shows({ phase: 'Halted' });
  expect(await out('rollout status p')).toContain(`rollout undo p -n ${scene.namespace} --revision 2`);
  expect(await run('rollout undo p --revision 1')).toMatchObject(failing('at revision 2, not 1'));
  expect(await out('rollout undo p')).toContain('go back to revision 1, at once');
  await p.succeeds('v1', a);
  await p.shows({ rollback: { compliant: 1 } });
  expect(await run('rollout status p --watch')).toMatchObject({
    status: 1,
    out: expect.stringContaining('Back to revision 1: 1 restored (1 compliant).'),
  });
  expect(await run('rollout undo p --now')).toMatchObject(failing('already rolled back'));
  expect(await run('rollout approve p --wave prod')).toMatchObject(failing('is rolled back'));

  for (const cluster of [a, b])
    expect(await explain('p', cluster)).toMatchObject({
      outcome: 'compliant',
      summary: expect.stringContaining('rolled the change back'),
    });
  expect(await out(`explain p --cluster ${a}`)).toContain('The cluster is back on revision 1.');
  expect(JSON.parse(await out('status -o json')).policies).toMatchObject([{ deliveryFailures: 0 }]);
  const holds = async (flags?: string) => (await groups(flags)).map((group) => group.rollout?.holds[0]);
  expect(new Set(await holds())).toEqual(new Set(['rolled-back']));
  expect(new Set(await holds(files(policy('p', holding('bad')))))).toEqual(new Set(['rolled-back']));
  expect(await holds(files(policy('p', holding('fixed'))))).toEqual(['staged', 'staged']);
  expect(await holds(files(policy('p', holding('v1'))))).toEqual([]);
  expect(await out('diff')).not.toContain('behind its root');

  expect(await out('rollout retry p')).toContain('delivered again as a new revision');
  await p.reaches('bad', a);
});

test('a completed revision goes back through the waves, and --now hurries that', async () => {
  const { scene, p, a, b } = await stageIn(world);
  const { run, out } = toolsFor(scene);
  await govern(p, { waves: [wave('canary', [a])] });
  await p.edit('v2');
  await p.succeeds('v2', a, b);
  await p.shows({ phase: 'Complete', revision: 2 });
  expect(await out('rollout undo p')).toContain('wave by wave');
  await p.reaches('v1', a);
  await p.report(a, VIOLATION);
  await p.shows({ rollback: { halted: true } });
  expect(await out('rollout status p')).toContain(`rollout undo p -n ${scene.namespace} --now`);
  expect(await out(`explain p --cluster ${b}`)).toContain('is yet to go back');
  expect(await run('rollout undo p')).toMatchObject(failing('add --now'));
  expect(await out('rollout undo p --now')).toContain('remaining 1 cluster');
  await p.reaches('v1', b);
});

test('a cluster that lost the policy by a rollback is no delivery failure', async () => {
  const { scene, p, a } = await stageIn(world);
  const { run, explain, groups } = toolsFor(scene);
  await scene.create(rollout('p', canaryThenProd(scene)));
  await scene.place(policy('p', holding('v1')));
  await p.reaches('v1', a);
  await p.shows({ phase: 'Progressing', waves: [{ progressing: 1 }, {}, {}] });
  expect((await run('rollout undo p')).status).toBe(0);
  await scene.placedOn('p', []);
  expect(await explain('p', a)).toMatchObject({
    outcome: 'awaiting',
    summary: expect.stringContaining('rolled its delivery back'),
  });
  expect(await groups()).toMatchObject([{ action: 'gain', rollout: { holds: ['rolled-back'] } }]);
});

test('an undo that the operator refuses, or never sees, is not taken for done', async () => {
  const { scene, p, a, b } = await stageIn(world);
  const { run } = toolsFor(scene);
  await govern(p, { waves: [wave('canary', [a])] });
  await p.edit('v2');
  await p.succeeds('v2', a, b);
  await p.shows({ phase: 'Complete', revision: 2 });
  await world.stopOperator();
  expect(await run('rollout undo p --timeout 1s')).toMatchObject(failing('has not answered'));
  expect((await run('rollout status p --watch --timeout 1s')).status).toBe(1);

  const snapshots = await world.client.list(ROLLOUT_SNAPSHOTS, { namespace: scene.namespace });
  for (const snapshot of snapshots) await scene.delete(ROLLOUT_SNAPSHOTS, versionOf(snapshot).name);
  const undoing = run('rollout undo p --now');
  await eventually(async () =>
    expect(
      stringAt(await scene.get(POLICY_ROLLOUTS, 'p'), 'metadata', 'annotations', ROLLOUT_ANNOTATIONS.undoNow),
    ).toBe('2'),
  );
  await world.restart();
  expect(await undoing).toMatchObject(failing('The operator refused.'));
  expect(await run('rollout status p --watch')).toMatchObject({
    status: 1,
    out: expect.stringContaining('The undo was refused.'),
  });
});

test('what a window holds is held, and a suspended replica is no difference', async () => {
  const { scene, p, a, b } = await stageIn(world);
  const { run, out, explain, groups } = toolsFor(scene);
  const times = later();
  const window = (spec: JsonObject) =>
    maintenanceWindow(scene.namespace, [a], { enforcement: 'InWindow', ...spec });
  await scene.place(policy('p', { ...holding('v1'), remediationAction: 'enforce' }));
  await scene.place(policy('old'));
  await scene.placedOn('old', [a, b]);
  await p.succeeds('v1', a, b);
  const switching = await groups(files(window(times)));
  expect(switching.find(({ policy: key }) => key.endsWith('/p'))).toMatchObject({
    action: 'change',
    clusters: [a],
    notes: [expect.stringContaining('would only inform')],
  });

  await scene.create(window(times));
  await eventually(async () =>
    expect(stringAt(await scene.replica('p', a), 'spec', 'remediationAction')).toBe('inform'),
  );
  expect(await groups()).toEqual([]);
  expect(await explain('p', a)).toMatchObject({
    outcome: 'compliant',
    summary: expect.stringContaining(
      `only informs until the cluster's maintenance window opens at ${times.start}`,
    ),
  });

  await p.edit('v2');
  await scene.place(policy('new'));
  await scene.delete(POLICIES, 'old');
  await p.reaches('v2', b);
  await scene.placedOn('new', [b]);
  await scene.placedOn('old', [a]);
  const held = { summary: expect.stringContaining(`the next opening is at ${times.start}`) };
  expect(await explain('p', a)).toMatchObject({ outcome: 'compliant', ...held });
  expect(await explain('new', a)).toMatchObject({ outcome: 'awaiting', ...held });
  expect(await out(`explain p --cluster ${a}`)).toContain('- A change is held');
  expect((await run('explain old')).err).toContain('The removal of 1 of its replicas is held.');
  expect(await out('plan p')).toContain('A change is held');
  expect(await out('status')).toContain('Maintenance windows hold 2 changes on 1 cluster');
  const gate = {
    clusters: [a],
    window: { cause: 'Outside', names: [scene.namespace], nextOpening: times.start },
  };
  expect(await groups()).toMatchObject(['gain', 'lose', 'change'].map((action) => ({ action, ...gate })));
  for (const format of ['text', 'markdown'])
    expect(await out(`diff -o ${format}`)).toContain(`1 cluster (held until ${times.start})`);

  const released = await groups(files(window(current())));
  expect(released.map(({ action, window: hold }) => [action, hold])).toEqual([
    ['gain', undefined],
    ['lose', undefined],
    ['change', undefined],
  ]);
  expect(released[2]?.notes.join()).toContain('would enforce again');
  await scene.delete(MAINTENANCE_WINDOWS, scene.namespace);
});

test('a rollout that waits for a window gives the next opening', async () => {
  const { scene, p, a } = await stageIn(world);
  const { run, out } = toolsFor(scene);
  const times = later();
  await govern(p, canaryThenProd(scene));
  await scene.create(maintenanceWindow(scene.namespace, [a], times));
  await p.edit('v2');
  await p.shows({ nextOpening: times.start });
  for (const line of ['rollout status', 'rollout status p', `explain p --cluster ${a}`])
    expect(await out(line)).toContain(times.start);
  expect((await run('rollout status p --watch --timeout 1s')).err).toContain(
    `next opening at ${times.start}`,
  );
});
