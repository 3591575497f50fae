import { Command } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { Teardown } from '../dist/runtime/teardown.js';
import { measure } from './members/measure.js';

const sizes = new Command('bench:members')
  .description('Measures the standalone operator with a large fleet: idle, restarted, and with hung members.')
  .option('--members <n>', 'members to join, as names for four API servers', parsePositiveInteger, 1000)
  .option('--policies <n>', 'enforcing policies on each member', parsePositiveInteger, 10)
  .option('--drifts <n>', 'repairs to time in each phase', parsePositiveInteger, 20)
  .option('--idle-seconds <n>', '600 also covers the renewal of every watch', parsePositiveInteger, 60)
  .option('--only-idle', 'leave out the restarts and the hung members')
  .parse()
  .opts();

// On Ctrl-C, the sandbox's exit hooks end its processes and remove its files.
const teardown = new Teardown();
try {
  await measure(sizes, teardown);
} finally {
  await teardown.run();
}
