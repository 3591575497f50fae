/** A longer spelling is looked for in pieces of this length, which bounds the work at each position. */
const PIECE_LENGTH = 32;
/** A piece that is mostly indentation would match ordinary YAML. */
const MIN_PIECE_CONTENT = 8;
/** A shorter spelling is inside too many words by chance, so it counts only as a whole word. */
const MIN_LENGTH_INSIDE_WORDS = 6;
/** These are part of ordinary text even as whole words, so they count only where they are given as a value. */
const COMMONPLACE = /^(?:[^]{1,2}|\d{3}|true|false|yes|off|null|none)$/i;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
const CUT = /\.\.\.|…|\[truncated\]|$/g;
const MIN_START_LENGTH = { beforeMark: 4, atEnd: 8 };

/** From `start` up to, but without, `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

interface Origin {
  readonly spelling: string;
  readonly offset: number;
}

function isGivenAsValue(text: string, { start, end }: Span): boolean {
  const [before, after] = [text.slice(Math.max(start - 2, 0), start), text.slice(end, end + 2)];
  return after === '' ? /^$|=$|: $/.test(before) : /["'`]$/.test(before) && /^\\?["'`]/.test(after);
}

function counts(text: string, spelling: string, span: Span): boolean {
  if (spelling.length >= MIN_LENGTH_INSIDE_WORDS) return true;
  if (COMMONPLACE.test(spelling)) return isGivenAsValue(text, span);
  return !WORD_CHARACTER.test(text.charAt(span.start - 1) + text.charAt(span.end));
}

/** Takes in what is left of the neighbouring pieces, where the text has only part of the spelling. */
function widened(text: string, span: Span, { spelling, offset }: Origin): Span {
  const agrees = (at: number): boolean =>
    at >= 0 && at < text.length && text[at] === spelling[at - span.start + offset];
  let { start, end } = span;
  while (span.start - start < PIECE_LENGTH && agrees(start - 1)) start--;
  while (end - span.end < PIECE_LENGTH && agrees(end)) end++;
  return { start, end };
}

/** Finds any of a set of spellings, in time that is linear in the length of the text and of the spellings. */
export class SpellingSearch {
  readonly #pieces = new Map<string, Origin>();
  readonly #lengthsByInitial = new Map<string, Set<number>>();
  readonly #spellings = new Set<string>();
  /** Sorted when they are first needed. */
  #starts: readonly string[] | undefined;

  constructor(spellings: Iterable<string> = []) {
    this.include(spellings);
  }

  include(spellings: Iterable<string>): void {
    this.#starts = undefined;
    for (const spelling of spellings) {
      if (this.#spellings.has(spelling) || spelling.trim() === '') continue;
      this.#spellings.add(spelling);
      const last = Math.max(spelling.length - PIECE_LENGTH, 0);
      for (let offset = 0; offset < last; offset += PIECE_LENGTH) this.#add({ spelling, offset });
      this.#add({ spelling, offset: last });
    }
  }

  /** Whole spellings and long parts of them. The spans may overlap. */
  *find(text: string): Generator<Span> {
    for (let start = 0; this.#pieces.size > 0 && start < text.length; start++) {
      for (const length of this.#lengthsByInitial.get(text.charAt(start)) ?? []) {
        const span = { start, end: start + length };
        const origin = span.end <= text.length && this.#pieces.get(text.slice(start, span.end));
        if (origin && counts(text, origin.spelling, span)) yield widened(text, span, origin);
      }
    }
  }

  /** The starts of spellings that a truncation has cut too short for `find`. */
  *findCut(text: string): Generator<Span> {
    for (const { index: end, 0: mark } of text.matchAll(CUT)) {
      const least = mark === '' ? MIN_START_LENGTH.atEnd : MIN_START_LENGTH.beforeMark;
      for (let start = Math.max(end - PIECE_LENGTH, 0); start <= end - least; start++)
        if (this.#hasStart(text.slice(start, end))) yield { start, end };
    }
  }

  #add(origin: Origin): void {
    const piece = origin.spelling.slice(origin.offset, origin.offset + PIECE_LENGTH);
    if (piece !== origin.spelling && piece.trim().length < MIN_PIECE_CONTENT) return;
    if (!this.#pieces.has(piece)) this.#pieces.set(piece, origin);
    const lengths = this.#lengthsByInitial.get(piece.charAt(0)) ?? new Set();
    this.#lengthsByInitial.set(piece.charAt(0), lengths.add(piece.length));
  }

  #hasStart(text: string): boolean {
    this.#starts ??= [...this.#spellings].map((spelling) => spelling.slice(0, PIECE_LENGTH)).sort();
    let [low, high] = [0, this.#starts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#starts[middle] ?? '') < text) low = middle + 1;
      else high = middle;
    }
    return this.#starts[low]?.startsWith(text) ?? false;
  }
}
