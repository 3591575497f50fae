import { expect, test } from 'vitest';
import { Ownership } from '../../../src/hub/sharding/ownership.js';
import { shardOf } from '../../../src/hub/sharding/shard.js';

const root = (name) => ({ namespace: 'n', name });
const [a, b] = [...'abcdefghijklmnop'].filter((name) => shardOf(root(name), 2) === 1);

function shard(number) {
  const [lists, told]: [(() => void)[], string[]] = [[], []];
  const ownership = new Ownership({ shards: 2, shard: number }, (onListed) => lists.push(onListed));
  ownership.subscribe(({ name }) => told.push(name));
  const pin = (...names) => ownership.pin('n', new Set(names));
  return { ownership, lists, told, pin, owned: () => [a, b].filter((name) => ownership.owns(root(name))) };
}

test('shard 0 takes a root over only after a list for that very takeover, and hands it off at once', () => {
  const { ownership, lists, told, pin, owned } = shard(0);
  pin(a);
  pin(a);
  expect([ownership.caches(root(a)), owned(), lists.length]).toEqual([true, [], 1]);
  lists[0]?.();
  expect([owned(), told]).toEqual([[a], [a]]);

  pin(b);
  expect(owned()).toEqual([]);
  pin(a, b);
  lists[1]?.();
  expect(owned()).toEqual([b]);
  lists[2]?.();
  expect(owned()).toEqual([a, b]);
});

test('another shard hands a root off at once, keeps it cached, and lists before it takes it back', () => {
  const { ownership, lists, told, pin, owned } = shard(1);
  pin(a);
  expect([owned(), told, ownership.caches(root(a)), lists.length]).toEqual([[b], [a], true, 0]);
  pin();
  expect(owned()).toEqual([b]);
  lists[0]?.();
  expect(owned()).toEqual([a, b]);
});
