import type { ReportFilter } from './model.js';

/** Microseconds since the Unix epoch. A number holds them exactly until the year 2255. */
export interface Span {
  readonly since: number;
  readonly until: number;
}

/** What a reader with fewer rights than the database's may see. */
export interface Visibility {
  cluster(name: string): boolean;
  /** The key is `namespace/name`. */
  policy(key: string): boolean;
  /** Whether the reason of this PolicyOverride may be shown. */
  reason(namespace: string, override: string): boolean;
}

export interface ReportRequest extends Span {
  /** The period ends here at the latest. */
  readonly now: number;
  readonly filter: ReportFilter;
  /** How many violations to list. All of them are counted. */
  readonly limit: number;
  /** If more than this many would be listed, the report is refused with `TooManyViolationsError`. */
  readonly refuseAbove?: number;
  readonly withMessages: boolean;
  /** Without it, everything is visible. */
  readonly visibility?: Visibility;
  readonly onProgress?: (text: string) => void;
  readonly signal?: AbortSignal;
}

const USUAL_LENGTH = 30 * 86_400e6;

/** Fills in the bounds that were not given. A text says why there is no such period. */
export function spanOf(
  bounds: { readonly since?: bigint; readonly until?: bigint },
  nowMs: number,
): (Span & { readonly now: number }) | string {
  const now = Math.floor(nowMs) * 1000;
  const until = Number(bounds.until ?? now);
  const since = Number(bounds.since ?? Math.min(until, now) - USUAL_LENGTH);
  if (since < 0) return 'The period must begin in 1970 or later.';
  if (since >= now) return 'The period must begin in the past.';
  return since < until
    ? { since, until, now }
    : 'The period must begin before it ends. A date stands for its first moment.';
}

export class TooManyViolationsError extends Error {
  readonly code = 'ERR_TOO_MANY_VIOLATIONS';
}

export const NO_FILTER: ReportFilter = {
  standards: [],
  categories: [],
  controls: [],
  clusters: [],
  policies: [],
};
