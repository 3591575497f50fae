import { hkdfSync } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { brotliCompress, brotliDecompress, constants } from 'node:zlib';
import { CompactEncrypt, compactDecrypt } from 'jose';
import { z } from 'zod';
import { parseWith } from '../../api/object.js';
import type { Packed } from './packing.js';
import type { Undone } from './undone.js';

/** For the packed content of one rollout, before it is compressed. */
export const MAX_SNAPSHOT_BYTES = 32 * 1024 * 1024;

/** What a cluster had. `absent` says that it had no replica. */
export type Earlier = Packed | 'absent';

/** All that a rollout needs to undo the revisions since one that completed. */
export interface Snapshot {
  /** That completed revision. */
  readonly revision: number;
  /** By replica key, for each replica that the later revisions change. */
  readonly replicas: ReadonlyMap<string, Earlier>;
  /** What has been rolled back, newest first. */
  readonly undone: readonly Undone[];
}

/** As many of the first replicas as fit in one snapshot. */
export function withinLimit(replicas: readonly (readonly [string, Earlier])[]): ReadonlyMap<string, Earlier> {
  const [fitting, counted] = [new Map<string, Earlier>(), new Set<Uint8Array>()];
  let bytes = 0;
  for (const [key, earlier] of replicas) {
    for (const part of earlier === 'absent' ? [] : [earlier.base, earlier.delta ?? earlier.base]) {
      if (!counted.has(part)) bytes += part.length;
      counted.add(part);
    }
    if (bytes > MAX_SNAPSHOT_BYTES) break;
    fitting.set(key, earlier);
  }
  return fitting;
}

const pairs = <T>(value: z.ZodType<T>): z.ZodType<[string, T][]> => z.array(z.tuple([z.string(), value]));

const formatSchema = z.object({
  format: z.literal(1),
  revision: z.number(),
  bases: z.array(z.string()),
  /** In base64. */
  deltas: z.array(z.string()),
  /** Each is the position of a base and that of a delta, or is empty for a cluster that had no replica. */
  replicas: pairs(z.array(z.int()).max(2)),
  undone: z.array(
    z.object({ revision: z.number(), digests: pairs(pairs(z.string())), untouched: z.array(z.string()) }),
  ),
});

/** Gives each distinct text one position. */
class Table {
  readonly #encoding: BufferEncoding;
  readonly #byText = new Map<string, number>();
  readonly #byIdentity = new Map<Uint8Array, number>();

  constructor(encoding: BufferEncoding) {
    this.#encoding = encoding;
  }

  get texts(): string[] {
    return [...this.#byText.keys()];
  }

  positionOf(bytes: Uint8Array): number {
    let position = this.#byIdentity.get(bytes);
    if (position === undefined) {
      const text = Buffer.from(bytes).toString(this.#encoding);
      position = this.#byText.get(text) ?? this.#byText.size;
      this.#byText.set(text, position);
      this.#byIdentity.set(bytes, position);
    }
    return position;
  }
}

function formatOf({ revision, replicas, undone }: Snapshot): z.infer<typeof formatSchema> {
  const [bases, deltas] = [new Table('utf8'), new Table('base64')];
  const positionsOf = ({ base, delta }: Packed): number[] =>
    delta ? [bases.positionOf(base), deltas.positionOf(delta)] : [bases.positionOf(base)];
  return {
    format: 1,
    revision,
    replicas: [...replicas].map(([key, earlier]) => [key, earlier === 'absent' ? [] : positionsOf(earlier)]),
    bases: bases.texts,
    deltas: deltas.texts,
    undone: undone.map((one) => ({
      revision: one.revision,
      digests: [...one.digests].map(([policy, digests]) => [policy, [...digests]]),
      untouched: [...one.untouched],
    })),
  };
}

function snapshotOf({ revision, replicas, undone, ...tables }: z.infer<typeof formatSchema>): Snapshot {
  const bases = tables.bases.map((text) => Buffer.from(text));
  const deltas = tables.deltas.map((text) => Buffer.from(text, 'base64'));
  const earlierAt = ([base, delta]: readonly number[]): Earlier => {
    if (base === undefined) return 'absent';
    const bytes = bases[base];
    if (!bytes) throw new Error('a replica names content that is not there');
    return { base: bytes, delta: delta === undefined ? undefined : deltas[delta] };
  };
  return {
    revision,
    replicas: new Map(replicas.map(([key, positions]) => [key, earlierAt(positions)])),
    undone: undone.map((one) => ({
      revision: one.revision,
      digests: new Map(one.digests.map(([policy, digests]) => [policy, new Map(digests)])),
      untouched: new Set(one.untouched),
    })),
  };
}

/** The namespace's key also makes fingerprints, so this use gets one of its own. */
function encryptionKeyOf(rolloutKey: string): Uint8Array {
  return new Uint8Array(hkdfSync('sha256', rolloutKey, '', 'policy-propagator rollout snapshot', 32));
}

/** The snapshot as a compact JWE, around JSON that is compressed with Brotli. */
export async function encryptSnapshot(snapshot: Snapshot, rolloutKey: string): Promise<string> {
  // The pass that asks for this has just gone through the whole fleet, and so does the encoding.
  await nextTurn();
  const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };
  const compressed = await promisify(brotliCompress)(JSON.stringify(formatOf(snapshot)), { params });
  return new CompactEncrypt(compressed)
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
    .encrypt(encryptionKeyOf(rolloutKey));
}

/** Throws for another key, and for a format that this version does not know. */
export async function decryptSnapshot(text: string, rolloutKey: string): Promise<Snapshot> {
  const { plaintext } = await compactDecrypt(text, encryptionKeyOf(rolloutKey));
  const json: unknown = JSON.parse((await promisify(brotliDecompress)(plaintext)).toString());
  return snapshotOf(parseWith(formatSchema, json, 'the snapshot'));
}
