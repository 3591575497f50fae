import { compareText } from '../../api/object.js';
import { formatTime } from '../../api/time.js';
import type { ShutWindow } from '../../placement/windows/timetable.js';

/** What shut maintenance windows are known to hold. */
export interface HeldByWindows {
  readonly windows: readonly string[];
  /** Changes, first deliveries and removals together. */
  readonly replicas: number;
  readonly clusters: number;
  /** The soonest. Absent where none is in sight. */
  readonly nextOpening?: string;
}

/** Takes one entry for each replica that is held. `undefined` for none. */
export function tallyWindows(
  held: readonly (readonly [cluster: string, ShutWindow])[],
): HeldByWindows | undefined {
  if (held.length === 0) return undefined;
  const opening = held.reduce((soonest, [, { opensAt = Infinity }]) => Math.min(soonest, opensAt), Infinity);
  return {
    windows: [...new Set(held.flatMap(([, { windows }]) => windows))].sort(compareText),
    replicas: held.length,
    clusters: new Set(held.map(([cluster]) => cluster)).size,
    nextOpening: opening < Infinity ? formatTime(opening) : undefined,
  };
}
