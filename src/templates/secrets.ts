import { CIPHERTEXT, MARKER_PREFIX } from '../api/ciphertext.js';
import { escapedForms, longLinesOf } from '../encryption/redaction/spellings.js';
import type { Encrypt } from './environment.js';
import { decodeBase64, encodeBase64 } from './go/format/base-encoding.js';
import { quote } from './go/format/quote.js';
import { isValidUtf8, toBuffer, toBytes, toText, type Bytes } from './go/values/bytes.js';
import { search } from './go/values/search.js';
import type { Budget } from './limits.js';

const STEPS_PER_ENCRYPTION = 100;

/** The value and what it decodes to. Bytes that are not text are given as base64 and as Go quotes them. */
function textsOf(secret: Bytes): string[] {
  const decoded = Buffer.from(secret, 'base64').toString('latin1');
  return (encodeBase64(decoded) === secret ? [secret, decoded] : [secret])
    .flatMap((bytes) => (isValidUtf8(bytes) ? [bytes] : [encodeBase64(bytes), quote(bytes).slice(1, -1)]))
    .map(toText);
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

  /** The Secret values, encoded, decoded or escaped, that stand in clear in the output. An indented one also gives its lines. */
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
    let outputLines: ReadonlySet<string> | undefined;
    return [...forms]
      .filter((form) => form !== '' && isValidUtf8(form))
      .map(toText)
      .flatMap((value) => {
        if ([...new Set(escapedForms(value))].map(toBytes).some(appears)) return [value];
        // Indenting a value of several lines changes each line's start. The first may follow a key.
        const lines = longLinesOf(value);
        if (lines.length < 2) return [];
        const known = (outputLines ??= new Set(output.flatMap((text) => longLinesOf(toText(text)))));
        return lines.slice(1).every((line) => known.has(line)) ? [value, ...lines] : [];
      });
  }

  /** Every secret that the run could see, for redaction. */
  values(): string[] {
    const secrets = new Set([...this.#seen, ...this.#plaintextByMarker.values()]);
    return [...secrets].flatMap(textsOf).filter((text) => text !== '');
  }
}
