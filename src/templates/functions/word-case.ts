import { toBytes, type Bytes } from '../go/values/bytes.js';
import type { Budget } from '../limits.js';
import { fixed, STRING, type FunctionFamily, type TemplateFunction } from './signature.js';
import { decodeCharacters, mapCase, type LetterCase } from './text.js';

const STEPS_PER_BYTE = 4;

const CONNECTOR = String.raw`[\-_\p{White_Space}]`;
/** Sprig does not count the common Han characters as letters. */
const HAN = String.raw`[\u3400-\u4d85\u4e00-\u9fcc\u{20000}-\u{2b81d}]`;
const SMALL = String.raw`(?:(?!${HAN}|\p{Lu})\p{L})`;
const OTHER = String.raw`(?:${HAN}|[^\p{L}\p{N}\p{P}\p{White_Space}])`;
const LETTERS = String.raw`\p{Lu}?${SMALL}+|\p{Lu}+(?!${SMALL})|${OTHER}+`;
/** Digits end the word before them, unless small letters follow: `Bld4`, `Floor`, `3rd`. */
const WORD = String.raw`(?:${LETTERS})(?:\p{N}+(?!\p{N}|${SMALL}))?|\p{N}(?:\p{N}|${SMALL})*`;
const TOKEN = new RegExp(String.raw`(${CONNECTOR})|(${WORD})|\p{P}+`, 'gu');
const CONNECTED_WORD = /([-_\p{White_Space}]?)([^-_\p{White_Space}]+)/gu;

function mapAll(text: string, to: LetterCase): string {
  return Array.from(text, (character) => mapCase(character, to)).join('');
}

function lowerWords(text: string, separator: string): string {
  let afterWord = false;
  return text.replace(TOKEN, (token, connector?: string, word?: string) => {
    const lead = afterWord ? separator : '';
    afterWord = word !== undefined;
    if (word !== undefined) return lead + word.replace(/\p{Lu}+/gu, (capitals) => mapAll(capitals, 'lower'));
    return connector === undefined ? token : separator;
  });
}

/** Of the connectors between two words, only one is dropped. */
function camelCase(text: string): string {
  let words = 0;
  const joined = text.replace(CONNECTED_WORD, (_, connector: string, word: string) => {
    const capitalised = word.replace(/^\p{Lu}+|^./su, (head) => {
      const [initial = '', ...capitals] = head;
      return mapCase(initial, 'upper') + mapAll(capitals.join(''), 'lower');
    });
    return (words++ === 0 ? connector : '') + capitalised;
  });
  // Sprig repeats the last character of a text that has no word.
  return words === 0 ? text + text.slice(-1) : joined;
}

function swapCase(text: string): string {
  return text.replace(
    /(?<=^|\p{White_Space})(\p{Ll})|(\p{Ll})|[\p{Lu}\p{Lt}]/gu,
    (letter, initial, small) => {
      if (initial !== undefined) return mapCase(letter, 'title');
      return mapCase(letter, small === undefined ? 'lower' : 'upper');
    },
  );
}

function untitle(text: string): string {
  return text.replace(/(?<=^|\p{White_Space})\P{White_Space}/gu, (initial) => mapCase(initial, 'lower'));
}

function convert(text: Bytes, converter: (text: string) => string, budget: Budget): Bytes {
  budget.step(text.length * STEPS_PER_BYTE);
  budget.text(text.length);
  return toBytes(converter(decodeCharacters(text)));
}

function converting(converter: (text: string) => string): TemplateFunction {
  return fixed([STRING], ([text], { budget }) => convert(text, converter, budget));
}

export const wordCase: FunctionFamily = {
  camelcase: converting(camelCase),
  snakecase: converting((text) => lowerWords(text, '_')),
  kebabcase: converting((text) => lowerWords(text, '-')),
  swapcase: converting(swapCase),
  untitle: converting(untitle),
};
