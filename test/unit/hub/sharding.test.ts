import { Command } from 'commander';
import { describe, expect, it } from 'vitest';
import { objectAt, type JsonObject } from '../../../src/api/json.js';
import type { ObjectName } from '../../../src/api/object.js';
import { addRunFlags, type RunFlags } from '../../../src/cli/run/flags.js';
import { operatorOptionsOf } from '../../../src/cli/run/options.js';
import { admits, shardCountOf, withShardCount, toDrain } from '../../../src/hub/sharding/shard-count.js';
import { owns, shardOf, type Sharding } from '../../../src/hub/sharding/shard.js';

const root = (name: string): ObjectName => ({ namespace: 'policies', name });

describe('the hash', () => {
  it.each([
    [1, [0, 0, 0, 0, 0, 0, 0, 0]],
    [2, [0, 1, 0, 1, 0, 1, 0, 1]],
    [3, [0, 1, 2, 1, 0, 1, 2, 2]],
    [20, [17, 12, 18, 10, 16, 10, 2, 17]],
  ])('never changes for %i shards', (shards, expected) => {
    expect([...'abcdefgh'].map((name) => shardOf(root(name), shards))).toEqual(expected);
  });

  it.each([2, 3, 9])('gives a new shard, the last of %i, its share and moves nothing else', (shards) => {
    const roots = Array.from({ length: 3000 }, (_, index) => root(`p${index}`));
    const moved = roots.filter((name) => shardOf(name, shards) !== shardOf(name, shards - 1));
    expect(new Set(moved.map((name) => shardOf(name, shards)))).toEqual(new Set([shards - 1]));
    expect(moved.length / roots.length).toBeCloseTo(1 / shards, 1);
  });

  it('gives what has no root to shard 0', () => {
    expect([0, 1, 2].map((shard) => owns({ shards: 3, shard }, undefined))).toEqual([true, false, false]);
  });
});

describe("the count on shard 0's Lease", () => {
  const heldBy = (holderIdentity: string, leaseTransitions: number, lease?: JsonObject): JsonObject => ({
    metadata: objectAt(lease, 'metadata') ?? { name: 'lease' },
    spec: { holderIdentity, leaseTransitions },
  });
  const plain = heldBy('ours', 4);
  const three = withShardCount(plain, 3, 0);

  it('is absent for one shard', () => {
    expect(withShardCount(plain, 1, toDrain(plain, 1))).toBe(plain);
    expect(toDrain(undefined, 1)).toBe(0);
    expect(shardCountOf(withShardCount(three, 1, 0))).toBeUndefined();
  });

  it('admits that count alone, also while shard 0 restarts', () => {
    for (const lease of [three, heldBy('', 4, three)])
      expect([admits(lease, 3), admits(lease, 2), toDrain(lease, 3)]).toEqual([true, false, 0]);
    expect([admits(plain, 3), admits(undefined, 3)]).toEqual([false, false]);
  });

  it('is void once another program has held the Lease', () => {
    for (const lease of [heldBy('go', 5, three), heldBy('go', 4, three), heldBy('', 5, three)])
      expect([admits(lease, 3), toDrain(lease, 3), toDrain(lease, 1)]).toEqual([false, 3, 3]);
  });

  it('admits nobody until the old count has left, even if shard 0 is replaced meanwhile', () => {
    const changing = withShardCount(three, 2, toDrain(three, 2));
    expect([admits(changing, 2), admits(changing, 3)]).toEqual([false, false]);
    expect([1, 2, 5].map((shards) => toDrain(changing, shards))).toEqual([3, 3, 3]);
  });
});

describe('the flags', () => {
  function shardingOf(...args: string[]): Sharding | undefined {
    const command = addRunFlags(new Command().exitOverride().configureOutput({ writeErr: () => undefined }));
    return operatorOptionsOf(command.parse(args, { from: 'user' }).opts<RunFlags>(), {}, () => undefined)
      .sharding;
  }

  it('are off by default', () => {
    expect([shardingOf(), shardingOf('--shards=3', '--shard=2')]).toEqual([
      undefined,
      { shards: 3, shard: 2 },
    ]);
  });

  it.each([
    ['--shard=1', '--shard must be below --shards'],
    ['--shard=', 'from 0 up'],
    ['--shards=0', 'from 1 up'],
    ['--shards=65', 'at most 64'],
  ])('refuse %s', (flag, message) => expect(() => shardingOf(flag)).toThrow(message));
});
