import type { Bucket } from './item-index.js';
import type { Work } from './work.js';

/** Which live items may be the partner of a stated one. */
export interface Relation {
  /** Between them, the buckets hold every live item that fits. */
  candidates(stated: number): Work<readonly Bucket[]>;
  fits(stated: number, live: number): Work<boolean>;
}

const SKIPS_PER_STEP = 16;

/** Live items that a search passes over. The set only grows, so a bucket's start need not be read twice. */
class Excluded {
  readonly items = new Set<number>();
  readonly #starts = new Map<Bucket, number>();

  /** The first position that is not excluded. */
  startOf(bucket: Bucket): number {
    const known = this.#starts.get(bucket) ?? 0;
    let start = known;
    while (this.items.has(bucket[start] ?? -1)) start++;
    if (start > known) this.#starts.set(bucket, start);
    return start;
  }
}

/** A stated item that looks for a partner, and how far it has come in each bucket. */
interface Search {
  readonly stated: number;
  readonly buckets: readonly Bucket[];
  readonly positions: number[];
}

/** The lowest live item that fits and is not excluded. */
function* nextOf(search: Search, relation: Relation, excluded: Excluded): Work<number | undefined> {
  const { stated, buckets, positions } = search;
  let lowest = Infinity;
  for (const [which, bucket] of buckets.entries()) {
    const start = Math.max(positions[which] ?? 0, excluded.startOf(bucket));
    let position = start;
    for (let live = bucket[position]; live !== undefined && live < lowest; live = bucket[++position]) {
      if (excluded.items.has(live) || !(yield* relation.fits(stated, live))) continue;
      lowest = live;
      break;
    }
    positions[which] = position;
    yield 1 + (position - start) / SKIPS_PER_STEP;
  }
  return lowest === Infinity ? undefined : lowest;
}

/** A maximum matching between the items of a definition's list and those of a live one, by index. */
export class Pairing {
  readonly #statedByLive = new Map<number, number>();
  readonly #paired = new Set<number>();
  readonly #taken = new Excluded();
  /** Items whose partners could not move over. That holds until the relation changes or a partner moves. */
  #tried: { readonly relation: Relation; readonly excluded: Excluded } | undefined;

  /** The live partner of each stated item that has one, in the order of the live list. */
  get partners(): Map<number, number> {
    const partners = new Map<number, number>();
    for (const live of Uint32Array.from(this.#statedByLive.keys()).sort())
      partners.set(this.#statedByLive.get(live) ?? 0, live);
    return partners;
  }

  /** Gives the item the first free partner that fits, and moves no other. */
  *addIfFree(stated: number, relation: Relation): Work<boolean> {
    const buckets = yield* relation.candidates(stated);
    const isPlaced = yield* this.#takeFree({ stated, buckets, positions: [] }, relation);
    if (isPlaced) this.#paired.add(stated);
    return isPlaced;
  }

  /** Finds the item a partner, moving others to new ones if it must. No item that had one loses it. */
  *add(stated: number, relation: Relation): Work<boolean> {
    if (!this.#paired.has(stated) && !(yield* this.#place(stated, relation))) return false;
    this.#paired.add(stated);
    return true;
  }

  *#takeFree(search: Search, relation: Relation): Work<boolean> {
    const live = yield* nextOf(search, relation, this.#taken);
    if (live === undefined) return false;
    this.#statedByLive.set(live, search.stated);
    this.#taken.items.add(live);
    return true;
  }

  /** A depth-first search with a stack of its own, since a chain of moves can be as long as the list. */
  *#place(first: number, relation: Relation): Work<boolean> {
    const chain: (Search & { wants?: number })[] = [];
    for (let stated: number | undefined = first; stated !== undefined;) {
      const buckets: readonly Bucket[] = yield* relation.candidates(stated);
      if (yield* this.#takeFree({ stated, buckets, positions: [] }, relation)) {
        for (const move of chain) this.#statedByLive.set(move.wants ?? 0, move.stated);
        if (chain.length > 0) this.#tried = undefined;
        return true;
      }
      chain.push({ stated, buckets, positions: [] });
      if (this.#tried?.relation !== relation) this.#tried = { relation, excluded: new Excluded() };
      const { excluded } = this.#tried;
      stated = undefined;
      for (let last = chain.at(-1); last && stated === undefined; last = chain.at(-1)) {
        last.wants = yield* nextOf(last, relation, excluded);
        if (last.wants === undefined) {
          chain.pop();
        } else {
          excluded.items.add(last.wants);
          stated = this.#statedByLive.get(last.wants);
        }
      }
    }
    return false;
  }
}
