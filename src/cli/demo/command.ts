import type { Command } from 'commander';
import { codeOf, UserError } from '../../api/errors.js';
import { untilInterrupted } from '../interrupt.js';

/** The Dockerfile deletes the demo's code and the packages that only it needs. */
function explainMissingDemo(error: unknown): never {
  if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
  throw new UserError(
    'The demo is not installed here: the container image leaves it out. Run "npm ci" and "npm run demo" in a checkout.',
    { cause: error },
  );
}

export function addDemoCommand(program: Command): void {
  program
    .command('demo')
    .description('start a throw-away hub and two member clusters, and show the operator at work')
    .option('--keep', 'stay up afterwards, and print a line that points a shell at the clusters', false)
    .action(({ keep }: { keep: boolean }) =>
      untilInterrupted(async (signal) => {
        const { runDemo } = await import('../../sandbox/commands.js').catch(explainMissingDemo);
        await runDemo({ keep, signal });
      }),
    );
}
