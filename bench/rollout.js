import { Command, Option } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { withFleet } from './fleet/hub.js';
import { createWorkload } from './fleet/workload.js';
import { count } from './history/report.js';
import { measureRollout } from './rollout/measure.js';
import { measureRollback } from './rollout/rollback.js';

const MAX_ROLLBACK_RATIO = 1.5;

const { clusters, only } = new Command('bench:rollout')
  .description(
    'Takes one edit through a canary and on to the fleet, and rolls another back, on throw-away hubs.',
  )
  .option('--clusters <n>', 'managed clusters', parsePositiveInteger, 3500)
  .addOption(new Option('--only <part>', 'run one part').choices(['edit', 'rollback']))
  .parse()
  .opts();

const workload = createWorkload({ clusters, policies: 3 });

if (only !== 'rollback') {
  const result = await withFleet(workload, measureRollout);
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
}

if (only !== 'edit') {
  const result = await withFleet(workload, measureRollback);
  const ratio = result.rollbackSeconds / result.editSeconds;
  console.log(`\nRolling back ${count(result.clusters)} of ${count(clusters)} clusters, as medians`);
  console.log(`A plain edit of as many: ${result.editSeconds.toFixed(2)} s`);
  console.log(
    `The rollback: ${result.rollbackSeconds.toFixed(2)} s, or ${ratio.toFixed(2)} times that (target ${MAX_ROLLBACK_RATIO})`,
  );
  console.log(
    `Stored for it: ${count(result.storedBytes)} bytes, beside ${count(result.replicaBytes)} in replicas`,
  );
  console.log(`Peak memory: ${Math.round(result.megabytes)} MB`);
  if (ratio > MAX_ROLLBACK_RATIO) process.exitCode = 1;
}
