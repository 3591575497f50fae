import { characters, codePointOf, toBytes, type Bytes } from '../values/bytes.js';

export const PRINTABLE = /[\p{L}\p{M}\p{N}\p{P}\p{S} ]/u;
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

/** `U+0041`, or `U+0041 'A'` if the character is asked for and can be printed. */
export function unicodeNotation(point: bigint, digits: number, withCharacter: boolean): Bytes {
  const notation = `U+${BigInt.asUintN(64, point).toString(16).toUpperCase().padStart(digits, '0')}`;
  const character =
    withCharacter && point >= 0n && point <= 0x10ffffn ? String.fromCodePoint(Number(point)) : '';
  return PRINTABLE.test(character) ? `${notation} '${toBytes(character)}'` : notation;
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
