import { expect, test } from 'vitest';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { compare } from '../../../../src/inspect/preview/compare.js';
import { Grouping } from '../../../../src/inspect/preview/groups.js';
import { PreviewRenderer, type Preview } from '../../../../src/inspect/preview/renderer.js';
import { applied, appliedInsteadOf } from '../../../../src/inspect/source/apply/apply.js';
import { readView } from '../../../../src/inspect/source/hub-view.js';
import * as make from '../../../support/objects.js';
import { objectOf } from './command.js';

async function preview(spec: Record<string, string>, password = 'first-password'): Promise<Preview> {
  const manifests = [
    make.policy('p', make.templates(make.definition(spec))),
    make.secret('s', { k: password }),
  ];
  const view = await readView({ files: manifests.map((one) => ({ object: objectOf(one), file: 'f' })) });
  const options = { templates: { denylist: [] }, realKeys: true };
  const result = await new PreviewRenderer(view, view.roots[0]!, options).render({ cluster: 'a' });
  if (result.kind === 'none') throw new Error(result.reason);
  expect(result.failures).toEqual([]);
  return result;
}

const changed = (old: Preview, next: Preview, showsStale = true) =>
  compare({ old: old.replica, preview: next, earlier: undefined, showsStale })
    ?.lines.filter((line) => /^[-+]/.test(line))
    .map((line) => line.replace(/ +/, ''));

test('apply removes only what was applied before, and folds stringData in', () => {
  const kind = { apiVersion: 'v1', kind: 'Secret' };
  const last = JSON.stringify({ metadata: { labels: { old: 'x' } }, data: { gone: 'eA==' } });
  const annotations = { [ANNOTATIONS.lastApplied]: last, theirs: 'x' };
  const current = {
    ...kind,
    metadata: { name: 's', labels: { old: 'x' }, annotations },
    data: { gone: 'eA==', kept: 'eA==' },
  };
  expect(
    applied({ ...kind, metadata: { name: 's' }, data: {}, stringData: { k: 'v' } }, current).object,
  ).toEqual({
    ...kind,
    type: 'Opaque',
    metadata: { name: 's', annotations },
    data: { kept: 'eA==', k: 'dg==' },
  });
});

test("a tree lacks the labels and keys that only the other has, and keeps the hub's own", () => {
  const data = { gone: 'eA==', theirs: 'eA==' };
  const current = objectOf({
    ...make.secret('s', {}, { labels: { gone: 'x', theirs: 'x' } }),
    body: { data },
  });
  const other = objectOf(make.secret('s', { gone: 'x' }, { labels: { gone: 'x' } }));
  const result = appliedInsteadOf(objectOf(make.secret('s', {})), current, other);
  expect([result.metadata, result.data]).toEqual([
    { name: 's', labels: { theirs: 'x' } },
    { theirs: 'eA==' },
  ]);
});

test('an old clear secret is masked though nothing knows its value any longer', async () => {
  const spec = { x: '{{hub (lookup "v1" "Secret" "" "s").data.k | base64dec hub}}' };
  const old = await preview(spec);
  expect(changed(old, await preview(spec, 'second-password'), false)).toEqual([
    '-x: "*** (before)"',
    '+x: "*** (after)"',
  ]);
});

test('the clock and randomness hide no edit, and are none', async () => {
  const spec = { at: '{{hub now | date "2006" hub}}', token: '{{hub randAlpha 20 hub}}', size: 'small' };
  const old = await preview(spec);
  expect(changed(old, await preview(spec))).toBeUndefined();
  expect(changed(old, await preview({ ...spec, size: 'large' }))).toEqual(['-size: small', '+size: large']);
});

test("a cluster's name splits no group, also where it is an ordinary word", () => {
  const grouping = new Grouping();
  for (const cluster of ['prod', 'b', 'c']) {
    grouping.add(cluster, {
      policy: 'p',
      action: 'change',
      notes: [],
      diff: [` at: ${cluster}`, '+env: prod'],
    });
    grouping.add(cluster, { policy: 'q', action: 'change', notes: [], diff: [`+host: ${cluster}.example`] });
  }
  expect(grouping.groups()).toMatchObject([
    { policy: 'p', clusters: ['b', 'c', 'prod'], diff: [' at: prod', '+env: prod'] },
    { policy: 'q', clusters: ['b', 'c', 'prod'], diff: ['+host: <cluster>.example'] },
  ]);
});
