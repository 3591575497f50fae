import type { Budget } from '../../limits.js';
import { hex } from '../format/quote.js';
import { characters, codePointOf, type Bytes } from '../values/bytes.js';
import { resolvePlain } from './resolve.js';

export type ScalarStyle = 'plain' | 'single' | 'double' | 'literal';

export const LINE_BREAK = /[\r\n]|\xc2\x85|\xe2\x80[\xa8\xa9]/;

const BYTE_ORDER_MARK = '\xef\xbb\xbf';
/** U+0085 is among them, where go-yaml writes it bare and reads it back as a space. */
const SPECIAL = /[^\t\n -~\x80-\xef]|\xc2[\x80-\x9f]|\xef\xbb\xbf|\xef\xbf[\xbe\xbf]/;
const ESCAPED =
  /[^ !#-[\]-~\x80-\xff]|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbb\xbf|\xef\xbf[\xbe\xbf]|[\xf0-\xf4][^]{3}/g;
const SPACE_BEFORE_BREAK = / (?:\n|\xe2\x80[\xa8\xa9])/;
const TAB_OR_SPACE_AFTER_BREAK = /\t|\xe2\x80[\xa8\xa9] /;
const OLD_BOOLEAN = /^(?:[yYnN]|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF)$/;
const LOOKS_LIKE_SYNTAX =
  /^(?:[ #,[\]{}&*!|>'"%@`]|---|\.\.\.|[-?](?: |$))|:(?: |$)| #| $|\xe2\x80[\xa8\xa9]/;
const START_OF_LINE = /(?:\n|\xe2\x80[\xa8\xa9])(?!\n|\xe2\x80[\xa8\xa9]|$)/g;
const FINAL_BREAK = /(?:\n|\xe2\x80[\xa8\xa9])$/;
const STEPS_PER_REPLACEMENT = 3;

const NAMED_ESCAPES: ReadonlyMap<number, string> = new Map([
  ...Array.from('abtnvfr', (letter, index): [number, string] => [7 + index, letter]),
  [0, '0'],
  [0x1b, 'e'],
  [0x22, '"'],
  [0x5c, '\\'],
  [0x85, 'N'],
  [0xa0, '_'],
  [0x2028, 'L'],
  [0x2029, 'P'],
]);

/** Like `1:30`, which YAML 1.1 reads as a number. */
function isBase60(text: Bytes): boolean {
  const digits = /^[+-]?\d[\d_]*(:[\d:]+)(?:\.[\d_]*)?$/.exec(text)?.[1];
  return digits !== undefined && !/:(?![0-5]?\d(?::|$))/.test(digits);
}

/** For valid UTF-8. */
export function styleOf(text: Bytes): ScalarStyle {
  if (SPECIAL.test(text) || SPACE_BEFORE_BREAK.test(text)) return 'double';
  if (text.includes('\n')) return text.endsWith(' ') ? 'double' : 'literal';
  if (TAB_OR_SPACE_AFTER_BREAK.test(text) || typeof resolvePlain(text) !== 'string') return 'double';
  if (OLD_BOOLEAN.test(text) || isBase60(text)) return 'double';
  return LOOKS_LIKE_SYNTAX.test(text) ? 'single' : 'plain';
}

function escape(character: Bytes): Bytes {
  const point = codePointOf(character) ?? 0;
  const name = NAMED_ESCAPES.get(point);
  if (name !== undefined) return `\\${name}`;
  if (point <= 0xff) return `\\x${hex(point, 2).toUpperCase()}`;
  return point <= 0xffff ? `\\u${hex(point, 4).toUpperCase()}` : `\\U${hex(point, 8).toUpperCase()}`;
}

function doubleQuoted(text: Bytes, budget: Budget): Bytes {
  // go-yaml escapes every character of a string that starts with a byte order mark.
  if (text.startsWith(BYTE_ORDER_MARK)) {
    budget.step(text.length * STEPS_PER_REPLACEMENT);
    return `"${characters(text).map(escape).join('')}"`;
  }
  const body = text.replace(ESCAPED, (character) => {
    budget.step(STEPS_PER_REPLACEMENT);
    return escape(character);
  });
  return `"${body}"`;
}

/** Pads each line but the first, unless it is empty. */
function indentLines(text: Bytes, column: number, budget: Budget): Bytes {
  const padding = ' '.repeat(column);
  let added = 0;
  return text.replace(START_OF_LINE, (lineBreak) => {
    budget.step(STEPS_PER_REPLACEMENT);
    budget.text(column, (added += column));
    return lineBreak + padding;
  });
}

/** Unlike go-yaml's, it keeps a leading line break, and states its indentation before a leading tab. */
function literal(text: Bytes, column: number, budget: Budget): Bytes {
  const hint = /^(?:[ \t\n]|\xe2\x80[\xa8\xa9])/.test(text) ? '2' : '';
  const body = text.replace(FINAL_BREAK, '');
  if (body === text) return `|${hint}-${indentLines(`\n${text}\n`, column, budget)}`;
  const keep = body === '' || FINAL_BREAK.test(body) ? '+' : '';
  return `|${hint}${keep}${indentLines(`\n${text}`, column, budget)}`;
}

/** Further lines start at `column`. Only a literal block ends with a line break. */
export function writeString(text: Bytes, style: ScalarStyle, column: number, budget: Budget): Bytes {
  if (style === 'plain') return text;
  if (style === 'double') return doubleQuoted(text, budget);
  if (style === 'literal') return literal(text, column, budget);
  const doubled = text.replaceAll("'", "''");
  budget.step(doubled.length - text.length);
  return `'${indentLines(doubled, column, budget)}'`;
}
