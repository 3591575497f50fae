import {
  characters,
  codePointOf,
  isAscii,
  isValidUtf8,
  toBytes,
  toText,
  type Bytes,
} from '../go/values/bytes.js';
import { search } from '../go/values/search.js';
import type { Budget } from '../limits.js';

/** Unicode's white space in UTF-8. Unlike JavaScript's, it has U+0085 and lacks U+FEFF. */
const SPACE =
  /[\t-\r ]|\xc2[\x85\xa0]|\xe1\x9a\x80|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe2\x81\x9f|\xe3\x80\x80/y;

const STEPS_PER_MAPPED_BYTE = 3;

function spaceAt(text: Bytes, position: number): number {
  SPACE.lastIndex = position;
  return position >= 0 && SPACE.test(text) ? SPACE.lastIndex - position : 0;
}

export function trimSpace(text: Bytes, budget: Budget): Bytes {
  let [start, end] = [0, text.length];
  for (let width; (width = spaceAt(text, start)) > 0; start += width) budget.step();
  while (end > start) {
    budget.step();
    const width = [1, 2, 3].find((candidate) => spaceAt(text, end - candidate) === candidate);
    if (width === undefined) break;
    end -= width;
  }
  return text.slice(start, end);
}

/** An empty separator splits into characters. With a `limit`, the last part is all that remains. */
export function splitText(text: Bytes, separator: Bytes, budget: Budget, limit = Infinity): Bytes[] {
  if (limit === 0) return [];
  if (separator === '') {
    budget.step(text.length);
    const parts = characters(text);
    return parts.length > limit ? [...parts.slice(0, limit - 1), parts.slice(limit - 1).join('')] : parts;
  }
  const parts: Bytes[] = [];
  let start = 0;
  for (let end; parts.length < limit - 1 && (end = search(text, separator, budget, start)) >= 0;) {
    parts.push(text.slice(start, end));
    start = end + separator.length;
  }
  parts.push(text.slice(start));
  return parts;
}

/** Each byte that is not UTF-8 becomes one U+FFFD, as in Go. Node's decoder makes one of several. */
export function decodeCharacters(text: Bytes): string {
  if (isValidUtf8(text)) return toText(text);
  return characters(text)
    .map((character) => String.fromCodePoint(codePointOf(character) ?? 0xfffd))
    .join('');
}

export type LetterCase = 'upper' | 'lower' | 'title';

/** Each in upper, title and lower case. */
const DIGRAPHS: readonly string[] = ['Ǆǅǆ', 'Ǉǈǉ', 'Ǌǋǌ', 'Ǳǲǳ'];
const GEORGIAN = /[\u10d0-\u10ff]/;
/** Greek letters with an iota below, whose capitals JavaScript writes as two letters. */
const IOTA_BELOW = /[\u1f80-\u1f87\u1f90-\u1f97\u1fa0-\u1fa7\u1fb3\u1fc3\u1ff3]/;

/** Maps one code point to one, as Go does: `ß` has no upper case, and there is no final sigma. */
export function mapCase(character: string, to: LetterCase): string {
  if (to === 'lower') return character === 'İ' ? 'i' : character.toLowerCase();
  if (to === 'title') {
    const digraph = DIGRAPHS.find((forms) => forms.includes(character));
    if (digraph !== undefined) return digraph.charAt(1);
    if (GEORGIAN.test(character)) return character;
  }
  const converted = character.toUpperCase();
  if (converted.length === character.length) return converted;
  const point = character.charCodeAt(0);
  return IOTA_BELOW.test(character) ? String.fromCharCode(point + (point < 0x1fb0 ? 8 : 9)) : character;
}

export function changeCase(text: Bytes, to: 'upper' | 'lower', budget: Budget): Bytes {
  budget.text(text.length);
  if (isAscii(text)) return to === 'upper' ? text.toUpperCase() : text.toLowerCase();
  budget.step(text.length * STEPS_PER_MAPPED_BYTE);
  return toBytes(Array.from(decodeCharacters(text), (character) => mapCase(character, to)).join(''));
}

/** Capitalises whatever follows white space or ASCII punctuation other than the underscore. */
export function titleCase(text: Bytes, budget: Budget): Bytes {
  budget.step(text.length * STEPS_PER_MAPPED_BYTE);
  const initial = /(?<=^|\p{White_Space}|[^\w\P{ASCII}])\p{Cased}/gu;
  return toBytes(decodeCharacters(text).replace(initial, (letter) => mapCase(letter, 'title')));
}
