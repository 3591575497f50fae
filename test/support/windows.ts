import type { JsonObject } from '../../src/api/json.js';
import { MAINTENANCE_WINDOWS } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import { manifest, type Manifest } from './objects.js';
import { named } from './rollout.js';

export const HOUR_MS = 3_600_000;

/** One period, whose ends are this many milliseconds from `now`. */
export const period = (from: number, to: number, now = Date.now()): { start: string; end: string } => ({
  start: formatTime(now + from),
  end: formatTime(now + to),
});

export const current = (): { start: string; end: string } => period(-HOUR_MS, HOUR_MS);
export const later = (): { start: string; end: string } => period(HOUR_MS, 2 * HOUR_MS);

/** Selects clusters that `labelByName` has labelled. */
export const maintenanceWindow = (name: string, clusters: readonly string[], spec: JsonObject): Manifest =>
  manifest(MAINTENANCE_WINDOWS, name, { spec: { clusterSelector: named(...clusters), ...spec } });
