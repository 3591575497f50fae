import { CIPHERTEXT, MARKER_PREFIX } from '../api/ciphertext.js';
import type { Encrypt } from './environment.js';
import { decodeBase64, encodeBase64 } from './format/base-encoding.js';
import { hex, quote } from './format/quote.js';
import { LIMITS, type Budget } from './limits.js';
import { isValidUtf8, toBuffer, toText, type Bytes } from './values/bytes.js';
import { search } from './values/search.js';

const STEPS_PER_ENCRYPTION = 100;

/** Shorter lines of a secret, such as a closing brace, give nothing away. */
const MIN_TELLING_LINE = 8;

/** Only the start of a long secret can show in a message, so only that is spelt out. */
function spellingsOf(secret: Bytes): Set<Bytes> {
  const start = secret.slice(0, LIMITS.messageBytes + 8);
  const json = JSON.stringify(start).slice(1, -1);
  const htmlSafe = json.replace(/[<>&]/g, (mark) => `\\u${hex(mark.charCodeAt(0), 4)}`);
  const lines = start.split('\n').filter((line) => line.length >= MIN_TELLING_LINE);
  return new Set([
    start,
    start.trim(),
    encodeBase64(start),
    quote(start).slice(1, -1),
    json,
    htmlSafe,
    ...lines,
  ]);
}

/** Every spelling in which a message might quote one of the secrets, encoded or decoded. */
export function* spellingsOfAll(secrets: Iterable<Bytes>): Generator<Bytes> {
  for (const secret of secrets) {
    yield* spellingsOf(secret);
    const decoded = Buffer.from(secret, 'base64').toString('latin1');
    if (encodeBase64(decoded) === secret) yield* spellingsOf(decoded);
  }
}

/** What one run of a template has learnt and encrypted, so that none of it leaks unnoticed. */
export class Secrets {
  readonly #encrypt: Encrypt | undefined;
  readonly #budget: Budget;
  /** Secret data that the template could see, still in base64. */
  readonly #seen = new Set<Bytes>();
  readonly #plaintextByMarker = new Map<Bytes, Bytes>();

  constructor(encrypt: Encrypt | undefined, budget: Budget) {
    this.#encrypt = encrypt;
    this.#budget = budget;
  }

  get canEncrypt(): boolean {
    return this.#encrypt !== undefined;
  }

  noteSeen(encoded: Bytes): void {
    this.#seen.add(encoded);
  }

  /** Gives a marker, or the text itself, noted as seen, where encryption is off. */
  seal(plaintext: Bytes): Bytes {
    if (plaintext === '') return '';
    if (this.#encrypt === undefined) {
      this.noteSeen(plaintext);
      return plaintext;
    }
    this.#budget.step(STEPS_PER_ENCRYPTION + plaintext.length / 8);
    this.#budget.text(Math.ceil(plaintext.length / 3) * 4);
    const marker = this.#encrypt(toBuffer(plaintext));
    this.#plaintextByMarker.set(marker, plaintext);
    return marker;
  }

  /** Only for a marker made in this run: rendering never decrypts. */
  plaintextOf(marker: Bytes): Bytes | undefined {
    return this.#plaintextByMarker.get(marker);
  }

  isSealedIn(output: readonly Bytes[]): boolean {
    return this.#plaintextByMarker.size > 0 && output.some((text) => text.includes(MARKER_PREFIX));
  }

  /** The Secret values, encoded or decoded, that stand in clear in the output. */
  exposedIn(output: readonly Bytes[]): string[] {
    if (this.#seen.size === 0) return [];
    const clear = output.join('\0').replace(CIPHERTEXT, '\0');
    const whole = new Set(output);
    const appears = (form: Bytes): boolean => {
      if (whole.has(form)) return true;
      this.#budget.read(clear.length / 16);
      return search(clear, form, this.#budget) >= 0;
    };
    const forms = new Set([...this.#seen].flatMap((encoded) => [encoded, decodeBase64(encoded)]));
    return [...forms].filter((form) => form !== '' && isValidUtf8(form) && appears(form)).map(toText);
  }

  spellings(): Iterable<Bytes> {
    return spellingsOfAll(new Set([...this.#seen, ...this.#plaintextByMarker.values()]));
  }
}
