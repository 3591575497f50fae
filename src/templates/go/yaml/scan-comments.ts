import type { Cursor } from './cursor.js';

/** go-yaml looks no further than this for a comment. */
const FURTHER_COMMENT = /[ \t\r\n]{1,511}#/y;
const TRAILING_COMMENT = /[ \t]{0,511}(?=#)/y;

/** From a `#`. Tabs may indent the comments that follow this one. */
export function skipComments(cursor: Cursor): void {
  for (;;) {
    cursor.takeRestOfLine();
    FURTHER_COMMENT.lastIndex = cursor.offset;
    if (!FURTHER_COMMENT.test(cursor.text)) return;
    while (cursor.takeBreak() !== '') cursor.takeBlanks();
  }
}

/** From the end of a token. No space need come between the two. */
export function skipTrailingComment(cursor: Cursor): void {
  cursor.take(TRAILING_COMMENT);
  if (cursor.peek() === '#') cursor.takeRestOfLine();
}
