import { Command } from 'commander';
import { PLACEMENT_BINDINGS } from '../dist/api/resources.js';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { parsePolicies } from './fleet/flags.js';
import { withFleet } from './fleet/hub.js';
import { MeasuredOperator } from './fleet/operator.js';
import { bindingOf, createWorkload, POLICY_KINDS } from './fleet/workload.js';
import { reportCompliance } from './fleet/writes.js';
import { count, progress } from './history/report.js';
import { measureReads } from './reads/measure.js';

const { runs, ...sizes } = new Command('bench:reads')
  .description(
    "Measures diff, status and the dashboard's first view on a throw-away hub, against bare lists.",
  )
  .option('--clusters <n>', 'managed clusters', parsePositiveInteger, 3000)
  .option('--policies <n>', `policies on each cluster, at least ${POLICY_KINDS}`, parsePolicies, 10)
  .option('--runs <n>', 'runs to take medians of', parsePositiveInteger, 1)
  .parse()
  .opts();

/** Has the operator place every replica, and every cluster report on it. */
async function populate({ hub, workload, watch, waiter, teardown }) {
  const operator = teardown.own(new MeasuredOperator(hub, [], (error) => waiter.fail(error)));
  await operator.start();
  progress(`placing ${count(workload.replicas.length)} replicas`);
  await watch.written(workload.replicas, () =>
    hub.client.create(PLACEMENT_BINDINGS, bindingOf(workload.roots)),
  );
  progress('every cluster reports');
  await reportCompliance(hub.client, workload);
  await operator.idle();
  await operator.stop();
}

// On Ctrl-C, the sandbox's exit hooks end its processes and remove its files.
await withFleet(createWorkload(sizes), async (fleet) => {
  await populate(fleet);
  await measureReads(fleet, runs);
});
