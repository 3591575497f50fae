import type { Command } from 'commander';
import { addPreviewFlags } from '../preview-flags.js';
import type { DiffFlags } from './flags.js';

const EXAMPLES = `
Examples:
  # What applying these files would do to the fleet
  policy-propagator diff -f examples

  # What this operator would change as the hub stands, such as before a takeover
  policy-propagator diff -o json

Secrets are masked. The exit status is 0 for no differences, 1 for some, and 2 for an error.`;

export function addDiffCommand(program: Command): void {
  addPreviewFlags(program.command('diff'), ['text', 'json'])
    .description('show which clusters would gain, lose or change which policy')
    .option(
      '--show-stale',
      "show the old lines of out-of-date replicas, which may hold a Secret's value",
      false,
    )
    .addHelpText('after', EXAMPLES)
    .action(async (flags: DiffFlags) => {
      process.exitCode = await (await import('./diff.js')).diff(flags);
    });
}
