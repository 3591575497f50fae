import { isUtf8 } from 'node:buffer';
import { CIPHERTEXT } from '../../api/ciphertext.js';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import { isValidKey, IV_BYTES } from '../../encryption/cipher.js';
import { openMarkers } from '../../encryption/open.js';
import { toText, type Bytes } from '../go/values/bytes.js';
import { checkDepth } from '../limits.js';
import { TemplateError } from '../template-error.js';
import type { Decryption } from './environment.js';

const QUOTED_MARKER_LENGTH = 200;

function textOf(marker: string, plaintext: Buffer | undefined): Bytes {
  if (plaintext && isUtf8(plaintext)) return plaintext.toString('latin1');
  const quoted = marker.slice(0, QUOTED_MARKER_LENGTH) + (marker.length > QUOTED_MARKER_LENGTH ? '...' : '');
  const cause = plaintext ? 'the result is not valid UTF-8' : 'the padding is invalid';
  throw new TemplateError(`decryption of ${quoted} failed: ${cause}`);
}

/** One key must open every marker, to text: about once in 256 times, a wrong one gives valid padding. */
function decryptWithOneKey(markers: ReadonlySet<string>, { iv, keys }: Decryption): Map<string, Bytes> {
  if (iv.length !== IV_BYTES) {
    throw new TemplateError(
      'The "policy.open-cluster-management.io/encryption-iv" annotation value is not a valid initialization vector',
    );
  }
  const opened = openMarkers(markers, keys, iv);
  if (!opened)
    throw new TemplateError('failed to get the encryption key from Secret policy-encryption-key: not found');
  if (!isValidKey(opened.key))
    throw new TemplateError('The "policy-encryption-key" Secret contains an invalid AES key');
  return new Map([...markers].map((marker) => [marker, textOf(marker, opened.plaintexts.get(marker))]));
}

/**
 * What the markers of one definition stand for. They are replaced in the string literals of actions and in the
 * result, never in the source, so a plaintext is not read as YAML or as a template, and no syntax error quotes it.
 */
export class Plaintexts {
  readonly #byMarker: ReadonlyMap<string, Bytes>;

  /** Throws a `TemplateError`. */
  constructor(strings: readonly string[], decryption: Decryption | undefined) {
    const markers = new Set(strings.flatMap((text) => text.match(CIPHERTEXT) ?? []));
    this.#byMarker = decryption && markers.size > 0 ? decryptWithOneKey(markers, decryption) : new Map();
  }

  get values(): readonly Bytes[] {
    return [...this.#byMarker.values()];
  }

  inBytes(text: Bytes): Bytes {
    return this.#replace(text, (plaintext) => plaintext);
  }

  inObject(object: JsonObject, depth = 0): JsonObject {
    if (this.#byMarker.size === 0) return object;
    return Object.fromEntries(
      Object.entries(object).map(([key, member]) => [
        this.#replace(key, toText),
        member === undefined ? member : this.inJson(member, depth + 1),
      ]),
    );
  }

  inJson(value: Json, depth = 0): Json {
    checkDepth(depth);
    if (typeof value === 'string') return this.#replace(value, toText);
    if (isJsonArray(value)) return value.map((item) => this.inJson(item, depth + 1));
    return isJsonObject(value) ? this.inObject(value, depth) : value;
  }

  #replace(text: string, spell: (plaintext: Bytes) => string): string {
    return text.replace(CIPHERTEXT, (run) => {
      const whole = this.#byMarker.get(run);
      if (whole !== undefined) return spell(whole);
      // An action's output may follow a marker directly, and so lengthen the run.
      const known = [...this.#byMarker].filter(([marker]) => run.startsWith(marker));
      const [longest] = known.sort(([left], [right]) => right.length - left.length);
      return longest ? spell(longest[1]) + run.slice(longest[0].length) : run;
    });
  }
}
