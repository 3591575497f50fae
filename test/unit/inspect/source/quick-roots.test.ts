import { expect, test } from 'vitest';
import type { JsonObject } from '../../../../src/api/json.js';
import { keyOf, versionOf } from '../../../../src/api/object.js';
import { MANAGED_CLUSTERS, NAMESPACES, POLICIES, type Resource } from '../../../../src/api/resources.js';
import { LABELS } from '../../../../src/api/well-known.js';
import type { HubSource } from '../../../../src/inspect/source/hub-source.js';
import { labelIndexOf } from '../../../../src/inspect/source/label-index.js';
import type { Filter } from '../../../../src/inspect/source/object-source.js';
import { withQuickRoots } from '../../../../src/inspect/source/quick-roots.js';

const CLUSTERS = Array.from({ length: 100 }, (_, index) => `c${index}`);
const policy = (namespace: string, name: string, labels = {}): JsonObject => ({
  metadata: { namespace, name, labels },
});
const replica = (name: string): JsonObject => policy('c0', name, { [LABELS.rootPolicy]: name });
const USUAL = [replica('a.p'), replica('a.q'), policy('a-b', 'p'), policy('a', 'p')];

function hubOf(policies: JsonObject[], refused?: Resource): HubSource & { scans: () => number } {
  let scans = 0;
  const select = ({ namespace, selector }: Filter): JsonObject[] => {
    if (!namespace) scans++;
    const found = policies.filter((one) => !namespace || versionOf(one).namespace === namespace);
    return selector ? labelIndexOf(found)(selector) : found;
  };
  return {
    scans: () => scans,
    resourceOf: () => Promise.resolve(POLICIES),
    async find(resource, filter) {
      if (resource === refused) throw new Error('refused');
      if (resource === POLICIES) return select(filter);
      const names = resource === MANAGED_CLUSTERS ? CLUSTERS : ['a', 'a-b', ...CLUSTERS];
      return names.map((name) => ({ metadata: { name } }));
    },
    async *pages(_, filter) {
      yield { items: select(filter), resourceVersion: '1' };
    },
  };
}

async function readRoots(hub: HubSource): Promise<string[]> {
  const roots = await hub.find(POLICIES, { selector: `!${LABELS.rootPolicy}` });
  return roots.map((root) => keyOf(versionOf(root)));
}

async function readAll(hub: HubSource): Promise<string[]> {
  const keys = await readRoots(hub);
  for await (const { items } of hub.pages(POLICIES, { selector: `${LABELS.rootPolicy} in (a.p)` }))
    keys.push(...items.map((item) => keyOf(versionOf(item))));
  return keys;
}

test('a large hub is gone through once', async () => {
  const hub = hubOf(USUAL);
  expect(await withQuickRoots(hub, readAll)).toEqual(['a-b/p', 'a/p', 'c0/a.p']);
  expect(hub.scans()).toBe(1);
});

test('the replicas of one name take no second pass', async () => {
  const hub = hubOf(USUAL);
  const found = await withQuickRoots(hub, async (source) => {
    const keys = await readRoots(source);
    for await (const { items } of source.pages(POLICIES, { name: 'a.q' }))
      keys.push(...items.map((item) => keyOf(versionOf(item))));
    return keys;
  });
  expect(found).toEqual(['a-b/p', 'a/p', 'c0/a.q']);
  expect(hub.scans()).toBe(1);
});

test.each(['c1', 'deleted'])('a root in the namespace %s is not missed', async (namespace) => {
  const hub = hubOf([...USUAL, policy(namespace, 'p')]);
  for (const read of [readRoots, readAll]) expect(await withQuickRoots(hub, read)).toEqual(await read(hub));
});

test('it needs no right to list namespaces', async () => {
  expect(await withQuickRoots(hubOf(USUAL, NAMESPACES), readRoots)).toEqual(['a-b/p', 'a/p']);
});
