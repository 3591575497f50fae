import type { Sink } from '../go/text-template/template.js';
import type { Bytes } from '../go/values/bytes.js';
import type { Budget } from '../limits.js';
import { lastStartingBy, type ScalarStyle, type Source } from './source.js';

/** A stretch of the rendered text: the definition's own, from this offset, or an action's, in this style. */
export type Piece = { readonly text: Bytes } & (
  | { readonly kind: 'source'; readonly from: number }
  | { readonly kind: 'output'; readonly style: ScalarStyle }
);

/** An even run of apostrophes already means half as many, and policies rely on that. */
function keepQuoted(text: Bytes): Bytes {
  return text.includes("'") ? text.replace(/'+/g, (run) => (run.length % 2 === 1 ? run + run : run)) : text;
}

/** Collects one run's text, and remembers who wrote each piece of it. */
export class Draft implements Sink {
  readonly pieces: Piece[] = [];
  readonly #source: Source;
  readonly #budget: Budget;
  /** Of the scalar that was last opened. A block can span fields, so an action's own place does not tell. */
  #style: ScalarStyle = 'plain';

  constructor(source: Source, budget: Budget) {
    this.#source = source;
    this.#budget = budget;
  }

  text(start: number, end: number): void {
    const opened = lastStartingBy(this.#source.scalars, end - 1);
    if (opened && opened.start >= start) this.#style = opened.style;
    this.#add({ kind: 'source', from: start, text: this.#source.text.slice(start, end) });
  }

  output(text: Bytes): void {
    this.#add({
      kind: 'output',
      style: this.#style,
      text: this.#style === 'single' ? keepQuoted(text) : text,
    });
  }

  #add(piece: Piece): void {
    if (piece.text === '') return;
    this.#budget.output(piece.text.length);
    this.pieces.push(piece);
  }
}
