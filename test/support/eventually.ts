import { vi } from 'vitest';

/** Repeats the check until it stops throwing, and returns its result. The limit is far beyond any honest wait. */
export function eventually<T>(check: () => T | Promise<T>, timeout = 45_000): Promise<T> {
  return vi.waitFor(check, { timeout, interval: 50 });
}
