/*
 * Templates see this text, so it must be go-yaml's to the byte. The `yaml` package's emitter has no
 * options for its choice of styles, its escapes or its long keys, and does not say where scalars land.
 */
import { checkDepth, type Budget } from '../../limits.js';
import { formatFloat } from '../format/float.js';
import { GoTime } from '../time/go-time.js';
import { AnyMap } from '../values/any-map.js';
import { isValidUtf8, toBuffer, type Bytes } from '../values/bytes.js';
import { TextBuilder } from '../values/text-builder.js';
import { Dict, List, SizedInteger, Struct, type Value } from '../values/value.js';
import { inKeyOrder } from './key-order.js';
import { LINE_BREAK, styleOf, writeString, type ScalarStyle } from './write-string.js';

type ScalarListener = (start: number, end: number, style: ScalarStyle) => void;

const STEPS_PER_DOCUMENT = 20;
const STEPS_PER_NODE = 8;
const STEPS_PER_STRUCT = 60;
const BYTES_PER_STEP = 8;
const INDENT = 2;
const MAX_SIMPLE_KEY_BYTES = 128;
const BINARY_LINE_LENGTH = 70;

function floatText(value: number): Bytes {
  if (Number.isNaN(value)) return '.nan';
  if (Number.isFinite(value)) return formatFloat(value, 'g');
  return value > 0 ? '.inf' : '-.inf';
}

function binaryText(bytes: Bytes): Bytes {
  const encoded = toBuffer(bytes).toString('base64');
  if (encoded.length < BINARY_LINE_LENGTH) return encoded;
  return encoded.replace(new RegExp(`.{1,${BINARY_LINE_LENGTH}}`, 'g'), '$&\n');
}

function isSimpleKey(key: Value): boolean {
  if (typeof key !== 'string') return true;
  const text = isValidUtf8(key) ? key : binaryText(key);
  return text.length <= MAX_SIMPLE_KEY_BYTES && !LINE_BREAK.test(text);
}

function hasMembers(value: Value): boolean {
  if (value instanceof List) return value.items.length > 0;
  return (value instanceof Dict || value instanceof AnyMap) && value.size > 0;
}

class Writer {
  readonly out: TextBuilder;
  readonly #budget: Budget;
  readonly #onScalar: ScalarListener | undefined;

  constructor(budget: Budget, onScalar: ScalarListener | undefined) {
    this.out = new TextBuilder(budget);
    this.#budget = budget;
    this.#onScalar = onScalar;
  }

  /** Writes from where the text stands to the end of the value's last line. */
  node(value: Value, depth: number): void {
    checkDepth(depth);
    if (!hasMembers(value)) {
      if (this.#scalar(value, Math.max(depth, 1) * INDENT) !== 'literal') this.out.append('\n');
    } else if (value instanceof List) {
      this.#list(value, depth);
    } else if (value instanceof Dict || value instanceof AnyMap) {
      this.#map(value, depth);
    }
  }

  #list(list: List, depth: number): void {
    const margin = ' '.repeat(depth * INDENT);
    list.items.forEach((item, index) => {
      this.out.append(index === 0 ? '- ' : `${margin}- `);
      this.node(item, depth + 1);
    });
  }

  #map(map: Dict | AnyMap, depth: number): void {
    const margin = ' '.repeat(depth * INDENT);
    const entries = map instanceof Dict ? map.entries(this.#budget) : map.entries();
    inKeyOrder(entries, this.#budget).forEach(([key, member], index) => {
      if (index > 0) this.out.append(margin);
      if (isSimpleKey(key)) {
        this.#scalar(key, 0);
        this.out.append(hasMembers(member) ? `:\n${margin}${' '.repeat(INDENT)}` : ': ');
      } else {
        this.out.append('? ');
        this.node(key, depth + 1);
        this.out.append(`${margin}: `);
      }
      this.node(member, depth + 1);
    });
  }

  /** Empty collections count as scalars. */
  #scalar(value: Value, column: number): ScalarStyle {
    this.#budget.step(value instanceof Struct ? STEPS_PER_STRUCT : STEPS_PER_NODE);
    if (typeof value === 'string') return this.#string(value, column);
    if (value instanceof List) this.out.append('[]');
    else if (value instanceof Dict || value instanceof AnyMap) this.out.append('{}');
    else if (value instanceof GoTime) this.out.append(value.toData());
    else if (value instanceof Struct) return this.#string(value.toText(), column);
    else if (value instanceof SizedInteger) this.out.append(String(value.value));
    else this.out.append(typeof value === 'number' ? floatText(value) : String(value));
    return 'plain';
  }

  #string(bytes: Bytes, column: number): ScalarStyle {
    this.#budget.step(bytes.length / BYTES_PER_STEP);
    const isBinary = !isValidUtf8(bytes);
    const text = isBinary ? binaryText(bytes) : bytes;
    if (isBinary) this.out.append('!!binary ');
    const style = isBinary && !text.includes('\n') ? 'plain' : styleOf(text);
    const start = this.out.text.length;
    this.out.append(writeString(text, style, column, this.#budget));
    this.#onScalar?.(start, this.out.text.length, style);
    return style;
  }
}

/**
 * Block style with keys in natural order, never wrapped.
 *
 * `onScalar` gets the byte range of each string in turn, keys included. A range takes in the quotes, or
 * runs from a literal block's `|` through the break of its last line.
 */
export function writeYaml(value: Value, budget: Budget, onScalar?: ScalarListener): Bytes {
  budget.step(STEPS_PER_DOCUMENT);
  const writer = new Writer(budget, onScalar);
  writer.node(value, 0);
  return writer.out.text;
}
