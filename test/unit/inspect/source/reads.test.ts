import { expect, test } from 'vitest';
import type { JsonObject } from '../../../../src/api/json.js';
import { CONFIG_MAPS, SECRETS } from '../../../../src/api/resources.js';
import { KEY_SECRET_NAME } from '../../../../src/api/well-known.js';
import { countingReads } from '../../../../src/inspect/source/counted-reads.js';
import type { HubSource } from '../../../../src/inspect/source/hub-source.js';
import { listingKeys } from '../../../../src/inspect/source/listed-keys.js';
import type { Filter } from '../../../../src/inspect/source/object-source.js';
import { sharingReads } from '../../../../src/inspect/source/shared-reads.js';

const CLUSTERS = Array.from({ length: 40 }, (_, index) => `cluster-${index}`);
const keyIn = (namespace: string): JsonObject => ({ metadata: { namespace, name: KEY_SECRET_NAME } });

/** A hub with a key for each cluster, which records what it is asked. */
function hubOf(refuses: (filter: Filter) => boolean = () => false): HubSource & { asked: Filter[] } {
  const asked: Filter[] = [];
  return {
    asked,
    resourceOf: () => Promise.resolve(SECRETS),
    async *pages() {},
    async find(_, filter) {
      asked.push(filter);
      if (refuses(filter)) throw new Error('refused');
      return CLUSTERS.filter((cluster) => !filter.namespace || cluster === filter.namespace).map(keyIn);
    },
  };
}

async function expectEveryKey(source: HubSource): Promise<void> {
  const find = (namespace: string) => source.find(SECRETS, { namespace, name: KEY_SECRET_NAME });
  for (const cluster of CLUSTERS) expect(await find(cluster)).toEqual([keyIn(cluster)]);
  expect(await find('keyless')).toEqual([]);
}

test('the keys of many clusters come from one list', async () => {
  const hub = hubOf();
  await expectEveryKey(listingKeys(hub));
  expect(hub.asked.slice(16)).toEqual([{ name: KEY_SECRET_NAME }]);
});

test('a caller who may not list keys gets each by itself, and the list is tried once', async () => {
  const hub = hubOf(({ namespace }) => !namespace);
  await expectEveryKey(listingKeys(hub));
  expect(hub.asked.filter(({ namespace }) => !namespace)).toHaveLength(1);
});

test('only reads of the same kind and filter share an answer', async () => {
  const hub = hubOf();
  const { find } = sharingReads(hub);
  await Promise.all([find(SECRETS, {}), find(SECRETS, { namespace: '', metadataOnly: false })]);
  expect(hub.asked).toHaveLength(1);
  await find(CONFIG_MAPS, {});
  for (const filter of [{ namespace: 'a' }, { name: 'a' }, { selector: 'a' }, { metadataOnly: true }])
    await find(SECRETS, filter);
  expect(hub.asked).toHaveLength(6);
});

test('a read that failed is made again', async () => {
  let isDown = true;
  const { find } = sharingReads(hubOf(() => isDown));
  await expect(find(SECRETS, {})).rejects.toThrow('refused');
  isDown = false;
  expect(await find(SECRETS, {})).toHaveLength(CLUSTERS.length);
});

test('the count of objects read runs on from one read to the next', async () => {
  const totals: number[] = [];
  const { find } = countingReads(hubOf(), (total) => totals.push(total));
  await find(SECRETS, {});
  await find(SECRETS, { namespace: 'cluster-0' });
  expect(totals).toEqual([40, 41]);
});
