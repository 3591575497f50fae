import type { JsonObject } from '../../api/json.js';
import type { ObjectName } from '../../api/object.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { StatusWrite } from '../../hub/write-status.js';
import type { KubeClient } from '../../kube/client.js';
import { hasStatus } from '../../kube/errors.js';
import type { Informer } from '../../runtime/cache/informer.js';
import type { Clock } from '../../runtime/clock.js';
import type { SchedulingCache } from './cache.js';

/** What one reconcile works with. */
export interface SchedulerPass {
  readonly client: KubeClient;
  readonly cache: SchedulingCache;
  readonly clusters: Informer<CachedObject>;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** Caches the answer to a write. If the write was decided on a stale object, caches the present one and throws. */
export async function send(
  informer: StatusWrite['informer'],
  target: ObjectName,
  request: Promise<JsonObject>,
  signal: AbortSignal,
): Promise<JsonObject> {
  try {
    const answer = await request;
    informer.record(answer);
    return answer;
  } catch (error) {
    if (hasStatus(error, 404, 409)) await informer.refresh(target, signal);
    throw error;
  }
}
