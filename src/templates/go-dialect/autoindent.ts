import type { Bytes } from '../go/values/bytes.js';
import { linesWithActions, type Edit, type Notation } from './source.js';

const WORD = 'autoindent';

/** Turns the first `autoindent` of a line into an `indent` for the column of that line's first action. */
export function expandAutoindent(text: Bytes, notation: Notation): Edit[] {
  const endsAction = new RegExp(`\\| *${WORD} *-?${notation.closer}`);
  const edits: Edit[] = [];
  for (const { line, offset } of linesWithActions(text, notation.opener)) {
    const opener = line.indexOf(notation.opener);
    if (!endsAction.test(line.slice(opener))) continue;
    const afterSpaces = line[opener - 1] === "'" || line[opener - 1] === '"' ? opener - 1 : opener;
    let spaces = 0;
    while (line[afterSpaces - spaces - 1] === ' ') spaces++;
    const start = offset + line.indexOf(WORD, opener);
    edits.push({ start, end: start + WORD.length, text: `indent ${spaces - notation.builtInColumns}` });
  }
  return edits;
}
