import type { Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import type { Bytes } from '../values/bytes.js';

const BREAK = /\r\n?|\n|\xc2\x85|\xe2\x80[\xa8\xa9]/y;
const REST_OF_LINE = /[^]*?(?=[\r\n]|\xc2\x85|\xe2\x80[\xa8\xa9]|$)/y;
const STEPS_PER_LINE = 3;

/** The text of the document is left out, as it may be secret. Line 0 is not named. */
export function syntaxError(problem: string, line: number): TemplateError {
  return new TemplateError(line === 0 ? `yaml: ${problem}` : `yaml: line ${line}: ${problem}`);
}

/** A position in a document, with YAML 1.1's idea of a line break. */
export class Cursor {
  offset = 0;
  /** Counted from zero. */
  line = 0;
  #lineStart = 0;

  constructor(
    readonly text: Bytes,
    readonly budget: Budget,
  ) {
    if (text.startsWith('\xef\xbb\xbf')) this.offset = this.#lineStart = 3;
  }

  get column(): number {
    return this.offset - this.#lineStart;
  }

  /** Empty at the end. */
  peek(ahead = 0): Bytes {
    return this.text.charAt(this.offset + ahead);
  }

  /** Moves past what a sticky pattern matches here, which must not include a line break. */
  take(pattern: RegExp): Bytes {
    const start = this.offset;
    pattern.lastIndex = start;
    if (pattern.test(this.text)) this.offset = pattern.lastIndex;
    return this.text.slice(start, this.offset);
  }

  takeRestOfLine(): Bytes {
    return this.take(REST_OF_LINE);
  }

  takeBlanks(): Bytes {
    const start = this.offset;
    while (this.atBlank()) this.offset++;
    return this.text.slice(start, this.offset);
  }

  /** U+2028 and U+2029 stand for themselves and other breaks for a line feed. Empty if there is none. */
  takeBreak(): Bytes {
    const found = this.take(BREAK);
    if (found === '') return '';
    this.budget.step(STEPS_PER_LINE);
    this.line++;
    this.#lineStart = this.offset;
    return found.length === 3 ? found : '\n';
  }

  atBlank(ahead = 0): boolean {
    const next = this.peek(ahead);
    return next === ' ' || next === '\t';
  }

  atLineEnd(ahead = 0): boolean {
    BREAK.lastIndex = this.offset + ahead;
    return this.peek(ahead) === '' || BREAK.test(this.text);
  }

  atSeparator(ahead = 0): boolean {
    return this.atBlank(ahead) || this.atLineEnd(ahead);
  }

  atDocumentMarker(): boolean {
    if (this.column !== 0 || !this.atSeparator(3)) return false;
    return this.text.startsWith('---', this.offset) || this.text.startsWith('...', this.offset);
  }

  /** Names the line on which the invalid token began, or the current one if that was the first. */
  error(problem: string, startLine: number = this.line): TemplateError {
    const line = startLine === 0 ? this.line : startLine;
    return syntaxError(problem, line === 0 ? 0 : line + 1);
  }
}
