import type { TemplateError } from '../../template-error.js';
import type { Bytes } from '../values/bytes.js';

export type Indicator = '-' | '?' | ':' | ',' | '[' | ']' | '{' | '}' | '---' | '...';
/** These take up no text: they stand for indentation, and for the end of what could be read. */
export type Implied = 'block-list' | 'block-map' | 'dedent' | 'end';
export type TokenKind = Indicator | Implied | 'plain' | 'string' | 'anchor' | 'alias' | 'tag' | 'directive';

export interface Token {
  readonly kind: TokenKind;
  /** `undefined` if the token is implied, as the `?` before an ordinary key is. */
  readonly offset: number | undefined;
  /** Counted from zero. */
  readonly line: number;
  readonly text: Bytes;
}

export interface Tokens {
  readonly tokens: readonly Token[];
  /** Why the tokens stop short. It counts only if the first document reaches that far. */
  readonly failure: TemplateError | undefined;
}

/** go-yaml reads this many tokens beyond the one it needs, and reports the errors that it meets. */
export const LOOKAHEAD = 2;

export function implied(kind: TokenKind, line: number): Token {
  return { kind, offset: undefined, line, text: '' };
}
