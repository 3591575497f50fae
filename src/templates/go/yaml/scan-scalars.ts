import { CST } from 'yaml';
import { toBytes, type Bytes } from '../values/bytes.js';
import type { Cursor } from './cursor.js';

const SEPARATOR = String.raw`[ \t\r\n]|\xc2\x85|\xe2\x80[\xa8\xa9]|$`;
const BLOCK_WORD = new RegExp(`[^]*?(?=:?(?:${SEPARATOR}))`, 'y');
const FLOW_WORD = new RegExp(`[^]*?(?=[,?[\\]{}]|:?(?:${SEPARATOR}))`, 'y');
const SINGLE_QUOTED_WORD = new RegExp(`[^]*?(?='|${SEPARATOR})`, 'y');
const DOUBLE_QUOTED_WORD = new RegExp(`[^]*?(?=["\\\\]|${SEPARATOR})`, 'y');
const ESCAPE = /\\(?:[0abt\tnvfre "\\N_LP]|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})/y;
const BLOCK_HEADER = /[|>](?:[+-]\d?|\d[+-]?)?/y;
const STEPS_PER_WORD = 2;
const STEPS_PER_ESCAPE = 6;

/** Moves past line breaks and the indentation after them. No tab may come before column `tabsFrom`. */
function takeEmptyLines(cursor: Cursor, tabsFrom: number, startLine: number): Bytes {
  let breaks = '';
  for (let next = cursor.takeBreak(); next !== ''; next = cursor.takeBreak()) {
    breaks += next;
    const tab = cursor.takeBlanks().indexOf('\t');
    if (tab >= 0 && tab < tabsFrom) {
      throw cursor.error('found a tab character that violates indentation', startLine);
    }
  }
  return breaks;
}

/** One line feed becomes a space, and n become n - 1. */
function fold(breaks: Bytes): Bytes {
  if (breaks === '\n') return ' ';
  return breaks.startsWith('\n') ? breaks.slice(1) : breaks;
}

interface PlainScalar {
  readonly text: Bytes;
  /** The cursor has gone on to the start of a later line. */
  readonly endsLine: boolean;
}

/** `indent` is the column of the enclosing block collection, or -1. */
export function scanPlain(cursor: Cursor, indent: number, inFlow: boolean): PlainScalar {
  const startLine = cursor.line;
  let text = '';
  let blanks = '';
  let breaks = '';
  do {
    cursor.budget.step(STEPS_PER_WORD);
    const word = cursor.take(inFlow ? FLOW_WORD : BLOCK_WORD);
    if (word === '') break;
    text += (breaks === '' ? blanks : fold(breaks)) + word;
    blanks = cursor.takeBlanks();
    breaks = takeEmptyLines(cursor, indent + 1, startLine);
  } while ((inFlow || cursor.column > indent) && cursor.peek() !== '#' && !cursor.atDocumentMarker());
  return { text, endsLine: breaks !== '' };
}

function takeEscape(cursor: Cursor, startLine: number): Bytes {
  cursor.budget.step(STEPS_PER_ESCAPE);
  const letter = cursor.peek(1);
  if (letter === "'") {
    cursor.offset += 2;
    return letter;
  }
  if (cursor.atLineEnd(1) && letter !== '') {
    cursor.offset++;
    cursor.takeBreak();
    cursor.takeBlanks();
    return takeEmptyLines(cursor, 0, startLine);
  }
  const escape = cursor.take(ESCAPE);
  if (escape === '') {
    const isNumeric = /[xuU]/.test(letter);
    const problem = isNumeric ? 'did not find expected hexdecimal number' : 'found unknown escape character';
    throw cursor.error(problem, startLine);
  }
  const point = parseInt(escape.slice(2), 16);
  if ((point >= 0xd800 && point <= 0xdfff) || point > 0x10ffff) {
    throw cursor.error('found invalid Unicode character escape code', startLine);
  }
  const source = `"${escape}"`;
  return toBytes(CST.resolveAsScalar({ type: 'double-quoted-scalar', offset: 0, indent: 0, source }).value);
}

/** Continuation lines may have any indentation. */
export function scanQuoted(cursor: Cursor): Bytes {
  const startLine = cursor.line;
  const mark = cursor.peek();
  let text = '';
  cursor.offset++;
  for (;;) {
    cursor.budget.step(STEPS_PER_WORD);
    if (cursor.atDocumentMarker()) throw cursor.error('found unexpected document indicator', startLine);
    text += cursor.take(mark === '"' ? DOUBLE_QUOTED_WORD : SINGLE_QUOTED_WORD);
    const next = cursor.peek();
    if (next === '') throw cursor.error('found unexpected end of stream', startLine);
    if (next === mark) {
      cursor.offset++;
      if (mark === '"' || cursor.peek() !== mark) return text;
      cursor.offset++;
      text += mark;
    } else if (next === '\\') {
      text += takeEscape(cursor, startLine);
    } else {
      const blanks = cursor.takeBlanks();
      text += cursor.atLineEnd() ? fold(takeEmptyLines(cursor, 0, startLine)) : blanks;
    }
  }
}

/** Moves past empty lines, and up to `indent` spaces of the line after them. */
function takeMargin(cursor: Cursor, indent: number, startLine: number): { breaks: Bytes; widest: number } {
  let breaks = '';
  let widest = 0;
  for (;;) {
    while (cursor.column < indent && cursor.peek() === ' ') cursor.offset++;
    widest = Math.max(widest, cursor.column);
    if (cursor.column < indent && cursor.peek() === '\t') {
      throw cursor.error('found a tab character where an indentation space is expected', startLine);
    }
    const next = cursor.takeBreak();
    if (next === '') return { breaks, widest };
    breaks += next;
  }
}

function takeBlockHeader(cursor: Cursor): Bytes {
  const header = cursor.take(BLOCK_HEADER);
  if (header.includes('0')) throw cursor.error('found an indentation indicator equal to 0');
  cursor.takeBlanks();
  if (cursor.peek() === '#') cursor.takeRestOfLine();
  if (!cursor.atLineEnd()) throw cursor.error('did not find expected comment or line break');
  cursor.takeBreak();
  return header;
}

/** A literal or folded block in a collection at column `parent`, or -1 at the top. */
export function scanBlock(cursor: Cursor, parent: number): Bytes {
  const startLine = cursor.line;
  const header = takeBlockHeader(cursor);
  const hint = /\d/.exec(header)?.[0];
  const stated = hint === undefined ? undefined : Math.max(parent, 0) + Number(hint);
  const margin = takeMargin(cursor, stated ?? Infinity, startLine);
  const indent = stated ?? Math.max(margin.widest, parent + 1, 1);

  let text = '';
  let lineEnd = '';
  let emptyLines = margin.breaks;
  let previousFolds = false;
  while (cursor.column === indent && cursor.peek() !== '') {
    const folds = header.startsWith('>') && !cursor.atBlank();
    const breaks = lineEnd + emptyLines;
    text += (folds && previousFolds ? fold(breaks) : breaks) + cursor.takeRestOfLine();
    previousFolds = folds;
    lineEnd = cursor.takeBreak();
    emptyLines = takeMargin(cursor, indent, startLine).breaks;
  }
  if (header.includes('-')) return text;
  return text + lineEnd + (header.includes('+') ? emptyLines : '');
}
