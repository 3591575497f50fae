/*
 * The `yaml` package's lexer cannot be used here, as it puts the ends of tokens where YAML 1.2 does. It
 * ends a quoted scalar or a flow collection at a line that is indented too little, which is just what
 * templates produce. It also knows no line break but the line feed, and differs on `?`, `:`, `#`, tabs
 * and anchor names. A pass that fixed the text beforehand would itself have to find every token.
 */
import type { Budget } from '../../limits.js';
import { LimitError, TemplateError } from '../../template-error.js';
import { toText, type Bytes } from '../values/bytes.js';
import { Cursor } from './cursor.js';
import { skipComments, skipTrailingComment } from './scan-comments.js';
import { scanAnchorName, TagScanner } from './scan-properties.js';
import { scanBlock, scanPlain, scanQuoted } from './scan-scalars.js';
import {
  implied,
  LOOKAHEAD,
  type Implied,
  type Indicator,
  type Token,
  type TokenKind,
  type Tokens,
} from './token.js';

/** A node that is a key if a colon follows on its line. */
interface Candidate {
  readonly index: number;
  readonly offset: number;
  readonly line: number;
  readonly column: number;
  /** It is level with the entries of its block, so it can be nothing else. */
  readonly required: boolean;
}

const MAX_KEY_CHARACTERS = 1024;
const STEPS_PER_TOKEN = 14;

class Tokenizer {
  readonly tokens: Token[] = [];
  readonly #cursor: Cursor;
  readonly #tags: TagScanner;
  /** The columns of the open block collections. */
  readonly #indents: number[] = [];
  /** The candidate of each enclosing flow level. */
  readonly #outer: (Candidate | undefined)[] = [];
  #candidate: Candidate | undefined;
  #entryMayStart = true;

  constructor(cursor: Cursor) {
    this.#cursor = cursor;
    this.#tags = new TagScanner(cursor);
  }

