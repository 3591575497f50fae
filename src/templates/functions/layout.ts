import { toBytes, type Bytes } from '../go/values/bytes.js';
import { TextBuilder } from '../go/values/text-builder.js';
import type { Budget } from '../limits.js';
import { fixed, INT, STRING, type FunctionFamily } from './signature.js';

const ELLIPSIS = '...';
/** One byte of text between two ellipses. */
const MIN_WIDTH_FOR_BOTH = 7;

function abbreviate(text: Bytes, width: number): Bytes {
  if (width <= ELLIPSIS.length || text.length <= width) return text;
  return text.slice(0, width - ELLIPSIS.length) + ELLIPSIS;
}

/** The start is cut only where that saves more than the ellipsis takes. */
function abbreviateBoth(text: Bytes, offset: number, width: number): Bytes {
  if (text.length <= width || (offset > 0 && width < MIN_WIDTH_FOR_BOTH)) return text;
  const room = width - ELLIPSIS.length;
  const start = Math.min(offset, text.length - room);
  if (start <= ELLIPSIS.length + 1) return abbreviate(text, width);
  return ELLIPSIS + abbreviate(text.slice(start), room);
}

interface Wrapping {
  readonly width: number;
  readonly lineBreak: Bytes;
  readonly splitsWords: boolean;
}

/** Widths are in bytes, only a space is a place to break, and line feeds in the text count as letters. */
function wrap(text: Bytes, { width, lineBreak, splitsWords }: Wrapping, budget: Budget): Bytes {
  budget.step(text.length / 4);
  const out = new TextBuilder(budget);
  const columns = Math.max(width, 1);
  let start = 0;
  while (text.length - start > columns) {
    if (text[start] === ' ') {
      start++;
      continue;
    }
    let end = start + text.slice(start, start + columns + 1).lastIndexOf(' ');
    if (end < start) end = splitsWords ? start + columns : text.indexOf(' ', start);
    if (end < 0) break;
    out.append(text.slice(start, end) + lineBreak);
    start = text[end] === ' ' ? end + 1 : end;
  }
  out.append(text.slice(start));
  return out.text;
}

/** Sprig's `initials` and `nospace` read each byte as a Latin-1 character, and so garble other text. */
const LATIN1_SPACES = /[\t-\r \x85\xa0]+/g;

export const layout: FunctionFamily = {
  abbrev: fixed([INT, STRING], ([width, text]) => abbreviate(text, Number(width))),
  abbrevboth: fixed([INT, INT, STRING], ([offset, width, text]) =>
    abbreviateBoth(text, Number(offset), Number(width)),
  ),
  wrap: fixed([INT, STRING], ([width, text], { budget }) =>
    wrap(text, { width: Number(width), lineBreak: '\n', splitsWords: false }, budget),
  ),
  wrapWith: fixed([INT, STRING, STRING], ([width, lineBreak, text], { budget }) =>
    wrap(text, { width: Number(width), lineBreak: lineBreak || '\n', splitsWords: true }, budget),
  ),
  initials: fixed([STRING], ([text], { budget }) => {
    budget.step(text.length / 2);
    const initials = text.split(LATIN1_SPACES).map((word) => word.charAt(0));
    return toBytes(initials.join(''));
  }),
  nospace: fixed([STRING], ([text], { budget }) => {
    budget.step(text.length / 2);
    const kept = text.replace(LATIN1_SPACES, '');
    return kept === text ? text : toBytes(kept);
  }),
};
