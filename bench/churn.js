import { Command } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { printReport } from './churn/report.js';
import { runChurn } from './churn/run.js';
import { parsePolicies } from './fleet/flags.js';
import { withFleet } from './fleet/hub.js';
import { createWorkload, POLICY_KINDS } from './fleet/workload.js';

const { minutes, ...sizes } = new Command('bench:churn')
  .description("Follows the operator's memory on a throw-away hub under steady, light churn.")
  .option('--minutes <n>', 'how long to run', parsePositiveInteger, 30)
  .option('--clusters <n>', 'managed clusters', parsePositiveInteger, 20)
  .option('--policies <n>', `policies on each cluster, at least ${POLICY_KINDS}`, parsePolicies, 6)
  .parse()
  .opts();

// Without that controller, each cluster that leaves would leave its namespace and replicas in the caches.
const hubOptions = { controllers: ['namespace'] };
printReport(await withFleet(createWorkload(sizes), (fleet) => runChurn(fleet, minutes), hubOptions));
