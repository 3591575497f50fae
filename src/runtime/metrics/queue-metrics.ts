import type { Counter, Histogram } from 'prom-client';
import type { MetricRegistry } from './metric-registry.js';

/** What a controller shows of itself at a scrape. */
interface QueueReading {
  readonly depth: number;
  readonly adds: number;
  readonly retries: number;
  readonly concurrency: number;
  /** Of each pass that is under way. */
  readonly runningSeconds: readonly number[];
}

const BY_QUEUE = ['controller', 'name'] as const;

/** The families that dashboards for controller-runtime and client-go query. */
export class QueueMetrics {
  /** Each with its controller's name. Controllers that share a name count as one. */
  readonly #readers = new Map<() => QueueReading, string>();
  readonly #reconciles: Counter<'controller' | 'result'>;
  readonly #errors: Counter<'controller'>;
  readonly #reconcileSeconds: Histogram<'controller'>;
  readonly #workSeconds: Histogram<'controller' | 'name'>;
  readonly #waitSeconds: Histogram<'controller' | 'name'>;

  constructor(metrics: MetricRegistry) {
    this.#reconciles = metrics.counter(
      'controller_runtime_reconcile_total',
      'Reconciles by controller and result.',
      ['controller', 'result'],
    );
    this.#errors = metrics.counter('controller_runtime_reconcile_errors_total', 'Reconciles that failed.', [
      'controller',
    ]);
    this.#reconcileSeconds = metrics.histogram(
      'controller_runtime_reconcile_time_seconds',
      'Time taken by one reconcile.',
      ['controller'],
    );
    this.#workSeconds = metrics.histogram(
      'workqueue_work_duration_seconds',
      'Time taken to work on one key.',
      BY_QUEUE,
    );
    this.#waitSeconds = metrics.histogram(
      'workqueue_queue_duration_seconds',
      'Time that a key waited for a worker.',
      BY_QUEUE,
    );

    const family = (
      kind: 'gauge' | 'total',
      name: string,
      help: string,
      valueOf: (reading: QueueReading) => number,
      combine = (left: number, right: number): number => left + right,
    ): void => {
      const byQueue = name.startsWith('workqueue');
      metrics[kind](
        name,
        help,
        byQueue ? BY_QUEUE : ['controller'],
        (series: { inc(labels: Record<string, string>, value: number): void }) => {
          const values = new Map<string, number>();
          for (const [read, controller] of this.#readers)
            values.set(controller, combine(values.get(controller) ?? 0, valueOf(read())));
          for (const [controller, value] of values)
            series.inc(byQueue ? { controller, name: controller } : { controller }, value);
        },
      );
    };
    family('gauge', 'workqueue_depth', 'Keys that are waiting for a worker.', ({ depth }) => depth);
    family('total', 'workqueue_adds_total', 'Keys that became ready.', ({ adds }) => adds);
    family(
      'total',
      'workqueue_retries_total',
      'Keys queued again after a failure.',
      ({ retries }) => retries,
    );
    family(
      'gauge',
      'workqueue_unfinished_work_seconds',
      'Time spent so far on keys in hand.',
      ({ runningSeconds }) => runningSeconds.reduce((sum, seconds) => sum + seconds, 0),
    );
    family(
      'gauge',
      'workqueue_longest_running_processor_seconds',
      'Time spent so far on the oldest key in hand.',
      ({ runningSeconds }) => Math.max(0, ...runningSeconds),
      Math.max,
    );
    family(
      'gauge',
      'controller_runtime_active_workers',
      'Reconciles under way.',
      ({ runningSeconds }) => runningSeconds.length,
    );
    family(
      'gauge',
      'controller_runtime_max_concurrent_reconciles',
      'Reconciles that may run at once.',
      ({ concurrency }) => concurrency,
    );
  }

  /** Returns the way to remove it. */
  add(controller: string, read: () => QueueReading): () => void {
    this.#readers.set(read, controller);
    this.#errors.inc({ controller }, 0);
    return () => this.#readers.delete(read);
  }

  countPass(controller: string, result: string, waitedMs: number, tookMs: number): void {
    const queue = { controller, name: controller };
    if (result === 'error') this.#errors.inc({ controller });
    this.#reconciles.inc({ controller, result });
    this.#reconcileSeconds.observe({ controller }, tookMs / 1000);
    this.#workSeconds.observe(queue, tookMs / 1000);
    this.#waitSeconds.observe(queue, waitedMs / 1000);
  }
}
