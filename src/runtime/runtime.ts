import type { Clock } from './clock.js';
import type { Logger } from './logger.js';
import type { Metrics } from './metrics/metrics.js';
import type { OutageMonitor } from './outage-monitor.js';

/** What every long-lived part is given. */
export interface Runtime {
  readonly clock: Clock;
  readonly log: Logger;
  readonly metrics: Metrics;
  /** Without one, a watch waits out its whole back-off after an outage. */
  readonly outages?: OutageMonitor;
}
