import { hash } from 'node:crypto';
import { keyOf, type ObjectName } from '../../api/object.js';

/** Which of how many shards a process is. They are numbered from 0. */
export interface Sharding {
  readonly shards: number;
  readonly shard: number;
}

export const UNSHARDED: Sharding = { shards: 1, shard: 0 };
export const MAX_SHARDS = 64;

export function isValidSharding({ shards, shard }: Sharding): boolean {
  return [shards, shard].every(Number.isInteger) && shard >= 0 && shard < shards && shards <= MAX_SHARDS;
}

/**
 * Rendezvous hashing: each shard bids four bytes of the root's digest, and the highest bid wins. So a new
 * shard takes roots from the others, and none moves between those. The result must never change, since
 * shards of two versions run side by side in a rollout.
 */
export function shardOf(root: ObjectName, shards: number): number {
  if (shards === 1) return 0;
  let [winner, highest, digest]: [number, number, Buffer] = [0, -1, Buffer.alloc(0)];
  for (let shard = 0; shard < shards; shard++) {
    if (shard % 8 === 0) digest = hash('sha256', `${shard / 8}:${keyOf(root)}`, 'buffer');
    const bid = digest.readUInt32BE((shard % 8) * 4);
    if (bid > highest) [winner, highest] = [shard, bid];
  }
  return winner;
}

/** What has no root belongs to shard 0. */
export function owns({ shards, shard }: Sharding, root: ObjectName | undefined): boolean {
  return (root ? shardOf(root, shards) : 0) === shard;
}
