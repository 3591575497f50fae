import { expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../../src/api/resources.js';
import { readListText } from '../../../src/kube/list-text.js';
import { readEvents } from '../../../src/kube/watch-stream.js';
import { mockServer, type Call } from './mock-server.js';

/** Serves `count` objects, and cuts a page short once it is surely too large. */
const serving =
  (count: number, itemAt: (index: number) => object, mostOnPage = count) =>
  ({ query, reply }: Call) => {
    const from = Number(query.continue ?? 0);
    const to = Math.min(from + Math.min(Number(query.limit), mostOnPage), count);
    const items = Array.from({ length: to - from }, (_, index) => itemAt(from + index));
    reply({ metadata: { resourceVersion: '1', continue: to < count ? String(to) : undefined }, items });
  };

test('pages shrink for large objects and grow again, and no object is lost', async () => {
  const bulk = 'x'.repeat(1e6);
  const { client, calls } = await mockServer(
    serving(900, (index) => ({ index, data: index < 20 ? bulk : '' })),
  );
  const listed = await client.list(CONFIG_MAPS);
  expect(listed.map(({ index }) => index)).toEqual([...Array(900).keys()]);
  expect(calls.map(({ query }) => Number(query.limit))).toEqual([500, 10, 4, 4, 4, 8, 32, 128, 500, 500]);
});

test.each([undefined, 1])(
  'a long page is read in parts, whatever its strings hold, with indent %s',
  async (indent) => {
    const items = Array.from({ length: 30 }, (_, index) => ({
      index,
      items: [{}, {}],
      text: '"items":[],\\'.repeat(9000),
    }));
    const metadata = { resourceVersion: '7', continue: '"items":[', items: [1] };
    for (const list of [
      { metadata, items },
      { items, kind: 'items', metadata },
    ]) {
      const { parts, ...head } = await readListText(JSON.stringify(list, null, indent), 'configmaps');
      const read = [...parts];
      expect(head).toEqual({ resourceVersion: '7', next: metadata.continue });
      expect(read.length).toBeGreaterThan(4);
      expect(read.flat()).toEqual(items);
    }
  },
);

test('a server that sends too much whatever is asked gives an error that names the limit', async () => {
  const { client, calls } = await mockServer(serving(1, () => ({ data: 'x'.repeat(17 * 2 ** 20) })));
  await expect(client.list(CONFIG_MAPS)).rejects.toThrow('the answer is larger than the limit of 16 MiB');
  expect(calls).toHaveLength(3);
});

test("a list of one namespace is bounded by the memory that it takes, and not by its text's length", async () => {
  const data = Array.from({ length: 300_000 }, () => ({}));
  const { client, calls } = await mockServer(serving(1000, () => ({ data }), 1));
  await expect(client.list(CONFIG_MAPS, { namespace: 'web' })).rejects.toThrow(
    'the list of configmaps in web is larger than the limit of 192 MiB',
  );
  expect(calls.length).toBeLessThan(12);
});

test('a line of a watch that never ends is refused', async () => {
  async function* endless() {
    for (;;) yield Buffer.alloc(2 ** 20, 'x');
  }
  await expect(readEvents(endless(), () => undefined)).rejects.toThrow('larger than the limit of 16 MiB');
});
