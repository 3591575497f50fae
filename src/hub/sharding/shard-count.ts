import { objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { MAX_SHARDS } from './shard.js';

const SHARDS_ANNOTATION = 'policy.open-cluster-management.io/shards';

/** What shard 0 says on its Lease. */
interface ShardCount {
  readonly shards: number;
  /** The Leases of this many shards may still be held under another count. Nobody may start until it is 0. */
  readonly draining: number;
  /** False once the Lease has been taken by a program that leaves the annotation as it found it. */
  readonly isCurrent: boolean;
}

const FORMAT = /^shards=(\d+) draining=(\d+) term=(\d+) holder=(.+)$/;

const holderOf = (lease: JsonObject | undefined): string => stringAt(lease, 'spec', 'holderIdentity') ?? '';

function termOf(lease: JsonObject | undefined): number {
  const transitions = valueAt(lease, 'spec', 'leaseTransitions');
  return typeof transitions === 'number' ? transitions : 0;
}

/** A released Lease has no holder, so its count of transitions tells whether we were the last. */
export function shardCountOf(lease: JsonObject | undefined): ShardCount | undefined {
  const match = FORMAT.exec(stringAt(lease, 'metadata', 'annotations', SHARDS_ANNOTATION) ?? '');
  if (!match) return undefined;
  const [, shards, draining, term, holder] = match;
  return {
    shards: Math.min(Number(shards), MAX_SHARDS),
    draining: Math.min(Number(draining), MAX_SHARDS),
    isCurrent: Number(term) === termOf(lease) && [holder, ''].includes(holderOf(lease)),
  };
}

/** Whether the shards of this count may write, by shard 0's Lease. */
export function admits(lease: JsonObject | undefined, shards: number): boolean {
  const published = shardCountOf(lease);
  return published?.isCurrent === true && published.shards === shards && published.draining === 0;
}

/** How many shards' Leases a shard 0 that finds this Lease must see vacant before any work starts. */
export function toDrain(found: JsonObject | undefined, shards: number): number {
  if (admits(found, shards)) return 0;
  const published = shardCountOf(found);
  const count = published ? Math.max(published.shards, published.draining) : shards;
  return count > 1 ? count : 0;
}

/** Shard 0's claim with its count on it. One shard with nothing to drain publishes nothing. */
export function withShardCount(claim: JsonObject, shards: number, draining: number): JsonObject {
  const metadata = objectAt(claim, 'metadata');
  const { [SHARDS_ANNOTATION]: earlier, ...others } = objectAt(metadata, 'annotations') ?? {};
  const isSilent = shards === 1 && draining === 0;
  if (isSilent && earlier === undefined) return claim;
  const text = `shards=${shards} draining=${draining} term=${termOf(claim)} holder=${holderOf(claim)}`;
  const annotations = isSilent ? others : { ...others, [SHARDS_ANNOTATION]: text };
  return { ...claim, metadata: { ...metadata, annotations } };
}
