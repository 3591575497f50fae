// Holds what the previews take an apply to do against what kubectl and a real API server do.
import { expect, test } from 'vitest';
import { objectAt, valueAt, type JsonObject } from '../../src/api/json.js';
import { withoutBookkeeping } from '../../src/api/object.js';
import { CONFIG_MAPS, PLACEMENTS, POLICY_ROLLOUTS } from '../../src/api/resources.js';
import { applied } from '../../src/inspect/source/apply/apply.js';
import { applying, CLIENT_SIDE, FLUX, serverSide } from '../support/applying.js';
import * as make from '../support/objects.js';
import { useWorld } from '../support/world.js';
import { objectOf } from '../unit/inspect/preview/command.js';

const world = useWorld();
const { fileOf, send } = applying(world);

const data = (keys: string, meta?: make.Meta) =>
  make.configMap('c', Object.fromEntries(Array.from(keys, (key) => [key, 'x'])), meta);
const placement = (spec: JsonObject) => make.manifest(PLACEMENTS, 'p', { spec });
const waves = (...items: JsonObject[]) =>
  make.manifest(POLICY_ROLLOUTS, 'r', { spec: { targetRef: { kind: 'Policy', name: 'p' }, waves: items } });
const wave = (name: string, fields: JsonObject = {}) => ({
  name,
  clusterSelector: { matchLabels: { at: name } },
  ...fields,
});
const withNull = (size: string) => make.policy('p', make.templates(make.definition({ size, unset: null })));
const [A, B] = [serverSide('a'), serverSide('b')];

interface Case {
  readonly name: string;
  readonly earlier: readonly (readonly [readonly string[], make.Manifest])[];
  readonly last: readonly [readonly string[], make.Manifest];
  readonly fieldManager?: string;
  readonly doubt?: RegExp;
}

const CASES: readonly Case[] = [
  {
    name: 'labels and annotations go',
    earlier: [[A, data('ab', { labels: { l: 'x' }, annotations: { n: 'x' } })]],
    last: [A, data('a')],
  },
  {
    name: 'a shared field stays',
    earlier: [
      [A, data('abc')],
      [B, data('bd')],
    ],
    last: [A, data('a')],
    fieldManager: 'a',
  },
  {
    name: 'a field that its creator shares stays',
    earlier: [
      [['create'], data('ab')],
      [A, data('abc')],
    ],
    last: [A, data('a')],
  },
  {
    name: 'two appliers leave a doubt',
    earlier: [
      [A, data('ab')],
      [B, data('a')],
    ],
    last: [A, data('a')],
    doubt: /a and b have each/,
  },
  {
    name: 'both ways of applying leave a doubt',
    earlier: [
      [A, data('a')],
      [CLIENT_SIDE, data('ab')],
    ],
    last: [A, data('a')],
    doubt: /both client-side and server-side/,
  },
  {
    name: "kubectl's own move to server-side apply leaves none",
    earlier: [
      [CLIENT_SIDE, data('ab')],
      [A, data('ab')],
    ],
    last: [A, data('a')],
  },
  {
    name: 'defaults come back',
    earlier: [[A, placement({ sortBy: 'Score', numberOfClusters: 1, prioritizerPolicy: { mode: 'Exact' } })]],
    last: [A, placement({ prioritizerPolicy: { configurations: [] } })],
  },
  {
    name: 'defaults are no removal',
    earlier: [[['create'], placement({ tolerations: [{ key: 'k' }] })]],
    last: [['replace'], placement({ tolerations: [{ key: 'k' }] })],
  },
  {
    name: "a map list keeps another's items",
    earlier: [
      [A, waves(wave('one', { approval: 'Manual' }), wave('two'))],
      [B, waves(wave('three'))],
    ],
    last: [A, waves(wave('one'), wave('four'))],
    fieldManager: 'a',
  },
  {
    name: 'a Secret loses a key of data',
    earlier: [[A, { ...make.secret('s', {}), body: { data: { a: 'eA==', b: 'eA==' } } }]],
    last: [A, make.secret('s', { a: 'y' })],
  },
  {
    name: 'a patch drops a null',
    earlier: [[CLIENT_SIDE, withNull('s')]],
    last: [CLIENT_SIDE, withNull('m')],
  },
  {
    name: 'a dropped null stays away',
    earlier: [
      [CLIENT_SIDE, withNull('s')],
      [CLIENT_SIDE, withNull('m')],
    ],
    last: [CLIENT_SIDE, withNull('m')],
  },
  {
    name: 'a null that was created stays',
    earlier: [[CLIENT_SIDE, withNull('s')]],
    last: [CLIENT_SIDE, withNull('s')],
  },
  { name: 'server-side apply keeps a null', earlier: [[A, withNull('s')]], last: [A, withNull('m')] },
];

function contentOf(object: JsonObject | undefined): JsonObject {
  const { labels, annotations } = objectAt(object && withoutBookkeeping(object), 'metadata') ?? {};
  return { labels, annotations, data: object?.data, spec: object?.spec };
}

test.each(CASES)('$name', async ({ earlier, last: [how, manifest], fieldManager, doubt }) => {
  const scene = await world.scene(0);
  const read = () => scene.get(manifest.resource, manifest.metadata.name);
  for (const [way, one] of earlier) await send(scene, way, fileOf(one));
  const wanted = objectOf({ ...manifest, metadata: { ...manifest.metadata, namespace: scene.namespace } });
  const predicted = applied(wanted, await read(), fieldManager);
  expect(predicted.doubt?.reason).toEqual(doubt && expect.stringMatching(doubt));
  await send(scene, how, fileOf(manifest));
  // A doubt errs towards removal, so there the server may keep more.
  if (doubt)
    expect(contentOf(await read()).data).toMatchObject(objectAt(predicted.object, 'data') ?? { lost: 'all' });
  else expect(contentOf(predicted.object)).toEqual(contentOf(await read()));
  expect(predicted.doubt?.fields).toEqual(doubt && ['data.b']);
});

test("Flux's own labels are not taken to be removed, and what was added by hand is", async () => {
  const scene = await world.scene(0);
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'site' };
  await send(scene, serverSide(FLUX), fileOf(data('a', { labels })));
  await world.hub.kubectl(['label', '-n', scene.namespace, 'configmap/c', 'by=hand']);
  const { object, doubt } = applied(objectOf(data('a')), await scene.get(CONFIG_MAPS, 'c'));
  expect(valueAt(object, 'metadata', 'labels')).toEqual(labels);
  expect(doubt?.fields).toEqual(['metadata.labels.by']);
});
