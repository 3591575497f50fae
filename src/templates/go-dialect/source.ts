import type { Bytes } from '../go/values/bytes.js';

export const OPENER = '{{hub';

/** How the dialect is written in one place: on the hub, or on a member cluster. */
export interface Notation {
  readonly opener: string;
  readonly closer: string;
  /** `indent n` pads by this much more than n. */
  readonly builtInColumns: number;
}

export const HUB_NOTATION: Notation = { opener: OPENER, closer: 'hub}}', builtInColumns: 8 };

/** `unquoted` is a value whose quotes were removed so that its output is read as YAML. */
export type ScalarStyle = 'plain' | 'single' | 'double' | 'literal' | 'unquoted';

export interface Scalar {
  readonly start: number;
  readonly end: number;
  readonly style: ScalarStyle;
}

/** A definition as YAML text, and where each of its strings lies, in order. */
export interface Source {
  readonly text: Bytes;
  readonly scalars: readonly Scalar[];
}

export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: Bytes;
}

/** The last of the items, which are in order of `start`, that starts at or before the offset. */
export function lastStartingBy<T extends { readonly start: number }>(
  items: readonly T[],
  offset: number,
): T | undefined {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((items[middle]?.start ?? Infinity) <= offset) low = middle + 1;
    else high = middle;
  }
  return items[low - 1];
}

/**
 * Applies edits that are in order and do not overlap. A scalar whose opening an edit removes becomes
 * `unquoted`, and starts where that edit does.
 */
export function applyEdits({ text, scalars }: Source, edits: readonly Edit[]): Source {
  let edited = '';
  let copied = 0;
  const placed = edits.map((edit) => {
    edited += text.slice(copied, edit.start);
    const newStart = edited.length;
    edited += edit.text;
    copied = edit.end;
    return { ...edit, newStart, newEnd: edited.length };
  });
  const move = (offset: number): number => {
    const edit = lastStartingBy(placed, offset);
    if (!edit) return offset;
    return offset < edit.end ? edit.newStart : edit.newEnd + offset - edit.end;
  };
  return {
    text: edited + text.slice(copied),
    scalars: scalars.map(({ start, end, style }) => ({
      start: move(start),
      end: move(end),
      style: start < (lastStartingBy(placed, start)?.end ?? 0) ? 'unquoted' : style,
    })),
  };
}

/** Each line that has an action, with the offset at which it starts. */
export function* linesWithActions(
  text: Bytes,
  opener: string,
): Generator<{ readonly line: Bytes; readonly offset: number }> {
  for (let at = text.indexOf(opener); at >= 0;) {
    const offset = text.lastIndexOf('\n', at) + 1;
    const lineFeed = text.indexOf('\n', at);
    const end = lineFeed < 0 ? text.length : lineFeed;
    yield { line: text.slice(offset, end), offset };
    at = text.indexOf(opener, end);
  }
}
