import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { QueueMetrics } from './queue-metrics.js';

export const DURATION_BUCKETS: readonly number[] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** One process's metrics. The runtime's own keep the names that dashboards for Go operators query. */
export class Metrics {
  readonly registry = new Registry();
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
    this.gauge('process_resident_memory_bytes', 'Resident memory.', [], (gauge) =>
      gauge.set(process.memoryUsage.rss()),
    );
    this.total('process_cpu_seconds_total', 'User and system CPU time.', [], (counter) => {
      const { user, system } = process.cpuUsage();
      counter.inc((user + system) / 1e6);
    });
  }

  counter<L extends string>(name: string, help: string, labelNames: readonly L[] = []): Counter<L> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  histogram<L extends string>(
    name: string,
    help: string,
    labelNames: readonly L[] = [],
    buckets = DURATION_BUCKETS,
  ): Histogram<L> {
    return new Histogram({ name, help, labelNames, buckets: [...buckets], registers: [this.registry] });
  }

  /** `read` sets every series afresh at each scrape, so none outlives its subject. */
  gauge<L extends string>(
    name: string,
    help: string,
    labelNames: readonly L[],
    read: (gauge: Gauge<L>) => void,
  ): void {
    const gauge: Gauge<L> = new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => {
        gauge.reset();
        read(gauge);
      },
    });
  }

  /** As `gauge`, for a count that is kept elsewhere. */
  total<L extends string>(
    name: string,
    help: string,
    labelNames: readonly L[],
    read: (counter: Counter<L>) => void,
  ): void {
    const counter: Counter<L> = new Counter({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => {
        counter.reset();
        read(counter);
      },
    });
  }

  /** Prometheus text. Consumers filter it by line, and expect `le` as the last label. */
  async text(): Promise<string> {
    return (await this.registry.metrics()).replace(/^(\w+)\{(le="[^"]*"),(.*)\}/gm, '$1{$3,$2}');
  }
}
