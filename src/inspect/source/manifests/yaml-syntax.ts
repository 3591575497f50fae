import { Composer, Lexer, Parser, type CST, type ErrorCode, type ParsedNode } from 'yaml';
import { LIMITS, TOO_DEEP } from './manifest.js';
import type { Source } from './source.js';

/** The parser's own messages may quote the text. */
const REASONS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a double-quoted string has an unknown escape',
  BAD_INDENT: 'the indentation is wrong, or a bracket is not closed',
  BAD_SCALAR_START: 'a value that starts with this character needs quotes',
  BLOCK_AS_IMPLICIT_KEY:
    'a mapping cannot start here: check the indentation, and quote a value that has ": "',
  MISSING_CHAR: 'a closing quote, a colon, a comma, a dash or a space is missing',
  MULTILINE_IMPLICIT_KEY: 'a key must be on one line: check the indentation and the colon',
  TAB_AS_INDENT: 'a tab cannot indent',
  UNEXPECTED_TOKEN: 'this text is not expected here: check the quotes, brackets and indentation',
};

/** Text copied from a web page may have one in the indentation or after a key, where nobody can see it. */
function hasPastedSpace({ text }: Source, offset: number): boolean {
  return /^[ -]*(?:[\w./-]+:)?\u00a0/.test(text.slice(text.lastIndexOf('\n', offset - 1) + 1));
}

/** Stops at the nesting limit, before anything recurses. */
function* tokensOf(source: Source, start: number, end: number): Generator<CST.Token> {
  const parser = new Parser();
  parser.offset = start;
  for (const lexeme of new Lexer().lex(source.text.slice(start, end))) {
    yield* parser.next(lexeme);
    // The stack also holds the document and a scalar.
    if (parser.stack.length > LIMITS.depth + 2) throw source.errorAt(parser.offset - 1, TOO_DEEP);
  }
  yield* parser.end();
}

/** The root of each document in a stretch of the source. Every scalar is still text. */
export function* parseNodes(source: Source, start = 0, end = source.text.length): Generator<ParsedNode> {
  const composer = new Composer({ schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false });
  for (const { errors, contents } of composer.compose(tokensOf(source, start, end))) {
    const [error] = errors;
    if (error) {
      const [at] = error.pos;
      const reason = hasPastedSpace(source, at)
        ? 'this line has a no-break space where a plain one belongs'
        : (REASONS[error.code] ?? error.code.toLowerCase().replaceAll('_', ' '));
      throw source.errorAt(at, `invalid YAML: ${reason}`);
    }
    if (contents) yield contents;
  }
}
