import { expect, test } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { POLICY_ROLLOUTS } from '../../../src/api/resources.js';
import { ANNOTATIONS } from '../../../src/api/well-known.js';
import { ApiError } from '../../../src/kube/errors.js';
import { diffHub } from '../../../src/preview/diff.js';
import { Files } from '../../../src/preview/files.js';
import { manifestOf, Renderer } from '../../../src/preview/renderer.js';
import { readRollouts } from '../../../src/preview/rollouts.js';
import { readView } from '../../../src/preview/view.js';
import * as make from '../../support/objects.js';
import { objectOf } from './command.js';

const templates = { denylist: [] };
const ALL = ['a', 'b', 'c'];
const WAVES = [
  { name: 'first', clusterSelector: { matchLabels: { at: 'c' } } },
  { name: 'second', clusterSelector: { matchLabels: { at: 'b' } }, approval: 'Manual' },
];
const rollout = (spec: JsonObject) =>
  make.manifest(POLICY_ROLLOUTS, 'r', { spec: { targetRef: { kind: 'Policy', name: 'p' }, ...spec } });

const viewOf = (size: string, placed: string[], ...more: make.Manifest[]) =>
  readView({
    files: [
      ...ALL.map((name) => make.managedCluster(name, { at: name })),
      make.policy('p', make.templates(make.definition({ size }))),
      ...make.selecting('some', placed),
      make.binding('b', 'some', ['p']),
      ...more,
    ].map((one) => ({ object: objectOf(one), file: 'f' })),
  });

/** Against small replicas on all clusters, each with a receipt. */
async function diff(spec: JsonObject, size: string, placed = ALL) {
  const old = await viewOf('small', ALL);
  const renderer = new Renderer(old, old.roots[0]!, { templates, realKeys: true });
  const items: JsonObject[] = [];
  for (const cluster of ALL) {
    const preview = await renderer.render({ cluster });
    if (preview.kind === 'none') throw new Error(preview.reason);
    const annotations = { ...preview.replica.annotations, [ANNOTATIONS.receipt]: '{}' };
    items.push(JSON.parse(JSON.stringify(manifestOf({ ...preview.replica, annotations }))));
  }
  const view = {
    ...(await viewOf(size, placed, rollout(spec))),
    async *replicas() {
      yield { items };
    },
  };
  const { rollouts } = await readRollouts(view);
  return diffHub({ view, base: undefined, templates, rollouts }, () => {});
}

test('changes come by wave, in order, and say what holds them', async () => {
  const groups = await diff({ waves: WAVES, paused: true }, 'large');
  expect(groups.map(({ clusters, rollout }) => [clusters, rollout?.wave, rollout?.holds])).toEqual([
    [['c'], 'first', ['staged', 'paused']],
    [['b'], 'second', ['staged', 'paused', 'approval']],
    [['a'], 'remaining', ['staged', 'paused']],
  ]);
  expect(groups[1]?.notes).toEqual([
    'it is staged by the rollout default/r, which is paused; the wave needs approval',
  ]);
});

test('a receipt is no difference, and brakes alone stage nothing', async () => {
  expect(await diff({ waves: WAVES }, 'small')).toEqual([]);
  const groups = await diff({ maxRemovals: 1 }, 'large');
  expect(groups).toMatchObject([{ action: 'change', clusters: ALL, notes: [] }]);
  expect(groups[0]?.diff.join()).not.toContain(ANNOTATIONS.receipt);
});

test('only losses past maxRemovals are held', async () => {
  expect(await diff({ maxRemovals: 1 }, 'small', ['a', 'b'])).toMatchObject([{ action: 'lose', notes: [] }]);
  expect(await diff({ maxRemovals: 1 }, 'small', ['a'])).toMatchObject([
    { action: 'lose', clusters: ['b', 'c'], rollout: { holds: ['removals'] } },
  ]);
});

test('KeepLastGood keeps a replica whose template fails', async () => {
  const broken = '{{hub fail "no" hub}}';
  expect(await diff({}, broken)).toMatchObject([{ action: 'change' }]);
  expect(await diff({ onTemplateError: 'KeepLastGood' }, broken)).toMatchObject([
    { action: 'keep', clusters: ALL, diff: [], rollout: { holds: ['template-error'] } },
  ]);
});

test('a hub without the CRD has no rollouts, and a refusal is noted', async () => {
  const { source } = await viewOf('small', ALL);
  const read = (status: number, ...manifests: make.Manifest[]) =>
    readRollouts({
      source: { ...source, find: () => Promise.reject(new ApiError(status, 'Refused', 'no')) },
      files: new Files(
        manifests.map((one) => ({ object: objectOf(one), file: 'f' })),
        'default',
      ),
    });
  expect(await read(404)).toEqual({ rollouts: [], notes: [] });
  expect((await read(404, rollout({}))).notes.join()).toContain('does not serve policyrollouts');
  expect((await read(403)).notes.join()).toContain('may not list policyrollouts');
  await expect(read(500)).rejects.toThrow();
});
