import type { Budget } from '../../limits.js';
import type { Bytes } from './bytes.js';

/** The native search can take time in proportion to the product of the lengths, so it gets short needles. */
const MAX_NATIVE_NEEDLE = 64;

/** Like `indexOf`, but no input can make it slow without running out of budget. */
export function search(text: Bytes, needle: Bytes, budget: Budget, from = 0): number {
  const head = needle.slice(0, MAX_NATIVE_NEEDLE);
  for (let at = text.indexOf(head, from); at >= 0; at = text.indexOf(head, at + 1)) {
    budget.step();
    budget.read(needle.length);
    if (text.slice(at, at + needle.length) === needle) return at;
  }
  return -1;
}
