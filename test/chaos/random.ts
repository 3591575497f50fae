import { createHash } from 'node:crypto';

/** A stream of choices that its name fixes. */
export class Random {
  readonly #name: string;
  #draws = 0;

  constructor(name: string) {
    this.#name = name;
  }

  /** For choices whose number depends on timing, which must not shift this stream. */
  fork(): Random {
    return new Random(`${this.#name}/${this.#draws++}`);
  }

  below(limit: number): number {
    return Math.floor(this.#next() * limit);
  }

  chance(probability: number): boolean {
    return this.#next() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)]!;
  }

  some<T>(items: readonly T[], probability = 0.5): T[] {
    return items.filter(() => this.chance(probability));
  }

  weighted<T extends { readonly weight: number }>(items: readonly T[]): T {
    return this.pick(items.flatMap((item) => Array<T>(item.weight).fill(item)));
  }

  #next(): number {
    return createHash('sha256').update(`${this.#name}#${this.#draws++}`).digest().readUInt32BE() / 2 ** 32;
  }
}
