import { expect, test } from 'vitest';
import { Transfers } from '../../src/sharding/transfers.js';

const root = (name) => ({ namespace: 'n', name });

test('a claimed root is adopted only after a list for that very claim, and is let go at once', () => {
  const lists: (() => void)[] = [];
  const transfers = new Transfers((onListed) => lists.push(onListed));
  const adopted = () => ['a', 'b'].filter((name) => transfers.hasAdopted(root(name)));

  transfers.claim(new Set(['n/a']));
  transfers.claim(new Set(['n/a']));
  expect([transfers.hasClaimed(root('a')), adopted(), lists.length]).toEqual([true, [], 1]);
  lists[0]?.();
  expect(adopted()).toEqual(['a']);

  transfers.claim(new Set(['n/b']));
  transfers.claim(new Set(['n/a', 'n/b']));
  lists[1]?.();
  expect(adopted()).toEqual([]);
  lists[2]?.();
  expect(adopted()).toEqual(['a', 'b']);
});
