import { quote, unicodeNotation } from '../format/quote.js';
import { characters, codePointOf, type Bytes } from '../values/bytes.js';

export type TokenKind =
  | 'text'
  | 'open'
  | 'close'
  | 'space'
  | 'symbol'
  | 'keyword'
  | 'name'
  | 'field'
  | 'variable'
  | 'number'
  | 'character'
  | 'string'
  | 'end'
  | 'error';

export interface Token {
  readonly kind: TokenKind;
  readonly at: number;
  /** Of an `error`, the message. */
  readonly text: Bytes;
}

const KEYWORDS: ReadonlySet<string> = new Set(
  'block break continue define else end if nil range template with'.split(' '),
);
const ASCII_WORD = /\w*/y;
const WORD_CHARACTER = /[_\p{L}\p{Nd}]/u;
/** Generous: whether the digits make a number is settled when the literal is read. */
const NUMBER =
  /[+-]?(?:0[xX][\da-fA-F_]*(?:\.[\da-fA-F_]*)?(?:[pP][+-]?[\d_]*)?|0[oO][0-7_]*(?:\.[0-7_]*)?|0[bB][01_]*(?:\.[01_]*)?|[\d_]*(?:\.[\d_]*)?(?:[eE][+-]?[\d_]*)?)i?/y;

function isSpace(character: string): boolean {
  return character === ' ' || character === '\n' || character === '\t' || character === '\r';
}

function isDigit(character: string): boolean {
  return character >= '0' && character <= '9';
}

/** Gives tokens on demand. An error is a token too, since the parser may find an earlier one. */
export class Lexer {
  readonly #source: Bytes;
  readonly #left: Bytes;
  readonly #right: Bytes;
  #at = 0;
  #inAction = false;
  #parentheses = 0;

  constructor(source: Bytes, leftDelimiter: Bytes, rightDelimiter: Bytes) {
    this.#source = source;
    this.#left = leftDelimiter;
    this.#right = rightDelimiter;
  }

  next(): Token {
    let token = this.#inAction ? this.#actionToken() : undefined;
    while (token === undefined) token = this.#outerToken();
    return token;
  }

