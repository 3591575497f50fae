import { Command, Option } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { parsePhases, parsePolicies } from './fleet/flags.js';
import { measureFloor } from './fleet/floor.js';
import { withFleet } from './fleet/hub.js';
import { measureOperator, measureShards } from './fleet/measure.js';
import { PHASE_IDS } from './fleet/phases.js';
import { printReport, printShardReport } from './fleet/report.js';
import { createWorkload, POLICY_KINDS } from './fleet/workload.js';

const {
  phases = PHASE_IDS,
  shards,
  ...sizes
} = new Command('bench')
  .description('Measures the operator on a throw-away hub, against a bare client making the same writes.')
  .option('--clusters <n>', 'managed clusters', parsePositiveInteger, 200)
  .option('--policies <n>', `policies on each cluster, at least ${POLICY_KINDS}`, parsePolicies, 24)
  .option('--phases <list>', `the fan-out and only these of ${PHASE_IDS.join(',')}`, parsePhases)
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
  const floor = await withFleet(workload, (fleet) => measureFloor(fleet, phases));
  printReport(workload, floor, await withFleet(workload, (fleet) => measureOperator(fleet, phases)));
}
