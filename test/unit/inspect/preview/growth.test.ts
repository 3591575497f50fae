import { expect, test } from 'vitest';
import { POLICY_OVERRIDES, POLICY_ROLLOUTS } from '../../../../src/api/resources.js';
import { diffHub } from '../../../../src/inspect/preview/diff.js';
import { renderFiles } from '../../../../src/inspect/preview/render.js';
import { readRollouts } from '../../../../src/inspect/preview/rollouts.js';
import { readView } from '../../../../src/inspect/source/hub-view.js';
import * as make from '../../../support/objects.js';
import { ReadCounter } from '../../../support/read-counter.js';
import { objectOf } from './command.js';

const templates = { denylist: [] };
const rollout = (kind: string, name: string) =>
  make.manifest(POLICY_ROLLOUTS, name, { spec: { targetRef: { kind, name }, maxRemovals: 0 } });
const override = (name: string) =>
  make.manifest(POLICY_OVERRIDES, name, {
    spec: { policyName: name, reason: 'r', clusterSelector: { matchLabels: { no: 'such' } }, exempt: true },
  });
const lookingUp = (name: string, value: string) =>
  make.policy(name, make.templates(make.definition({ value })));

const LAYOUTS: Record<string, (names: string[]) => make.Manifest[]> = {
  'one binding for all': (names) => [
    ...names.map((name) => make.policy(name)),
    make.placement('x'),
    make.binding('x', 'x', names),
  ],
  'objects of its own for each': (names) =>
    names.flatMap((name) => [
      lookingUp(name, `{{hub fromConfigMap "" "${name}" "k" hub}}`),
      make.configMap(name, { k: 'v' }),
      make.placement(name),
      make.binding(name, name, [name]),
      override(name),
      rollout('Policy', name),
    ]),
  'one set under a rollout': (names) => [
    ...names.map((name) => make.policy(name)),
    make.policySet('s', names, Object.fromEntries(names.map((name) => [name, ['elsewhere']]))),
    make.placement('x'),
    make.binding('x', 'x', [make.setSubject('s')]),
    rollout('PolicySet', 's'),
  ],
  'a namespace for each': (names) =>
    names.flatMap((namespace) =>
      [
        make.policy('p'),
        make.policySet('s', ['p']),
        make.placement('x'),
        make.binding('x', 'x', [make.setSubject('s')]),
      ].map((one) => ({ ...one, metadata: { ...one.metadata, namespace } })),
    ),
  'a label selector for each': (names) => [
    ...names.flatMap((name) => [
      lookingUp(name, `{{hub len (lookup "v1" "ConfigMap" "" "" "for=${name}").items hub}}`),
      make.configMap(name, { k: 'v' }, { labels: { for: name } }),
    ]),
    make.placement('x'),
    make.binding('x', 'x', names),
  ],
};

/** How often the files and the view are read, to render so many policies and then to compare them. */
async function readsFor(layout: string, count: number): Promise<number> {
  const counter = new ReadCounter();
  const names = Array.from({ length: count }, (_, index) => `p${index}`);
  const files = [make.managedCluster('a'), ...LAYOUTS[layout]!(names)].map((one) => ({
    object: counter.watch(objectOf(one)),
    file: 'f',
  }));
  const view = counter.watch(await readView({ files }));
  const failures = [];
  for await (const shown of renderFiles(view, { clusters: [], assumed: [], templates, note: () => {} }))
    failures.push(shown.failures);
  expect(failures).toEqual(names.map(() => []));
  const { rollouts } = counter.watch(await readRollouts(view));
  const groups = await diffHub({ view, base: view, templates, rollouts }, () => {});
  expect(groups.map(({ action }) => action)).toEqual(names.map(() => 'gain'));
  return counter.reads;
}

test.each(Object.keys(LAYOUTS))('four times the policies take four times the reads: %s', async (layout) => {
  expect((await readsFor(layout, 120)) / (await readsFor(layout, 30))).toBeLessThan(4.2);
});
