import { expect, test } from 'vitest';
import type { JsonObject } from '../../../../src/api/json.js';
import { POLICY_ROLLOUTS } from '../../../../src/api/resources.js';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { readRollouts } from '../../../../src/inspect/preview/rollouts.js';
import { Files } from '../../../../src/inspect/source/files.js';
import { ApiError } from '../../../../src/kube/errors.js';
import * as make from '../../../support/objects.js';
import { objectOf } from './command.js';
import { ALL, changedLines, diffOf, placed, viewOf } from './hub.js';

const WAVES = [
  { name: 'first', clusterSelector: { matchLabels: { at: 'c' } } },
  { name: 'second', clusterSelector: { matchLabels: { at: 'b' } }, approval: 'Manual' },
];
const second = (approval: string) => [{ name: 'second', phase: 'Succeeded', approval }];
const COMPLETE = { phase: 'Complete', revision: 1, completedRevision: 1, waves: second('Given') };
const rollout = (spec: JsonObject, status: JsonObject = COMPLETE, meta?: make.Meta) => ({
  ...make.manifest(
    POLICY_ROLLOUTS,
    'r',
    { spec: { targetRef: { kind: 'Policy', name: 'p' }, ...spec } },
    meta,
  ),
  status,
});
const small = placed({ size: 'small' });

/** Against small replicas on all clusters, each with a receipt and a history id. */
const diff = (spec: JsonObject, size: string, clusters = ALL) =>
  diffOf({
    delivered: small,
    annotations: { [ANNOTATIONS.receipt]: '{}', [ANNOTATIONS.parentHistoryId]: '7' },
    wanted: [...placed({ size }, clusters), rollout(spec)],
    showStale: true,
  });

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

test('bookkeeping is no difference, and brakes alone stage nothing', async () => {
  expect(await diff({ waves: WAVES }, 'small')).toEqual([]);
  const groups = await diff({ maxRemovals: 1 }, 'large');
  expect(groups).toMatchObject([{ action: 'change', clusters: ALL, notes: [] }]);
  expect(groups.map(changedLines)).toEqual([['-size: small', '+size: large']]);
});

test('only losses past maxRemovals are held', async () => {
  expect(await diff({ maxRemovals: 1 }, 'small', ['a', 'b'])).toMatchObject([{ action: 'lose', notes: [] }]);
  expect(await diff({ maxRemovals: 1 }, 'small', ['a'])).toMatchObject([
    { action: 'lose', clusters: ['b', 'c'], rollout: { holds: ['removals'] } },
  ]);
});

test("a deleted root's removals are held too, also where only the status still names it", async () => {
  const ofSet = rollout({ maxRemovals: 1, targetRef: { kind: 'PolicySet', name: 's' } }, { policies: ['p'] });
  for (const one of [rollout({ maxRemovals: '50%' }), ofSet])
    expect(await diffOf({ delivered: small, wanted: [one] })).toMatchObject([
      { action: 'lose', clusters: ALL, rollout: { name: 'default/r', holds: ['removals'] } },
    ]);
  const [free] = await diffOf({ delivered: small, wanted: [rollout({ maxRemovals: 3 })] });
  expect(free?.notes).toEqual(['its root policy does not exist']);
});

test.each([
  ['alone is served at once', ['a'], 'small', {}, COMPLETE, undefined],
  [
    'a wave that passed empty waits',
    ['a'],
    'small',
    {},
    { ...COMPLETE, waves: second('Owed') },
    ['staged', 'approval'],
  ],
  ['during a pause is held', ['a'], 'small', { paused: true }, COMPLETE, ['paused']],
  ['with an edit is staged', ['a'], 'large', {}, COMPLETE, ['staged', 'approval']],
  ['as the first is staged', [], 'small', {}, COMPLETE, ['staged', 'approval']],
  ['in mid-rollout is staged', ['a'], 'small', {}, { revision: 2 }, ['staged', 'approval']],
])('a cluster that joins %s', async (_, before, size, spec, status, holds) => {
  const groups = await diffOf({
    delivered: placed({ size: 'small' }, before),
    wanted: [...placed({ size }, ['a', 'b']), rollout({ waves: WAVES, ...spec }, status)],
  });
  const gain = groups.find(({ clusters }) => clusters.includes('b'));
  expect([gain?.action, gain?.rollout?.holds]).toEqual(['gain', holds]);
});

test('a halt and an approval bind the present revision, and not the one in the files', async () => {
  const annotations = { 'approve.policy-propagator.io/second': '2' };
  const halted = rollout({ waves: WAVES }, { phase: 'Halted', revision: 2 }, { annotations });
  const holds = async (base?: make.Manifest[]) =>
    (await diffOf({ delivered: small, base, wanted: [...placed({ size: 'large' }), halted] }))[1]?.rollout
      ?.holds;
  expect(await holds()).toEqual(['staged', 'halted']);
  expect(await holds(small)).toEqual(['staged', 'approval']);
});

test('KeepLastGood keeps a replica whose template fails', async () => {
  const broken = '{{hub fail "no" hub}}';
  expect(await diff({}, broken)).toMatchObject([{ action: 'change' }]);
  expect(await diff({ onTemplateError: 'KeepLastGood' }, broken)).toMatchObject([
    { action: 'keep', clusters: ALL, diff: [], rollout: { holds: ['template-error'] } },
  ]);
  const wanted = [...placed({ size: broken, other: 1 }), rollout({ onTemplateError: 'KeepLastGood' })];
  expect(await diffOf({ delivered: placed({ size: broken }), wanted })).toMatchObject([{ action: 'change' }]);
});

test('a malformed rollout in the files is an error', async () => {
  await expect(diff({ maxRemovals: '0' }, 'large')).rejects.toThrow(
    /^f: PolicyRollout default\/r: .*maxRemovals/,
  );
});

test('a hub without the CRD has no rollouts, and a refusal is noted', async () => {
  const { source } = await viewOf([]);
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
