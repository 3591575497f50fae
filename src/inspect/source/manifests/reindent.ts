import { CST, Lexer } from 'yaml';
import { Source } from './source.js';

/** Each string costs a pass over the file, so these keep a refusal quick. */
const MAX_REINDENTED = 20;
const MAX_REINDENTED_LENGTH = 16 * 1024;
const MAX_REINDENTED_FILE = 512 * 1024;
const MAX_PADDING = 200;
const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'/sy;

/** The text with more indentation for the first quoted string that the lexer cuts short, if there is one. */
function reindentFirst(text: string): string | undefined {
  let offset = 0;
  let previous = '';
  for (const lexeme of new Lexer().lex(text)) {
    QUOTED.lastIndex = offset;
    const whole = previous !== CST.SCALAR && /^["']/.test(lexeme) ? QUOTED.exec(text)?.[0] : undefined;
    if (whole !== undefined && whole.length > lexeme.length) {
      const padding = ' '.repeat(Math.min(offset - text.lastIndexOf('\n', offset), MAX_PADDING));
      if (/\n(?:---|\.\.\.)\s/.test(whole) || whole.length > MAX_REINDENTED_LENGTH) return undefined;
      return (
        text.slice(0, offset) + whole.replaceAll('\n', `\n${padding}`) + text.slice(offset + whole.length)
      );
    }
    if (![CST.SCALAR, CST.DOCUMENT, CST.FLOW_END].includes(lexeme)) offset += lexeme.length;
    previous = lexeme;
  }
  return undefined;
}

/** kubectl lets a quoted string go on at any indentation, which YAML forbids. Lines keep their numbers. */
export function reindented(source: Source): Source | undefined {
  if (source.text.length > MAX_REINDENTED_FILE) return undefined;
  let { text } = source;
  for (let count = 0; count < MAX_REINDENTED; count++) {
    const next = reindentFirst(text);
    if (next === undefined) break;
    text = next;
  }
  return text === source.text ? undefined : new Source(source.file, text);
}
