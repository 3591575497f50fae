const MAX_PAGE_SIZE = 500;
/** Well below the largest answer that is taken, since the next objects may be larger. */
const TARGET_PAGE_LENGTH = 4 * 2 ** 20;

/** The server limits a page by its number of objects alone, so that number follows the size of what has come. */
export class PageSize {
  readonly #most: number;
  #limit: number;

  constructor(most = MAX_PAGE_SIZE) {
    this.#most = this.#limit = most;
  }

  get limit(): number {
    return this.#limit;
  }

  noteLength(length: number): void {
    const fitting = Math.floor((this.#limit * TARGET_PAGE_LENGTH) / length);
    this.#limit = Math.max(1, Math.min(fitting, this.#limit * 4, this.#most));
  }

  /** For a page that was too large to take. Returns false if no smaller one can be asked for. */
  shrink(): boolean {
    if (this.#limit === 1) return false;
    this.#limit = Math.ceil(this.#limit / 50);
    return true;
  }
}
