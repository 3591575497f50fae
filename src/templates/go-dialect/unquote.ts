import type { Bytes } from '../go/values/bytes.js';
import { linesWithActions, type Edit, type Notation } from './source.js';

const CONVERTER = /\|[ \t]*(?:toInt|toBool|toLiteral)|copyConfigMapData|copySecretData/g;
const STARTS_WITH_CONVERTER = /^(?:toInt|toBool|toLiteral)/;
const WHITE_SPACE = ' \t\n\r\f';

/** What stands between a key's colon and an action that begins its value. */
interface Lead {
  readonly colon: number;
  readonly quoted: boolean;
  readonly inBlock: boolean;
}

function skipSpace(text: Bytes, from: number, direction: 1 | -1): number {
  let at = from;
  while (at >= 0 && at < text.length && WHITE_SPACE.includes(text.charAt(at))) at += direction;
  return at;
}

function leadOf(text: Bytes, opener: number): Lead | undefined {
  let next = opener;
  let at = skipSpace(text, next - 1, -1);
  const quoted = text[at] === "'";
  if (quoted) at = skipSpace(text, (next = at) - 1, -1);
  if (at === next - 1) return undefined;

  const header = text[at] === '-' ? at - 1 : at;
  const inBlock = text[header] === '|' || text[header] === '>';
  if (inBlock) at = skipSpace(text, (next = header) - 1, -1);
  return text[at] === ':' && at < next - 1 ? { colon: at, quoted, inBlock } : undefined;
}

function columnOf(text: Bytes, offset: number): number {
  return offset - text.lastIndexOf('\n', offset) - 1;
}

/** Whether nothing else is in the block scalar whose first line of content runs from `first` to `end`. */
function endsBlock(text: Bytes, first: number, end: number): boolean {
  const next = skipSpace(text, end, 1);
  return (
    next === text.length ||
    (text.slice(end, next).includes('\n') && columnOf(text, next) < columnOf(text, first))
  );
}

/** An apostrophe between the actions ends the quoted value, unless it is doubled. */
function staysQuoted(kept: Bytes, notation: Notation): boolean {
  const between = kept
    .split(notation.opener)
    .map((part) => part.slice(part.lastIndexOf(notation.closer) + 1));
  return !between.some((text) => text.replaceAll("''", '').includes("'"));
}

/** Quotes and a block header go only where the actions are the whole value. */
function editsFor(
  text: Bytes,
  start: number,
  end: number,
  { colon, quoted, inBlock }: Lead,
  notation: Notation,
): Edit[] {
  const opening = { start: colon, end: start, text: ': ' };
  if (!quoted) return !inBlock || endsBlock(text, start, end) ? [opening] : [];

  const closing = skipSpace(text, end, 1);
  const isWholeValue =
    text[closing] === "'" &&
    text[closing + 1] !== "'" &&
    text[closing + 1] !== ':' &&
    staysQuoted(text.slice(start, end), notation);
  if (!isWholeValue || (inBlock && !endsBlock(text, skipSpace(text, start - 1, -1), closing + 1))) return [];
  return [opening, { start: end, end: closing + 1, text: '' }];
}

/** Offsets into the text: of a line's last converter, and of the end of the last action after it. */
interface Reach {
  readonly converter: number;
  readonly end: number;
}

function reachWithin(line: Bytes, offset: number, notation: Notation): Reach | undefined {
  const closer = line.lastIndexOf(notation.closer);
  const last = [...line.slice(0, Math.max(closer, 0)).matchAll(CONVERTER)].at(-1);
  return last && { converter: offset + last.index, end: offset + closer + notation.closer.length };
}

/** For a line that ends with the `|` before a converter. */
function reachBeyond(text: Bytes, lineEnd: number, notation: Notation): Reach | undefined {
  const bar = skipSpace(text, lineEnd - 1, -1);
  if (text[bar] !== '|') return undefined;
  const next = skipSpace(text, lineEnd, 1);
  const lineFeed = text.indexOf('\n', next);
  const line = text.slice(next, lineFeed < 0 ? text.length : lineFeed);
  const closer = line.lastIndexOf(notation.closer);
  if (closer < 0 || !STARTS_WITH_CONVERTER.test(line)) return undefined;
  return { converter: bar, end: next + closer + notation.closer.length };
}

/**
 * Removes the quotes around a value whose actions mention a converter, so that `'{{hub 5 | toInt hub}}'`
 * gives a number. The test is on the text alone, as existing policies expect, and reaches into block scalars.
 */
export function unquoteConverters(text: Bytes, notation: Notation): Edit[] {
  const edits: Edit[] = [];
  let matchedTo = 0;
  for (const { line, offset } of linesWithActions(text, notation.opener)) {
    if (offset < matchedTo) continue;
    const reach = reachBeyond(text, offset + line.length, notation) ?? reachWithin(line, offset, notation);
    if (!reach) continue;
    const converter = reach.converter - offset;
    for (
      let at = line.indexOf(notation.opener);
      at >= 0 && at < converter;
      at = line.indexOf(notation.opener, at + 1)
    ) {
      const lead = leadOf(text, offset + at);
      if (!lead) continue;
      const found = editsFor(text, offset + at, reach.end, lead, notation);
      if (found.length > 0) matchedTo = reach.end;
      edits.push(...found);
      break;
    }
  }
  return edits;
}
