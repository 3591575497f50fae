import { expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../../../src/api/resources.js';
import { boundedList } from '../../../../src/standalone/member-cache/bounded-list.js';
import { wholeObjects } from '../../../../src/standalone/member-cache/member-feed.js';

/** Lists ConfigMaps of these sizes in kB, one on each page, under a limit of 100 kB. */
async function list(sizes: number[]) {
  let reads = 0;
  async function* pages() {
    reads++;
    for (const [index, size] of sizes.entries()) {
      const items = [{ metadata: { name: `m${index}` }, data: { text: 'x'.repeat(size * 1000) } }];
      yield { items, resourceVersion: String(reads), remaining: sizes.length - 1 - index };
    }
  }
  const { listed, resourceVersion } = await boundedList(pages, wholeObjects(CONFIG_MAPS), 100_000);
  return { count: listed.length, resourceVersion };
}

test('a list that fits is read once', async () => {
  expect(await list([20, 20, 20])).toEqual({ count: 3, resourceVersion: '1' });
});

test('a list that only begins as if it were too large is read again, whole', async () => {
  expect(await list([60, 1, 1])).toEqual({ count: 3, resourceVersion: '2' });
});

test('a list past the limit is refused', async () => {
  await expect(list([60, 60])).rejects.toThrow(/the list of configmaps is larger than the limit/);
});
