import { expect, test } from 'vitest';
import { Metrics } from '../../../src/runtime/metrics/metrics.js';

test('a name that is declared again is shared, and a gauge that is stopped loses its series', async () => {
  const metrics = new Metrics();
  const declare = (owner: string) => {
    metrics.counter('starts_total', 'Starts.').inc();
    metrics.histogram('start_seconds', 'Starts.').observe(1);
    return metrics.gauge('running', 'Running.', ['owner'], (gauge) => gauge.set({ owner }, 1));
  };
  const series = async () => (await metrics.text()).match(/^(starts_total|start_seconds_count|running).*/gm);
  const first = declare('first');
  declare('second');
  const counts = ['starts_total 2', 'start_seconds_count 2'];
  expect(await series()).toEqual([...counts, 'running{owner="first"} 1', 'running{owner="second"} 1']);
  first.stop();
  expect(await series()).toEqual([...counts, 'running{owner="second"} 1']);
});
