import { formatMicros } from '../micros.js';
import type { Period } from './model.js';
import type { Span } from './request.js';

/** In microseconds since the Unix epoch. The end is `Infinity` while it is open. */
export interface Interval {
  readonly start: number;
  readonly end: number;
}

export function timeText(micros: number): string {
  return formatMicros(BigInt(micros));
}

/** One of no length counts if it lies within the span. */
export function overlaps({ start, end }: Interval, { since, until }: Span): boolean {
  return start < until && (end > since || start >= since);
}

export function periodOf({ start, end }: Interval, now: number): Period {
  const isOpen = end === Infinity;
  return {
    startedAt: timeText(start),
    endedAt: isOpen ? null : timeText(end),
    seconds: Math.max((isOpen ? now : end) - start, 0) / 1e6,
  };
}
