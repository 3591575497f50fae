import { toBytes } from '../go/values/bytes.js';
import { fitsInt64, type Value } from '../go/values/value.js';
import { checkDepth } from '../limits.js';
import { TemplateError } from '../template-error.js';

/** `(@field X ./a.b)` stands for `(X).a.b`, for which Handlebars has no syntax. */
export const FIELD_HELPER = '@field';

const NUMBER = /^[+-]?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const PUNCTUATION = /^[!#%&*,;<=>\\\]^{}~]$/;

export function unexpected(token: string): TemplateError {
  return new TemplateError(`unexpected ${toBytes(token)}`);
}

function literalOf(token: string): Value | undefined {
  const mark = token.charAt(0);
  if (mark === '`') return toBytes(token.slice(1, -1));
  if (mark === '"' || mark === "'") return toBytes(token.slice(1, -1).replaceAll(`\\${mark}`, mark));
  if (!NUMBER.test(token)) return undefined;
  return /^[+-]?\d{1,19}$/.test(token) && fitsInt64(BigInt(token)) ? BigInt(token) : Number(token);
}

/** Handlebars spells the path `.a` as `./a`. */
function pathOf(token: string): string {
  return token.replace(/^\.(?=[^./])/, './');
}

/**
 * Rewrites the tokens of an expression as one Handlebars operand: `a | f x` becomes `(f x (a))`.
 * Each string and number moves to `literals` and leaves its index, in quotes, so that no character in a
 * string can confuse the parser and no integer is rounded.
 */
export class PipelineWriter {
  readonly #reversed: string[];
  readonly #literals: Value[];

  constructor(tokens: readonly string[], literals: Value[]) {
    this.#reversed = tokens.toReversed();
    this.#literals = literals;
  }

  write(): string {
    const operand = this.#pipeline(0);
    if (this.#reversed.length > 0) throw unexpected(')');
    return operand;
  }

  #pipeline(depth: number): string {
    checkDepth(depth);
    const first = this.#command(depth);
    const alone = first.length === 1 ? first[0] : undefined;
    let result = alone?.startsWith('(') === true ? alone : `(${first.join(' ')})`;
    for (let stages = 1; this.#reversed.at(-1) === '|'; stages++) {
      checkDepth(depth + stages);
      this.#reversed.pop();
      result = `(${this.#command(depth).join(' ')} ${result})`;
    }
    return result;
  }

  #command(depth: number): string[] {
    const operands: string[] = [];
    for (let token; (token = this.#reversed.at(-1)) !== undefined && !/^[|)]/.test(token);) {
      this.#reversed.pop();
      operands.push(token === '(' ? this.#group(depth + 1) : this.#atom(token));
    }
    if (operands.length === 0) throw new TemplateError('a value or a function is missing');
    return operands;
  }

  #group(depth: number): string {
    const inner = this.#pipeline(depth);
    const close = this.#reversed.pop();
    if (close === undefined) throw new TemplateError('the ( is never closed');
    if (close === ')') return inner;
    if (!close.startsWith(').')) throw unexpected(close.slice(1));
    return `(${FIELD_HELPER} ${inner} ${pathOf(close.slice(1))})`;
  }

  #atom(token: string): string {
    if (token === '=') throw new TemplateError('named arguments and assignments are not supported');
    if (PUNCTUATION.test(token)) throw unexpected(token);
    const literal = literalOf(token);
    return literal === undefined ? pathOf(token) : `"${this.#literals.push(literal) - 1}"`;
  }
}
