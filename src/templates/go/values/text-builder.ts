import type { Budget } from '../../limits.js';
import type { Bytes } from './bytes.js';

/** Builds a string whose size is not known in advance, paying for each piece as it comes. */
export class TextBuilder {
  readonly #budget: Budget;
  #text: Bytes = '';

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  get text(): Bytes {
    return this.#text;
  }

  append(piece: Bytes): void {
    this.#budget.step();
    this.#budget.text(piece.length, this.#text.length);
    this.#text += piece;
  }
}

export function joinText(pieces: readonly Bytes[], separator: Bytes, budget: Budget): Bytes {
  budget.step(pieces.length);
  const separators = separator.length * Math.max(pieces.length - 1, 0);
  budget.text(pieces.reduce((length, piece) => length + piece.length, separators));
  return pieces.join(separator);
}

export function repeatText(piece: Bytes, count: number, budget: Budget): Bytes {
  if (piece === '' || count <= 0) return '';
  budget.text(piece.length * count);
  return piece.repeat(count);
}
