import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { mapConcurrently } from '../../../src/runtime/map-concurrently.js';

it('keeps the order and the limit', async () => {
  let [running, most] = [0, 0];
  const results = await mapConcurrently([5, 1, 3, 1, 2], 2, async (turns) => {
    most = Math.max(most, ++running);
    for (let turn = 0; turn < turns; turn++) await nextTurn();
    running--;
    return turns * 2;
  });
  expect([results, most]).toEqual([[10, 2, 6, 2, 4], 2]);
});

it('starts nothing after a failure, and waits for what has started', async () => {
  const ended: number[] = [];
  const work = async (item: number) => {
    if (item === 1) throw new Error('first');
    await nextTurn();
    ended.push(item);
  };
  await expect(mapConcurrently([1, 2, 3], 2, work)).rejects.toThrow('first');
  expect(ended).toEqual([2]);
});
