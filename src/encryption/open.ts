import { isUtf8 } from 'node:buffer';
import { CIPHERTEXT } from '../api/ciphertext.js';
import { encodeJson } from '../api/json-codec.js';
import { stringAt, type JsonObject } from '../api/json.js';
import { ANNOTATIONS } from '../api/well-known.js';
import { decrypt, isValidKey, parseIv } from './cipher.js';

interface Opened {
  readonly key: Uint8Array;
  /** By marker. It lacks those whose padding is invalid, and the rest need not be text. */
  readonly plaintexts: ReadonlyMap<string, Buffer>;
}

function openWith(markers: ReadonlySet<string>, key: Uint8Array, iv: Uint8Array): Opened {
  const plaintexts = new Map<string, Buffer>();
  for (const marker of isValidKey(key) ? markers : []) {
    try {
      plaintexts.set(marker, decrypt(marker, key, iv));
    } catch {
      // Another key's, or text that only looks like a marker.
    }
  }
  return { key, plaintexts };
}

/** A wrong key gives valid padding now and then, but hardly ever text, and never more of it than the right one. */
function plausibility({ plaintexts }: Opened): number {
  const scores = [...plaintexts.values()].map((bytes) =>
    isUtf8(bytes) ? (/[^\P{Cc}\t\n\r]/u.test(bytes.toString()) ? 2 : 3) : 0,
  );
  return scores.reduce((sum: number, score) => sum + score, 0);
}

/** Decrypts with the one key that fits the markers best, or the first of equals. `undefined` without a key. */
export function openMarkers(
  markers: ReadonlySet<string>,
  keys: readonly Uint8Array[],
  iv: Uint8Array,
): Opened | undefined {
  return keys
    .map((key) => openWith(markers, key, iv))
    .sort(
      (left, right) =>
        plausibility(right) - plausibility(left) || right.plaintexts.size - left.plaintexts.size,
    )[0];
}

/** What a cluster makes of a definition's ciphertext, for redaction. `undefined` unless all of it opens to text. */
export function decryptedValuesOf(definition: JsonObject, keys: readonly Uint8Array[]): string[] | undefined {
  const markers = new Set(encodeJson(definition).match(CIPHERTEXT));
  if (markers.size === 0) return [];
  const iv = parseIv(stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.encryptionIv));
  const texts = [...((iv && openMarkers(markers, keys, iv))?.plaintexts.values() ?? [])].filter((bytes) =>
    isUtf8(bytes),
  );
  return texts.length === markers.size ? texts.map(String) : undefined;
}
