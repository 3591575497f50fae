import { MetricRegistry } from './metric-registry.js';
import { QueueMetrics } from './queue-metrics.js';

/** One process's metrics. The runtime's own keep the names that dashboards for Go operators query. */
export class Metrics extends MetricRegistry {
  readonly queues = new QueueMetrics(this);
  readonly requests = this.counter(
    'rest_client_requests_total',
    'Requests to the API server by status and method.',
    ['code', 'method'],
  );
  readonly watchFailures = this.counter(
    'policy_propagator_watch_failures_total',
    'Lists and watches that failed.',
    ['resource'],
  );
  readonly unreadableObjects = this.counter(
    'policy_propagator_unreadable_objects_total',
    'Objects that could not be read, and were set aside.',
    ['resource'],
  );
  readonly cacheMisses = this.counter(
    'policy_propagator_cache_misses_total',
    'Changes that a fresh list found and no watch had reported.',
    ['resource'],
  );

  constructor() {
    super();
    this.gauge('process_resident_memory_bytes', 'Resident memory.', [], (gauge) =>
      gauge.set(process.memoryUsage.rss()),
    );
    this.total('process_cpu_seconds_total', 'User and system CPU time.', [], (counter) => {
      const { user, system } = process.cpuUsage();
      counter.inc((user + system) / 1e6);
    });
  }
}
