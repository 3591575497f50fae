import { Command } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { Teardown } from '../dist/runtime/teardown.js';
import { measure } from './members/measure.js';
import { printReport } from './members/report.js';

const sizes = new Command('bench:members')
  .description("Measures the standalone operator's memory per member, and its time from drift to repair.")
  .option('--members <n>', 'members to join, as names for two API servers', parsePositiveInteger, 20)
  .option('--policies <n>', 'enforcing policies on each member', parsePositiveInteger, 5)
  .option('--drifts <n>', 'repairs to time', parsePositiveInteger, 20)
  .parse()
  .opts();

// On Ctrl-C, the sandbox's exit hooks end its processes and remove its files.
const teardown = new Teardown();
try {
  printReport(sizes, await measure(sizes, teardown));
} finally {
  await teardown.run();
}
