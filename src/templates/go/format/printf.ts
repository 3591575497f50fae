import { characters, type Bytes } from '../values/bytes.js';
import { TextBuilder } from '../values/text-builder.js';
import { integerOf, typeOf, type Value, type ValueContext } from '../values/value.js';
import { formatValue, stringOf } from './print.js';

const MAX_WIDTH = 1_000_000;
const STEPS_PER_DIRECTIVE = 6;

const TEXT = /[^%]*/y;
const FLAGS = /[#0+\- ]*/y;
const DIGITS = /\d*/y;

/** Go's `Sprintf`. Misuse is reported in the text, never as an error. */
export function sprintf(format: Bytes, args: readonly Value[], context: ValueContext): Bytes {
  return new Formatter(format, args, context).run();
}

class Formatter {
  readonly #format: Bytes;
  readonly #args: readonly Value[];
  readonly #context: ValueContext;
  readonly #out: TextBuilder;
  #position = 0;
  #nextArgument = 0;
  /** Some directive named its argument, so leftovers are not reported. */
  #reordered = false;
  #badIndex = false;

  constructor(format: Bytes, args: readonly Value[], context: ValueContext) {
    this.#format = format;
    this.#args = args;
    this.#context = context;
    this.#out = new TextBuilder(context.budget);
  }

  run(): Bytes {
    this.#out.append(this.#take(TEXT));
    while (this.#accept('%')) {
      this.#context.budget.step(STEPS_PER_DIRECTIVE);
      this.#out.append(this.#directive());
      this.#out.append(this.#take(TEXT));
    }
    if (!this.#reordered && this.#nextArgument < this.#args.length) this.#reportLeftovers();
    return this.#out.text;
  }

  #directive(): Bytes {
    this.#badIndex = false;
    let flags = [...new Set(this.#take(FLAGS))].join('');
    let indexed = this.#argumentIndex();

    let width: number | undefined;
    if (this.#accept('*')) {
      width = this.#sizeArgument();
      if (width === undefined) this.#out.append('%!(BADWIDTH)');
      else if (width < 0) [width, flags] = [-width, `${flags}-`];
      indexed = false;
    } else {
      width = this.#size();
      if (indexed && width !== undefined) this.#badIndex = true;
    }

    let precision: number | undefined;
    if (this.#position + 1 < this.#format.length && this.#accept('.')) {
      if (indexed) this.#badIndex = true;
      indexed = this.#argumentIndex();
      if (this.#accept('*')) {
        precision = this.#sizeArgument();
        if (precision !== undefined && precision < 0) precision = undefined;
        if (precision === undefined) this.#out.append('%!(BADPREC)');
        indexed = false;
      } else {
        precision = this.#size() ?? 0;
      }
    }

    if (!indexed) this.#argumentIndex();
    const [verb] = characters(this.#format.slice(this.#position, this.#position + 4));
    if (verb === undefined) return '%!(NOVERB)';
    this.#position += verb.length;
    if (verb === '%') return '%';
    if (this.#badIndex) return `%!${verb}(BADINDEX)`;
    const value = this.#argument();
    if (value === undefined) return `%!${verb}(MISSING)`;
    if (verb === 'T' && value === null) return formatValue(null, { verb: 'v', flags, width }, this.#context);
    return verb === 'T'
      ? formatValue(typeOf(value), { verb: 's', flags, width, precision }, this.#context)
      : formatValue(value, { verb, flags, width, precision }, this.#context);
  }

  /** Reads the `[2]` of `%[2]s`, and tells whether there was one. */
  #argumentIndex(): boolean {
    if (!this.#accept('[')) return false;
    this.#reordered = true;
    this.#context.budget.read(this.#format.length - this.#position);
    const end = this.#format.indexOf(']', this.#position);
    const digits = end < 0 ? '' : this.#format.slice(this.#position, end);
    if (end >= 0) this.#position = end + 1;
    const wellFormed = /^\d+$/.test(digits);
    const index = Number(digits) - 1;
    if (wellFormed && index >= 0 && index < this.#args.length) this.#nextArgument = index;
    else this.#badIndex = true;
    return wellFormed;
  }

  /** As in Go, an absurd size gives up on the rest of the format. */
  #size(): number | undefined {
    const digits = this.#take(DIGITS);
    if (Number(digits.slice(0, -1)) <= MAX_WIDTH) return digits === '' ? undefined : Number(digits);
    this.#position = this.#format.length;
    return undefined;
  }

  #sizeArgument(): number | undefined {
    const size = Number(integerOf(this.#argument() ?? null));
    return Math.abs(size) <= MAX_WIDTH ? size : undefined;
  }

  #argument(): Value | undefined {
    return this.#nextArgument < this.#args.length ? this.#args[this.#nextArgument++] : undefined;
  }

  #reportLeftovers(): void {
    this.#args.slice(this.#nextArgument).forEach((value, index) => {
      this.#out.append(index === 0 ? '%!(EXTRA ' : ', ');
      this.#out.append(value === null ? '<nil>' : `${typeOf(value)}=${stringOf(value, this.#context)}`);
    });
    this.#out.append(')');
  }

  #accept(character: string): boolean {
    const found = this.#format[this.#position] === character;
    if (found) this.#position++;
    return found;
  }

  #take(pattern: RegExp): Bytes {
    pattern.lastIndex = this.#position;
    const text = pattern.exec(this.#format)?.[0] ?? '';
    this.#position += text.length;
    return text;
  }
}
