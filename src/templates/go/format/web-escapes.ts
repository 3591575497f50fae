import type { Budget } from '../../limits.js';
import { characters, codePointOf, toBytes, type Bytes } from '../values/bytes.js';
import { hex, PRINTABLE } from './quote.js';

const STEPS_PER_ESCAPE = 2;
const ENTITIES: ReadonlyMap<string, Bytes> = new Map([
  ['\0', toBytes('\ufffd')],
  ['"', '&#34;'],
  ["'", '&#39;'],
  ['&', '&amp;'],
  ['<', '&lt;'],
  ['>', '&gt;'],
]);

/** Replaces each run that `unsafe` matches, a character at a time. */
function escapeRuns(text: Bytes, unsafe: RegExp, budget: Budget, escape: (character: Bytes) => Bytes): Bytes {
  return text.replace(unsafe, (run) => {
    budget.step((run.length + 1) * STEPS_PER_ESCAPE);
    return characters(run).map(escape).join('');
  });
}

export function escapeHtml(text: Bytes, budget: Budget): Bytes {
  return escapeRuns(text, /[\0"'&<>]+/g, budget, (character) => ENTITIES.get(character) ?? character);
}

export function escapeJavaScript(text: Bytes, budget: Budget): Bytes {
  return escapeRuns(text, /[^ -\x7f]+|[\\'"<>&=]+/g, budget, (character) => {
    if ('\\\'"'.includes(character)) return `\\${character}`;
    const point = codePointOf(character);
    if (point === undefined || (point >= 0x80 && PRINTABLE.test(String.fromCodePoint(point))))
      return character;
    return `\\u${hex(point, 4).toUpperCase()}`;
  });
}

export function escapeQuery(text: Bytes, budget: Budget): Bytes {
  const escapeByte = (byte: string): string => `%${hex(byte.charCodeAt(0), 2).toUpperCase()}`;
  return escapeRuns(text, /[^\w.~-]+/g, budget, (character) =>
    character === ' ' ? '+' : Array.from(character, escapeByte).join(''),
  );
}
