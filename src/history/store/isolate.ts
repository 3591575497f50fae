import { isDataError } from '../database/refusals.js';

/** Does the items together. If the server refuses their data, it halves them until it has found which. */
export async function isolateRefusals<T>(
  items: readonly T[],
  attempt: (batch: readonly T[]) => Promise<void>,
  onRefused: (item: T, reason: string) => void,
): Promise<void> {
  const [first] = items;
  if (first === undefined) return;
  try {
    await attempt(items);
  } catch (error) {
    if (!isDataError(error)) throw error;
    if (items.length === 1) {
      onRefused(first, error.message);
      return;
    }
    await isolateRefusals(items.slice(0, items.length >> 1), attempt, onRefused);
    await isolateRefusals(items.slice(items.length >> 1), attempt, onRefused);
  }
}
