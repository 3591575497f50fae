import { characters, codePointOf, type Bytes } from '../values/bytes.js';

const PRINTABLE = /[\p{L}\p{M}\p{N}\p{P}\p{S} ]/u;
const ESCAPES: ReadonlyMap<string, string> = new Map([
  ['\x07', '\\a'],
  ['\b', '\\b'],
  ['\f', '\\f'],
  ['\n', '\\n'],
  ['\r', '\\r'],
  ['\t', '\\t'],
  ['\v', '\\v'],
]);

export function hex(value: number, width: number): string {
  return value.toString(16).padStart(width, '0');
}

function escape(character: Bytes, asciiOnly: boolean): Bytes {
  const point = codePointOf(character);
  if (point === undefined || point < 0x80) {
    return ESCAPES.get(character) ?? `\\x${hex(character.charCodeAt(0), 2)}`;
  }
  if (!asciiOnly && PRINTABLE.test(String.fromCodePoint(point))) return character;
  return point > 0xffff ? `\\U${hex(point, 8)}` : `\\u${hex(point, 4)}`;
}

/** A Go string literal, or with an apostrophe as the `mark` a character literal. */
export function quote(text: Bytes, mark: '"' | "'" = '"', asciiOnly = false): Bytes {
  const body = text.replace(mark === '"' ? /["\\]/g : /['\\]/g, '\\$&').replace(/[^ -~]+/g, (run) =>
    characters(run)
      .map((character) => escape(character, asciiOnly))
      .join(''),
  );
  return mark + body + mark;
}
