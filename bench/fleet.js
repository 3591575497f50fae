import { Command, Option } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { parseFloors, parsePhases, parsePolicies } from './fleet/flags.js';
import { FLOORS, measureFloor } from './fleet/floor.js';
import { withFleet } from './fleet/hub.js';
import { measureOperator, measureShards } from './fleet/measure.js';
import { PHASE_IDS } from './fleet/phases.js';
import { printReport, printShardReport } from './fleet/report.js';
import { createWorkload, POLICY_KINDS } from './fleet/workload.js';

const {
  phases = PHASE_IDS,
  floors: floorIds,
  runs: runCount,
  shards,
  ...sizes
} = new Command('bench')
  .description('Measures the operator on a throw-away hub, against a bare client making the same writes.')
  .option('--clusters <n>', 'managed clusters', parsePositiveInteger, 200)
  .option('--policies <n>', `policies on each cluster, at least ${POLICY_KINDS}`, parsePolicies, 24)
  .option('--phases <list>', `the fan-out and only these of ${PHASE_IDS.join(',')}`, parsePhases)
  .option('--floors <list>', `the bare floor and these of ${Object.keys(FLOORS).join(',')}`, parseFloors, [
    'bare',
    'watch',
  ])
  .option('--runs <n>', 'runs to take medians of', parsePositiveInteger, 1)
  .addOption(
    new Option('--shards <n>', 'measure each of this many shards over the fan-out, with no floor')
      .argParser(parsePositiveInteger)
      .conflicts('phases'),
  )
  .parse()
  .opts();

// On Ctrl-C, the sandbox's exit hooks end its processes and remove its files.
const workload = createWorkload(sizes);
if (shards) {
  printShardReport(workload, await withFleet(workload, (fleet) => measureShards(fleet, shards)));
} else {
  const runs = [];
  while (runs.length < runCount) {
    const floors = {};
    await withFleet(workload, async (fleet) => {
      for (const id of floorIds) floors[id] = await measureFloor(fleet, id, phases);
    });
    runs.push({ floors, ...(await withFleet(workload, (fleet) => measureOperator(fleet, phases))) });
  }
  printReport(workload, runs);
}
