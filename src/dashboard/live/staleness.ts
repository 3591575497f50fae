import type { HubCache } from '../../hub/hub-cache.js';
import type { Clock } from '../../runtime/clock.js';

/** Watches end and open again all the time, and that takes a moment. */
const GRACE_MS = 3000;
/** The caches that the matrix is drawn from. */
const SHOWN = ['policies', 'clusters', 'rollouts', 'windows', 'namespaces', 'sets', 'decisions'] as const;

/** For how long some cache of the matrix has not been following the hub. `undefined` while all do. */
export function staleMs(cache: HubCache, clock: Clock): number | undefined {
  const now = clock.monotonic();
  const ages = SHOWN.flatMap((kind) => {
    const { gap } = cache[kind];
    return gap && now - gap.noticedAt >= GRACE_MS ? [now - gap.since] : [];
  });
  return ages.length > 0 ? Math.max(...ages) : undefined;
}
