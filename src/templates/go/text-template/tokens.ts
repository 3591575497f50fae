import type { Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { quote } from '../format/quote.js';
import { characters, type Bytes } from '../values/bytes.js';
import { Lexer, type Token } from './lexer.js';
import { positionIn } from './tree.js';

export interface Syntax {
  /** Of the template, for messages. */
  readonly name: string;
  readonly leftDelimiter: string;
  readonly rightDelimiter: string;
  /** What a string literal stands for. Messages still quote it as it was written. */
  readonly expandString?: (value: Bytes) => Bytes;
  /** Is charged for each token. */
  readonly budget?: Budget;
}

const STEPS_PER_TOKEN = 20;
const QUOTED_CHARACTERS = 10;

function describe({ kind, text }: Token): Bytes {
  if (kind === 'end') return 'EOF';
  if (kind === 'keyword') return `<${text}>`;
  if (text.length <= QUOTED_CHARACTERS) return quote(text);
  const start = characters(text.slice(0, QUOTED_CHARACTERS * 4)).slice(0, QUOTED_CHARACTERS);
  return `${quote(start.join(''))}...`;
}

export function isSymbol(token: Token, text: string): boolean {
  return token.kind === 'symbol' && token.text === text;
}

export function isKeyword(token: Token, text: string): boolean {
  return token.kind === 'keyword' && token.text === text;
}

/** The parser's view of the source, with look-ahead. */
export class Tokens {
  /** Where the action being read opened, if one is. */
  actionStart: number | undefined;
  readonly #source: Bytes;
  readonly #name: string;
  readonly #lexer: Lexer;
  readonly #budget: Budget | undefined;
  readonly #returned: Token[] = [];
  #furthest = 0;

  constructor(source: Bytes, { name, leftDelimiter, rightDelimiter, budget }: Syntax) {
    this.#budget = budget;
    this.#source = source;
    this.#name = name;
    this.#lexer = new Lexer(source, leftDelimiter || '{{', rightDelimiter || '}}');
  }

  /** A syntax error is reported on the line of the furthest token seen. */
  get line(): number {
    return positionIn(this.#source, this.#furthest).line;
  }

  next(): Token {
    if (this.#returned.length === 0) this.#budget?.step(STEPS_PER_TOKEN);
    const token = this.#returned.pop() ?? this.#lexer.next();
    this.#furthest = Math.max(this.#furthest, token.at);
    return token;
  }

  putBack(token: Token): Token {
    this.#returned.push(token);
    return token;
  }

  peek(): Token {
    return this.putBack(this.next());
  }

  nextWord(): Token {
    const token = this.next();
    return token.kind === 'space' ? this.next() : token;
  }

  peekWord(): Token {
    return this.putBack(this.nextWord());
  }

  expectClose(clause: string): void {
    const token = this.nextWord();
    if (token.kind !== 'close') throw this.unexpected(token, clause);
  }

  unexpected(token: Token, clause: string): TemplateError {
    if (token.kind !== 'error') return new TemplateError(`unexpected ${describe(token)} in ${clause}`);
    const { line } = positionIn(this.#source, this.actionStart ?? token.at);
    if (line === this.line) return new TemplateError(token.text);
    const subject = token.text.endsWith(' action') ? token.text : `${token.text} in action`;
    return new TemplateError(`${subject} started at ${this.#name}:${line}`);
  }
}
