import { Command } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { withFleet } from './fleet/hub.js';
import { createWorkload } from './fleet/workload.js';
import { count } from './history/report.js';
import { measureRollout } from './rollout/measure.js';

const { clusters } = new Command('bench:rollout')
  .description('Takes one edit through a canary and on to the fleet, on a throw-away hub.')
  .option('--clusters <n>', 'managed clusters', parsePositiveInteger, 3500)
  .parse()
  .opts();

const result = await withFleet(createWorkload({ clusters, policies: 3 }), measureRollout);
console.log(`\nOne edit of an encrypting policy, on ${count(clusters)} clusters`);
console.table(
  Object.fromEntries(
    result.steps.map(({ name, seconds, cpuSeconds }) => [
      name,
      { seconds: Number(seconds.toFixed(1)), 'CPU seconds': Number(cpuSeconds.toFixed(1)) },
    ]),
  ),
);
console.log(`Largest status: ${count(result.statusBytes)} bytes`);
console.log(`Peak memory: ${Math.round(result.megabytes)} MB`);
console.log(`Longest event-loop stall: ${Math.round(result.stall.ms)} ms`);
