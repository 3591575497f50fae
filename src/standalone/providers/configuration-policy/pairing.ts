export type Fits = (stated: number, live: number) => boolean;

/** A maximum matching between the items of a definition's list and those of a live one, by index. */
export class Pairing {
  readonly #statedByLive: (number | undefined)[];
  readonly #paired = new Set<number>();

  constructor(liveLength: number) {
    this.#statedByLive = Array.from({ length: liveLength }, () => undefined);
  }

  partnerOf(live: number): number | undefined {
    return this.#statedByLive[live];
  }

  isPaired(stated: number): boolean {
    return this.#paired.has(stated);
  }

  /** Finds the item a partner, moving others to new ones if it must. No item that had one loses it. */
  add(stated: number, fits: Fits): boolean {
    if (!this.#paired.has(stated) && !this.#place(stated, fits, new Set())) return false;
    this.#paired.add(stated);
    return true;
  }

  #place(stated: number, fits: Fits, tried: Set<number>): boolean {
    const holders = this.#statedByLive;
    let place = holders.findIndex((holder, live) => holder === undefined && fits(stated, live));
    if (place < 0) {
      place = holders.findIndex((holder, live) => {
        if (holder === undefined || tried.has(live) || !fits(stated, live)) return false;
        tried.add(live);
        return this.#place(holder, fits, tried);
      });
    }
    if (place >= 0) holders[place] = stated;
    return place >= 0;
  }
}