  get #indent(): number {
    return this.#indents.at(-1) ?? -1;
  }

  get #inFlow(): boolean {
    return this.#outer.length > 0;
  }

  run(): void {
    const cursor = this.#cursor;
    let limit = Infinity;
    let started = false;
    while (this.tokens.length < limit) {
      cursor.budget.step(STEPS_PER_TOKEN);
      this.#skipSpace();
      if (cursor.peek() === '') {
        this.#checkRequiredKey(true);
        this.#closeAll();
        return;
      }
      const kind = this.#scan();
      this.#checkRequiredKey(false);
      if (started && (kind === '---' || kind === '...'))
        limit = Math.min(limit, this.tokens.length + LOOKAHEAD);
      started ||= kind !== 'directive';
    }
  }

  #skipSpace(): void {
    const cursor = this.#cursor;
    for (;;) {
      if (this.#inFlow || !this.#entryMayStart) cursor.takeBlanks();
      else while (cursor.peek() === ' ') cursor.offset++;
      if (cursor.peek() === '#') skipComments(cursor);
      if (cursor.takeBreak() === '') return;
      if (!this.#inFlow) this.#entryMayStart = true;
    }
  }

  #scan(): TokenKind {
    const cursor = this.#cursor;
    const { offset, line } = cursor;
    this.#dedentTo(cursor.column);
    const [kind, text = ''] = this.#scanBoundary() ?? this.#scanIndicator() ?? this.#scanNode();
    this.tokens.push({ kind, offset, line, text });
    if (kind !== '-' && cursor.line === line) skipTrailingComment(cursor);
    return kind;
  }

  #scanBoundary(): [TokenKind] | undefined {
    const cursor = this.#cursor;
    const first = cursor.peek();
    if (cursor.column !== 0 || (first !== '%' && !cursor.atDocumentMarker())) return undefined;
    this.#closeAll();
    this.#entryMayStart = false;
    if (first === '%') {
      this.#tags.scanDirective();
      return ['directive'];
    }
    cursor.offset += 3;
    return [first === '-' ? '---' : '...'];
  }

  #scanIndicator(): [Indicator] | undefined {
    const cursor = this.#cursor;
    const mark = cursor.peek();
    if (mark === '[' || mark === '{') {
      this.#noteCandidate();
      this.#outer.push(this.#candidate);
      this.#candidate = undefined;
      this.#entryMayStart = true;
    } else if (mark === ']' || mark === '}' || mark === ',') {
      this.#dropCandidate();
      if (mark !== ',') this.#candidate = this.#outer.pop();
      this.#entryMayStart = mark === ',';
    } else if (mark === '-' && cursor.atSeparator(1)) {
      this.#startEntry('block-list', 'block sequence entries');
      this.#entryMayStart = true;
    } else if ((mark === '?' || mark === ':') && (this.#inFlow || cursor.atSeparator(1))) {
      if (mark === '?') this.#startEntry('block-map', 'mapping keys');
      else if (!this.#confirmKey()) this.#startEntry('block-map', 'mapping values');
    } else {
      return undefined;
    }
    cursor.offset++;
    return [mark];
  }

  #scanNode(): [TokenKind, Bytes] {
    const cursor = this.#cursor;
    const first = cursor.peek();
    if ((first === '|' || first === '>') && !this.#inFlow) {
      this.#dropCandidate();
      this.#entryMayStart = true;
      return ['string', scanBlock(cursor, this.#indent)];
    }
    if ('|>%@`\t'.includes(first)) throw cursor.error('found character that cannot start any token');
    this.#noteCandidate();
    this.#entryMayStart = false;
    if (first === '&' || first === '*') return [first === '&' ? 'anchor' : 'alias', scanAnchorName(cursor)];
    if (first === '!') return ['tag', this.#tags.scanTag()];
    if (first === '"' || first === "'") return ['string', scanQuoted(cursor)];
    const { text, endsLine } = scanPlain(cursor, this.#indent, this.#inFlow);
    this.#entryMayStart = endsLine;
    return ['plain', text];
  }

  #startEntry(block: Implied, what: string): void {
    const { line, column } = this.#cursor;
    if (!this.#inFlow && !this.#entryMayStart) {
      throw this.#cursor.error(`${what} are not allowed in this context`);
    }
    this.#dropCandidate();
    if (this.#opensBlock(column)) this.tokens.push(implied(block, line));
    this.#entryMayStart = !this.#inFlow;
  }

  #noteCandidate(): void {
    if (!this.#entryMayStart) return;
    this.#dropCandidate();
    const { offset, line, column } = this.#cursor;
    const required = !this.#inFlow && column === this.#indent;
    this.#candidate = { index: this.tokens.length, offset, line, column, required };
  }

  #dropCandidate(): void {
    const candidate = this.#candidate;
    if (candidate?.required === true) throw this.#missingColon(candidate);
    this.#candidate = undefined;
  }

  /** Only the block level can require a key. Its loss shows once the lookahead is full. */
  #checkRequiredKey(atEnd: boolean): void {
    const key = this.#inFlow ? this.#outer[0] : this.#candidate;
    if (key?.required !== true) return;
    if (atEnd || (key.line < this.#cursor.line && this.tokens.length > key.index + LOOKAHEAD)) {
      throw this.#missingColon(key);
    }
  }

  /** The node that should have been a key is the first thing that cannot be read. */
  #missingColon(key: Candidate): TemplateError {
    this.tokens.splice(key.index + LOOKAHEAD);
    return this.#cursor.error("could not find expected ':'", key.line);
  }

  /** At a colon: makes a key of the candidate, if it is near enough. */
  #confirmKey(): boolean {
    const key = this.#candidate;
    if (key === undefined) return false;
    const { text, offset, line, budget } = this.#cursor;
    if (key.line < line || isTooLong(text.slice(key.offset, offset), budget)) {
      this.#dropCandidate();
      return false;
    }
    const opening = this.#opensBlock(key.column) ? [implied('block-map', key.line)] : [];
    this.tokens.splice(key.index, 0, ...opening, implied('?', key.line));
    this.#candidate = undefined;
    this.#entryMayStart = false;
    return true;
  }

  #opensBlock(column: number): boolean {
    if (this.#inFlow || column <= this.#indent) return false;
    this.#indents.push(column);
    return true;
  }

  #dedentTo(column: number): void {
    while (!this.#inFlow && this.#indent > column) {
      this.#indents.pop();
      this.tokens.push(implied('dedent', this.#cursor.line));
    }
  }

  #closeAll(): void {
    this.#dropCandidate();
    this.#dedentTo(-1);
  }
}

function isTooLong(key: Bytes, budget: Budget): boolean {
  budget.read(key.length);
  if (key.length <= MAX_KEY_CHARACTERS) return false;
  budget.step(MAX_KEY_CHARACTERS / 4);
  return key.length > 4 * MAX_KEY_CHARACTERS || Array.from(toText(key)).length > MAX_KEY_CHARACTERS;
}

/** The tokens of the first document and a few beyond it. The last is always `end`. */
export function tokenize(text: Bytes, budget: Budget): Tokens {
  const cursor = new Cursor(text, budget);
  const tokenizer = new Tokenizer(cursor);
  let failure: TemplateError | undefined;
  try {
    tokenizer.run();
  } catch (error) {
    if (!(error instanceof TemplateError) || error instanceof LimitError) throw error;
    failure = error;
  }
  tokenizer.tokens.push(implied('end', cursor.line + (cursor.column === 0 ? 0 : 1)));
  return { tokens: tokenizer.tokens, failure };
}
