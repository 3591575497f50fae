import { Command } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { parsePolicies } from './fleet/flags.js';
import { measureFloor } from './fleet/floor.js';
import { withFleet } from './fleet/hub.js';
import { measureOperator } from './fleet/phases.js';
import { printReport } from './fleet/report.js';
import { createWorkload, POLICY_KINDS } from './fleet/workload.js';

const sizes = new Command('bench')
  .description('Measures the operator on a throw-away hub, against a bare client making the same writes.')
  .option('--clusters <n>', 'managed clusters', parsePositiveInteger, 200)
  .option('--policies <n>', `policies on each cluster, at least ${POLICY_KINDS}`, parsePolicies, 24)
  .parse()
  .opts();

// On Ctrl-C, the sandbox's exit hooks end its processes and remove its files.
const workload = createWorkload(sizes);
const floor = await withFleet(workload, measureFloor);
const phases = await withFleet(workload, measureOperator);
printReport(workload, floor, phases);
