// The server uses these too, so that it and the chart agree on which moment is the lowest.
import type { TrendPoint } from '../trend/wire.js';

export const wholeOf = (point: TrendPoint): number => point.compliant + point.nonCompliant + point.other;

/** The percentage of cells that are compliant. A moment without cells is never the lowest. */
export const shareOf = (point: TrendPoint): number =>
  wholeOf(point) === 0 ? Infinity : (100 * point.compliant) / wholeOf(point);
