import type { KubeClient } from '../kube/client.js';
import type { EventRecorder } from '../runtime/event-recorder.js';
import type { Runtime } from '../runtime/runtime.js';
import type { HubCache } from './hub-cache.js';
import type { PolicyMetrics } from './policy-metrics.js';

/** A failed write is tried again at most this long after the last attempt. */
export const MAX_RETRY_GAP_MS = 10_000;

/** What every controller is given. The cache is whole by the time that one starts. */
export interface HubContext {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  readonly cache: HubCache;
  readonly events: EventRecorder;
  readonly metrics: PolicyMetrics;
}
