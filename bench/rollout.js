import { Command, Option } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { withFleet } from './fleet/hub.js';
import { createWorkload } from './fleet/workload.js';
import { count, result as judge } from './history/report.js';
import { CANARIES, measureCanary } from './rollout/canary.js';
import { measureRollout } from './rollout/measure.js';
import { measureRollback } from './rollout/rollback.js';

const MAX_ROLLBACK_RATIO = 1.5;
const CANARY_SECONDS = 3;
const STALL_MS = 250;

const { clusters, only } = new Command('bench:rollout')
  .description(
    'Times edits to a small canary, takes one through a canary and on to the fleet, and rolls another back, on throw-away hubs.',
  )
  .option('--clusters <n>', 'managed clusters', parsePositiveInteger, 3500)
  .addOption(new Option('--only <part>', 'run one part').choices(['canary', 'edit', 'rollback']))
  .parse()
  .opts();

const workload = createWorkload({ clusters, policies: 3 });

const runs = (part) => only === undefined || only === part;

if (runs('canary')) {
  const result = await withFleet(workload, measureCanary);
  console.log(
    `\nFrom an edit until a canary of ${CANARIES} has it, on ${count(clusters)} clusters, as medians`,
  );
  for (const [what, edits] of Object.entries(result.runs)) {
    const { seconds, cpuSeconds } = edits.toSorted((left, right) => left.seconds - right.seconds)[
      edits.length >> 1
    ];
    const all = edits.map((edit) => edit.seconds.toFixed(2)).join(', ');
    judge(
      `an edit of the ${what}: ${seconds.toFixed(2)} s of ${all}, CPU ${cpuSeconds.toFixed(2)} s (target ${CANARY_SECONDS} s)`,
      seconds <= CANARY_SECONDS,
    );
  }
  judge(
    `longest event-loop stall ${count(result.stall.ms)} ms (target ${STALL_MS} ms)`,
    result.stall.ms <= STALL_MS,
  );
  console.log(`Peak memory: ${Math.round(result.megabytes)} MB`);
}

if (runs('edit')) {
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

if (runs('rollback')) {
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
