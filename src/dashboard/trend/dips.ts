import { shareOf } from '../page/share.js';
import type { TrendPoint, TrendStep } from './wire.js';

/** `lowest` is the worst moment between the two points. It is kept only if a line between them would hide it. */
export function withDip(
  previous: TrendPoint | undefined,
  point: TrendPoint,
  lowest: TrendPoint | undefined,
): TrendStep {
  const shown = Math.min(shareOf(point), previous ? shareOf(previous) : Infinity);
  return lowest && shareOf(lowest) < shown ? { ...point, dip: lowest } : point;
}
