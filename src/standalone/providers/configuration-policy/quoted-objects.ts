/** The start of a value in JSON or in Go's syntax, such as `{`, `[{` or `core.PodSpec{`. */
const OBJECT_START = /Invalid value: (?=[\w.*&[\]]{0,80}\{)/g;
const DIFF = /\n(?:@@ |[ \u00a0]*&?\w+\.\w+\{)[^]*/;

/** The end of the bracketed value that starts at `from`, or of the text if the value has none. */
function endOfObject(text: string, from: number): number {
  let [depth, quoted, opened] = [0, false, false];
  for (let index = from; index < text.length; index++) {
    const character = text.charAt(index);
    if (quoted && character === '\\') index++;
    else if (character === '"') quoted = !quoted;
    else if (!quoted) {
      opened ||= character === '{';
      if ('{['.includes(character)) depth++;
      else if ('}]'.includes(character) && --depth === 0 && opened) return index + 1;
    }
  }
  return text.length;
}

/**
 * A refusal without the objects and diffs that the server quotes. They push the reason past a message's limit, and
 * show live values, such as a secret that has since been changed and that no redaction knows of any more.
 */
export function withoutQuotedObjects(refusal: string): string {
  const text = refusal.replace(DIFF, '');
  let [kept, from] = ['', 0];
  for (const { index, 0: start } of text.matchAll(OBJECT_START)) {
    if (index < from) continue;
    kept += `${text.slice(from, index)}${start}{...}`;
    from = endOfObject(text, index + start.length);
  }
  return kept + text.slice(from);
}
