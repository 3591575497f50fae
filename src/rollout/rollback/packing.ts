import { applyDelta, createDelta } from 'fossil-delta';

/** How many of a policy's bases a text is compared with. */
const MAX_CANDIDATES = 4;
/** A text that differs from every base by more than this share becomes a base itself. */
const MAX_DELTA_SHARE = 0.25;

/** A text, as its difference from a base that many share. */
export interface Packed {
  readonly base: Uint8Array;
  /** Absent where the text is the base. */
  readonly delta?: Uint8Array;
}

/** Packs one policy's replicas, which mostly differ in a few values if at all. */
export class Packer {
  /** The one that served last is first. */
  #bases: Uint8Array[] = [];

  pack(text: string): Packed {
    const bytes = Buffer.from(text);
    const same = this.#bases.find((base) => bytes.equals(base));
    if (same) return this.#using({ base: same });
    for (const base of this.#bases) {
      const delta = createDelta<Uint8Array>(base, bytes);
      if (delta.length <= bytes.length * MAX_DELTA_SHARE) return this.#using({ base, delta });
    }
    return this.#using({ base: bytes });
  }

  #using(packed: Packed): Packed {
    if (this.#bases[0] !== packed.base)
      this.#bases = [packed.base, ...this.#bases.filter((base) => base !== packed.base)].slice(
        0,
        MAX_CANDIDATES,
      );
    return packed;
  }
}

export function unpack({ base, delta }: Packed): string {
  return new TextDecoder().decode(delta ? applyDelta(base, delta) : base);
}
