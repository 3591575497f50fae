/** An amount, such as of bytes, that several holders draw on. */
export interface Quota {
  readonly free: number;
  /** A negative amount gives back. */
  take(amount: number): void;
}

/** The same limit for each of any number of keys. A key that has taken nothing leaves nothing behind. */
export class Quotas {
  readonly #limit: number;
  readonly #taken = new Map<string, number>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  get footprint(): number {
    return this.#taken.size;
  }

  of(key: string): Quota {
    const [limit, taken] = [this.#limit, this.#taken];
    return {
      get free() {
        return limit - (taken.get(key) ?? 0);
      },
      take(amount) {
        const total = (taken.get(key) ?? 0) + amount;
        if (total > 0) taken.set(key, total);
        else taken.delete(key);
      },
    };
  }
}

export function quotaOf(limit: number): Quota {
  return new Quotas(limit).of('');
}

/** Draws on both, so it has only as much free as the fuller one. */
export function bothQuotas(one: Quota, other: Quota): Quota {
  return {
    get free() {
      return Math.min(one.free, other.free);
    },
    take(amount) {
      one.take(amount);
      other.take(amount);
    },
  };
}

/** Draws on `shared` only for what goes beyond `reserved`, which no other holder can therefore use up. */
export function withReserve(reserved: number, shared: Quota): Quota {
  let taken = 0;
  const beyond = (): number => Math.max(taken - reserved, 0);
  return {
    get free() {
      return Math.max(reserved - taken, 0) + shared.free;
    },
    take(amount) {
      const before = beyond();
      taken += amount;
      shared.take(beyond() - before);
    },
  };
}
