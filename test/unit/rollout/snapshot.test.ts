import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePolicy } from '../../../src/api/policy.js';
import { parseRollout } from '../../../src/api/rollout.js';
import { ANNOTATIONS, LABELS } from '../../../src/api/well-known.js';
import { encrypt } from '../../../src/encryption/cipher.js';
import { decodeObject } from '../../../src/api/json-codec.js';
import { canonicalJson } from '../../../src/api/json.js';
import { cachePolicy } from '../../../src/hub/cached-policy.js';
import { contentDigestOf } from '../../../src/replicated-policy/content.js';
import {
  SAVED_KEY,
  savedFromText,
  saveReplica,
  textOfSaved,
} from '../../../src/replicated-policy/saved-replica.js';
import { Packer, unpack } from '../../../src/rollout/rollback/packing.js';
import { SnapshotStore } from '../../../src/rollout/rollback/snapshot-store.js';
import { decryptSnapshot, encryptSnapshot } from '../../../src/rollout/rollback/snapshot.js';
import { definition, templates } from '../../support/objects.js';

/** Text that does not compress, and is the same in every run. */
const noise = (seed, bytes) =>
  createHash('shake256', { outputLength: bytes }).update(String(seed)).digest('base64');

function snapshotOf(texts) {
  const packer = new Packer();
  return {
    revision: 1,
    undone: [],
    replicas: new Map(
      texts.map((text, index) => [`c${index}/p`, text === undefined ? 'absent' : packer.pack(text)]),
    ),
  };
}

test('a snapshot gives back every text, and which clusters had none', async () => {
  const text = fc
    .tuple(fc.nat(6), fc.string({ unit: 'grapheme' }))
    .map(([base, own]) => `{${noise(base, 300)}${own}${noise(base + 1, 60)}`);
  await fc.assert(
    fc.asyncProperty(fc.array(fc.option(text, { nil: undefined })), async (texts) => {
      const { replicas } = await decryptSnapshot(await encryptSnapshot(snapshotOf(texts), 'key'), 'key');
      expect([...replicas.values()].map((one) => (one === 'absent' ? undefined : unpack(one)))).toEqual(
        texts,
      );
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('only its own key opens it', async () => {
  await expect(decryptSnapshot(await encryptSnapshot(snapshotOf(['a']), 'key'), 'another')).rejects.toThrow();
});

test('what clusters share is stored once, so each costs little more than its own values', async () => {
  const [head, tail] = [noise('head', 15_000), noise('tail', 15_000)];
  const sizeOf = async (own) =>
    (
      await encryptSnapshot(
        snapshotOf(Array.from({ length: 500 }, (_, index) => head + own(index) + tail)),
        'key',
      )
    ).length;
  expect(await sizeOf(() => '')).toBeLessThan(45_000);
  expect(await sizeOf((index) => `site-${index}`)).toBeLessThan(45_000 + 500 * 40);
});

test('one that is larger than an object is stored in parts', async () => {
  const objects = new Map();
  const client = {
    create: async (_, object) => objects.set(object.metadata.name, object),
    get: async (_, { name }) => objects.get(name),
  };
  const [store, rollout] = [
    new SnapshotStore(client, 'key'),
    parseRollout({ metadata: { name: 'r'.repeat(253) }, spec: {} }),
  ];
  const text = noise(1, 900_000);
  const ref = await store.write(rollout, snapshotOf([text]));
  expect([...objects].map(([name, { data }]) => name.length <= 253 && data.length <= 512 * 1024)).toEqual([
    true,
    true,
    true,
  ]);
  expect(unpack((await store.read(rollout, ref)).replicas.get('c0/p'))).toBe(text);
  objects.delete([...objects.keys()][1]);
  await expect(store.read(rollout, ref)).rejects.toThrow('is gone');
});

test("equal content has one text, whatever each cluster's name, key and IV", () => {
  const saved = [1, 2].map((fill) => {
    const [namespace, key, iv] = [`c${fill}`, Buffer.alloc(32, fill), Buffer.alloc(16, fill)];
    const labels = {
      [LABELS.rootPolicy]: 'a.p',
      [LABELS.clusterName]: namespace,
      [LABELS.clusterNamespace]: namespace,
    };
    const annotations = {
      [ANNOTATIONS.encryptionIv]: iv.toString('base64'),
      [ANNOTATIONS.receipt]: namespace,
    };
    const spec = templates(
      definition({ value: encrypt(Buffer.from('secret'), key, iv), big: 2n ** 62n + 1n }),
    );
    const object = { metadata: { namespace, name: 'a.p', labels, annotations }, spec };
    const replica = parsePolicy(object);
    const text = saveReplica({ replica, cached: cachePolicy(object) }, [key], []);
    expect(textOfSaved(savedFromText(text, replica))).toBe(text);
    expect(canonicalJson(decodeObject(text))).toBe(text);
    const restored = savedFromText(text, replica).replica;
    expect(contentDigestOf(restored, [Buffer.from(SAVED_KEY, 'base64')])).toBe(
      contentDigestOf(replica, [key]),
    );
    return text;
  });
  expect(saved[0]).toBe(saved[1]);
});
