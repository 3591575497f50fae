import type { Span } from './search.js';

export const REDACTED = '[redacted]';

/**
 * Puts one placeholder in place of each run of spans that touch or overlap. A span that reaches into an earlier
 * placeholder takes in all of it, so hiding twice gives the same text.
 */
export function hideSpans(text: string, spans: Iterable<Span>, placeholder = REDACTED): string {
  let hidden: Uint8Array | undefined;
  for (const { start, end } of spans) (hidden ??= new Uint8Array(text.length)).fill(1, start, end);
  if (!hidden) return text;
  for (let at = text.indexOf(REDACTED); at >= 0; at = text.indexOf(REDACTED, at + 1))
    if (hidden.subarray(at, at + REDACTED.length).includes(1)) hidden.fill(1, at, at + REDACTED.length);

  let [result, shownFrom] = ['', 0];
  for (let start = hidden.indexOf(1); start >= 0; start = hidden.indexOf(1, shownFrom)) {
    result += text.slice(shownFrom, start) + placeholder;
    const end = hidden.indexOf(0, start);
    shownFrom = end < 0 ? text.length : end;
  }
  return result + text.slice(shownFrom);
}
