import { isUtf8 } from 'node:buffer';
import { decrypt, isValidKey } from './cipher.js';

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
