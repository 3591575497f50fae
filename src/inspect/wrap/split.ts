import { createHash } from 'node:crypto';

interface Sized {
  /** No two items share it. */
  readonly id: string;
  readonly bytes: number;
}

interface Part<T> {
  /** It follows from the items' ids, so the numbers have gaps. */
  readonly number: bigint;
  readonly items: readonly T[];
}

export function digestOf(id: string): string {
  return createHash('sha256').update(id).digest('hex');
}

export function fits(items: readonly Sized[], limit: number): boolean {
  return items.length <= 1 || items.reduce((sum, { bytes }) => sum + bytes, 0) <= limit;
}

/**
 * Halves the items by one bit of their ids' digests after another, until each part fits or is one item. One half keeps
 * the part's number. So a new item changes only the part that it falls in, and items keep their order within a part.
 */
export function split<T extends Sized>(items: readonly T[], limit: number): Part<T>[] {
  const digests = new Map(items.map((item) => [item, BigInt(`0x${digestOf(item.id)}`)]));
  const halve = (part: Part<T>, bit: bigint): Part<T>[] => {
    if (fits(part.items, limit)) return part.items.length > 0 ? [part] : [];
    return [0n, bit].flatMap((half) => {
      const chosen = part.items.filter((item) => ((digests.get(item) ?? 0n) & bit) === half);
      return halve({ number: part.number + half, items: chosen }, bit * 2n);
    });
  };
  return halve({ number: 0n, items }, 1n).sort((left, right) => Number(left.number - right.number));
}