  /** `undefined` after passing a comment, or text that is all trimmed away. */
  #outerToken(): Token | undefined {
    const source = this.#source;
    const start = this.#at;
    if (start >= source.length) return this.#take('end', start);
    const open = source.indexOf(this.#left, start);
    if (open < 0) return this.#take('text', source.length);

    const inside = open + this.#left.length;
    const trims = source[inside] === '-' && isSpace(source.charAt(inside + 1));
    if (open > start) {
      let end = open;
      while (trims && end > start && isSpace(source.charAt(end - 1))) end--;
      this.#at = open;
      return end > start ? { kind: 'text', at: start, text: source.slice(start, end) } : undefined;
    }
    this.#at = trims ? inside + 2 : inside;
    if (source.startsWith('/*', this.#at)) return this.#skipComment();
    this.#inAction = true;
    return { kind: 'open', at: open, text: this.#left };
  }

  #skipComment(): Token | undefined {
    const end = this.#source.indexOf('*/', this.#at + 2);
    if (end < 0) return this.#error('unclosed comment');
    if (!this.#closesAt(end + 2)) return this.#error('comment ends before closing delimiter');
    this.#at = end + 2;
    this.#close();
    return undefined;
  }

  #trimsAt(at: number): boolean {
    const source = this.#source;
    return source[at + 1] === '-' && isSpace(source.charAt(at)) && source.startsWith(this.#right, at + 2);
  }

  #closesAt(at: number): boolean {
    return this.#trimsAt(at) || this.#source.startsWith(this.#right, at);
  }

  #close(): Token {
    const trims = this.#trimsAt(this.#at);
    if (trims) this.#at += 2;
    const token = this.#take('close', this.#at + this.#right.length);
    while (trims && isSpace(this.#source.charAt(this.#at))) this.#at++;
    this.#inAction = false;
    return token;
  }

  #actionToken(): Token {
    const source = this.#source;
    const at = this.#at;
    if (this.#closesAt(at)) return this.#parentheses > 0 ? this.#error('unclosed left paren') : this.#close();
    const first = source.charAt(at);
    switch (first) {
      case '':
        return this.#error('unclosed action');
      case '"':
        return this.#quoted('string', 'unterminated quoted string');
      case "'":
        return this.#quoted('character', 'unterminated character constant');
      case '`': {
        const end = source.indexOf('`', at + 1);
        return end < 0 ? this.#error('unterminated raw quoted string') : this.#take('string', end + 1);
      }
      case ':':
        return source[at + 1] === '=' ? this.#take('symbol', at + 2) : this.#error('expected :=');
      case '(':
      case ')':
        this.#parentheses += first === '(' ? 1 : -1;
        return this.#parentheses < 0 ? this.#error('unexpected right paren') : this.#take('symbol', at + 1);
      case '$':
        return this.#word('variable', at + 1);
      case '.':
        if (at + 1 === source.length || isDigit(source.charAt(at + 1))) return this.#number();
        return this.#endsWord(at + 1) ? this.#take('keyword', at + 1) : this.#word('field', at + 1);
    }
    if (isSpace(first)) {
      let end = at + 1;
      while (isSpace(source.charAt(end)) && !this.#trimsAt(end)) end++;
      return this.#take('space', end);
    }
    if (first === '+' || first === '-' || isDigit(first)) return this.#number();
    if (this.#wordCharacterLength(at) > 0) return this.#word('name', at);
    if (first > ' ' && first <= '~') return this.#take('symbol', at + 1);
    return this.#error(`unrecognized character in action: ${this.#describeCharacter(at)}`);
  }

  #quoted(kind: TokenKind, unterminated: string): Token {
    const source = this.#source;
    for (let at = this.#at + 1; at < source.length && source[at] !== '\n'; at++) {
      if (source[at] === source[this.#at]) return this.#take(kind, at + 1);
      if (source[at] === '\\' && source[at + 1] !== '\n') at++;
    }
    return this.#error(unterminated);
  }

  #word(kind: TokenKind, from: number): Token {
    let end = this.#matchEnd(ASCII_WORD, from);
    while (this.#source.charCodeAt(end) >= 0x80 && this.#wordCharacterLength(end) > 0) {
      end = this.#matchEnd(ASCII_WORD, end + this.#wordCharacterLength(end));
    }
    if (!this.#endsWord(end)) return this.#error(`bad character ${this.#describeCharacter(end)}`);
    return this.#take(KEYWORDS.has(this.#source.slice(this.#at, end)) ? 'keyword' : kind, end);
  }

  #endsWord(at: number): boolean {
    const source = this.#source;
    return at >= source.length || ' \t\r\n.,|:()'.includes(source.charAt(at)) || this.#closesAt(at);
  }

  #number(): Token {
    const source = this.#source;
    let end = this.#matchEnd(NUMBER, this.#at);
    const complex = source[end] === '+' || source[end] === '-';
    if (complex) end = this.#matchEnd(NUMBER, end);
    const glued = this.#wordCharacterLength(end);
    if (glued === 0 && (!complex || source[end - 1] === 'i')) return this.#take('number', end);
    return this.#error(`bad number syntax: ${quote(source.slice(this.#at, end + glued))}`);
  }

  #matchEnd(pattern: RegExp, from: number): number {
    pattern.lastIndex = from;
    return pattern.test(this.#source) ? pattern.lastIndex : from;
  }

  #characterAt(at: number): Bytes {
    return characters(this.#source.slice(at, at + 4))[0] ?? '';
  }

  /** In bytes, or 0 if there is no letter, digit or underscore there. */
  #wordCharacterLength(at: number): number {
    if (this.#source.charCodeAt(at) < 0x80) return WORD_CHARACTER.test(this.#source.charAt(at)) ? 1 : 0;
    const character = this.#characterAt(at);
    return WORD_CHARACTER.test(String.fromCodePoint(codePointOf(character) ?? 0)) ? character.length : 0;
  }

  #describeCharacter(at: number): Bytes {
    return unicodeNotation(BigInt(codePointOf(this.#characterAt(at)) ?? 0xfffd), 4, true);
  }

  #take(kind: TokenKind, end: number): Token {
    const at = this.#at;
    this.#at = end;
    return { kind, at, text: this.#source.slice(at, end) };
  }

  #error(message: Bytes): Token {
    const at = this.#at;
    this.#at = this.#source.length;
    this.#inAction = false;
    return { kind: 'error', at, text: message };
  }
}
