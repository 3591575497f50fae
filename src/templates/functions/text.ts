import type { Budget } from '../limits.js';
import { characters, codePointOf, isAscii, toBytes, toText, type Bytes } from '../values/bytes.js';
import { search } from '../values/search.js';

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

/** Maps one code point to one, as Go does: `ß` has no upper case, and there is no final sigma. */
export function changeCase(text: Bytes, to: 'upper' | 'lower', budget: Budget): Bytes {
  const convert = (piece: string): string => (to === 'upper' ? piece.toUpperCase() : piece.toLowerCase());
  budget.text(text.length);
  if (isAscii(text)) return convert(text);
  budget.step(text.length * STEPS_PER_MAPPED_BYTE);
  const mapped = characters(text).map((character) => {
    const original = String.fromCodePoint(codePointOf(character) ?? 0xfffd);
    const converted = original === 'İ' && to === 'lower' ? 'i' : convert(original);
    return converted.length === original.length ? converted : original;
  });
  return toBytes(mapped.join(''));
}

/** Capitalises whatever follows white space or ASCII punctuation other than the underscore. */
export function titleCase(text: Bytes, budget: Budget): Bytes {
  budget.step(text.length * STEPS_PER_MAPPED_BYTE);
  const initial = /(?<=^|\p{White_Space}|[^\w\P{ASCII}])\p{Ll}/gu;
  return toBytes(
    toText(text).replace(initial, (letter) => toText(changeCase(toBytes(letter), 'upper', budget))),
  );
}
