import type { Json } from '../../../api/json.js';
import { checkDepth, type Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { formatFloat } from '../format/float.js';
import { isValidUtf8, toText, type Bytes } from './bytes.js';
import { Dict, List, SizedInteger, Struct, type Value } from './value.js';

/** Takes rendered values out of a template and into a definition. */
export class Output {
  /** Every string that has gone out, keys included. */
  readonly strings: Bytes[] = [];
  readonly #budget: Budget;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  /** Bytes that JSON cannot hold are refused: replacing them would deliver damaged data without notice. */
  text(bytes: Bytes): string {
    this.#budget.output(bytes.length);
    if (!isValidUtf8(bytes)) {
      throw new TemplateError('the result is not valid UTF-8; encode binary data with base64enc');
    }
    this.strings.push(bytes);
    return toText(bytes);
  }

  value(value: Value, depth = 0): Json {
    checkDepth(depth);
    this.#budget.step();
    if (typeof value === 'string') return this.text(value);
    if (value instanceof Struct) return this.value(value.toData(), depth);
    if (value instanceof SizedInteger) return this.value(value.value, depth);
    if (value instanceof List) return value.items.map((item) => this.value(item, depth + 1));
    if (value instanceof Dict) {
      const entries = value.entries(this.#budget);
      return Object.fromEntries(entries.map(([key, item]) => [this.text(key), this.value(item, depth + 1)]));
    }
    if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    if (typeof value === 'number') checkFinite(value);
    return value;
  }
}

export function checkFinite(value: number): void {
  if (!Number.isFinite(value)) throw new TemplateError(`json: unsupported value: ${formatFloat(value, 'g')}`);
}
