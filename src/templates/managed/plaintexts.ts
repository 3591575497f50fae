import { isUtf8 } from 'node:buffer';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import { decrypt, isValidKey, IV_BYTES } from '../../encryption/cipher.js';
import { checkDepth } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { toText, type Bytes } from '../values/bytes.js';
import type { Decryption } from './environment.js';

const MARKER = /\$ocm_encrypted:[A-Za-z\d+/=]+/g;
const QUOTED_MARKER_LENGTH = 200;

function decryptAll(
  markers: ReadonlySet<string>,
  key: Uint8Array,
  iv: Uint8Array,
): Map<string, Bytes> | TemplateError {
  if (!isValidKey(key))
    return new TemplateError('The "policy-encryption-key" Secret contains an invalid AES key');
  const byMarker = new Map<string, Bytes>();
  for (const marker of markers) {
    const failure = (cause: string): TemplateError => {
      const more = marker.length > QUOTED_MARKER_LENGTH ? '...' : '';
      return new TemplateError(
        `decryption of ${marker.slice(0, QUOTED_MARKER_LENGTH)}${more} failed: ${cause}`,
      );
    };
    try {
      const plaintext = decrypt(marker, key, iv);
      if (!isUtf8(plaintext)) return failure('the result is not valid UTF-8');
      byMarker.set(marker, plaintext.toString('latin1'));
    } catch {
      return failure('the padding is invalid');
    }
  }
  return byMarker;
}

/** One key must open every marker, to text: about once in 256 times, a wrong one gives valid padding. */
function decryptWithOneKey(markers: ReadonlySet<string>, { iv, keys }: Decryption): Map<string, Bytes> {
  if (iv.length !== IV_BYTES) {
    throw new TemplateError(
      'The "policy.open-cluster-management.io/encryption-iv" annotation value is not a valid initialization vector',
    );
  }
  let failure: TemplateError | undefined;
  for (const key of keys) {
    const outcome = decryptAll(markers, key, iv);
    if (outcome instanceof Map) return outcome;
    failure ??= outcome;
  }
  throw (
    failure ??
    new TemplateError('failed to get the encryption key from Secret policy-encryption-key: not found')
  );
}

/**
 * What the markers of one definition stand for. They are replaced in the string literals of actions and in the
 * result, never in the source, so a plaintext is not read as YAML or as a template, and no syntax error quotes it.
 */
export class Plaintexts {
  readonly #byMarker: ReadonlyMap<string, Bytes>;

  /** Throws a `TemplateError`. */
  constructor(strings: readonly string[], decryption: Decryption | undefined) {
    const markers = new Set(strings.flatMap((text) => text.match(MARKER) ?? []));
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
    return text.replace(MARKER, (run) => {
      const whole = this.#byMarker.get(run);
      if (whole !== undefined) return spell(whole);
      // An action's output may follow a marker directly, and so lengthen the run.
      const known = [...this.#byMarker].filter(([marker]) => run.startsWith(marker));
      const [longest] = known.sort(([left], [right]) => right.length - left.length);
      return longest ? spell(longest[1]) + run.slice(longest[0].length) : run;
    });
  }
}
