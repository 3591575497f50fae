import type { Period } from '../../cell/wire.js';

/**
 * Lays a page over the periods that are held, both newest first. The page is right about the span that it covers,
 * which ends at `before` or else now. What is held outside that span stays, even beyond a gap.
 */
export function withPage(held: readonly Period[], page: readonly Period[], before?: string): Period[] {
  const newer = held
    .filter(({ id }) => before !== undefined && id >= before)
    .map((period) => (period.id === before ? { ...period, previous: page[0]?.id } : period));
  const last = page.at(-1);
  // A period that was open when it was read has ended since, if a later one has begun.
  const older = last?.previous === undefined ? [] : held.filter(({ id, end }) => id < last.id && end);
  return [...newer, ...page, ...older];
}

/** Whether periods are missing between the one at this index and the next that is held. */
export function hasGapAfter(periods: readonly Period[], index: number): boolean {
  const previous = periods[index]?.previous;
  return previous !== undefined && previous !== periods[index + 1]?.id;
}
