// What a tab remembers across the reload that discards a viewer's data. It never holds a token.
import { isEnding } from './screens.js';
import type { Ending } from './subscription.js';

const KEY = 'policy-propagator-last-visit';

export interface LastVisit {
  readonly ending: Ending;
  readonly user: string;
  /** The cell and filters in the address, which only that user gets back. */
  readonly search: string;
}

/** A browser may deny a page its storage, and then nothing is remembered. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

export function rememberVisit(visit: LastVisit): void {
  withStorage((storage) => storage.setItem(KEY, new URLSearchParams({ ...visit }).toString()));
}

export function lastVisit(): LastVisit | undefined {
  const fields = new URLSearchParams(withStorage((storage) => storage.getItem(KEY)) ?? '');
  const ending = fields.get('ending');
  if (!isEnding(ending)) return undefined;
  return { ending, user: fields.get('user') ?? '', search: fields.get('search') ?? '' };
}

export function forgetVisit(): void {
  withStorage((storage) => storage.removeItem(KEY));
}
