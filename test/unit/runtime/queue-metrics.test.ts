import { expect, test } from 'vitest';
import { MetricRegistry } from '../../../src/runtime/metrics/metric-registry.js';
import { QueueMetrics } from '../../../src/runtime/metrics/queue-metrics.js';

test('controllers that share a name add up their work, and show the oldest of their keys', async () => {
  const registry = new MetricRegistry();
  const queues = new QueueMetrics(registry);
  for (const runningSeconds of [[1, 4], [2], []])
    queues.add('syncer', () => ({ depth: 1, adds: 0, retries: 0, concurrency: 4, runningSeconds }));
  expect((await registry.text()).split('\n')).toEqual(
    expect.arrayContaining([
      'workqueue_depth{controller="syncer",name="syncer"} 3',
      'workqueue_unfinished_work_seconds{controller="syncer",name="syncer"} 7',
      'workqueue_longest_running_processor_seconds{controller="syncer",name="syncer"} 4',
    ]),
  );
});
