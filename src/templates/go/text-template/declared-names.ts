import type { Bytes } from '../values/bytes.js';

/** The variables that the parser has seen declared in the blocks that it is inside. */
export class DeclaredNames {
  readonly #visible = new Set<Bytes>(['$']);
  /** Without those that only shadow another, whose going changes nothing. */
  readonly #order: Bytes[] = [];

  get mark(): number {
    return this.#order.length;
  }

  has(name: Bytes): boolean {
    return this.#visible.has(name);
  }

  add(name: Bytes): void {
    if (this.#visible.has(name)) return;
    this.#visible.add(name);
    this.#order.push(name);
  }

  dropTo(mark: number): void {
    for (const name of this.#order.splice(mark)) this.#visible.delete(name);
  }
}
