import type { Bytes } from '../values/bytes.js';
import { linesWithActions, OPENER, type Edit } from './source.js';

const WORD = 'autoindent';
const ENDS_ACTION = /\| *autoindent *-?hub\}\}/;
/** In this dialect, `indent n` pads by this much more than n. */
const BUILT_IN_COLUMNS = 8;

/** Turns the first `autoindent` of a line into an `indent` for the column of that line's first action. */
export function expandAutoindent(text: Bytes): Edit[] {
  const edits: Edit[] = [];
  for (const { line, offset } of linesWithActions(text)) {
    const opener = line.indexOf(OPENER);
    if (!ENDS_ACTION.test(line.slice(opener))) continue;
    const afterSpaces = line[opener - 1] === "'" || line[opener - 1] === '"' ? opener - 1 : opener;
    let spaces = 0;
    while (line[afterSpaces - spaces - 1] === ' ') spaces++;
    const start = offset + line.indexOf(WORD, opener);
    edits.push({ start, end: start + WORD.length, text: `indent ${spaces - BUILT_IN_COLUMNS}` });
  }
  return edits;
}
