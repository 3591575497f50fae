import type { Command } from 'commander';
import { addReportFlags } from '../hub-query-flags.js';
import { untilInterrupted } from '../interrupt.js';
import type { StatusFlags } from './flags.js';

const EXAMPLES = `
Examples:
  policy-propagator status -n policies
  policy-propagator status -A
  policy-propagator status -A -o json`;

export function addStatusCommand(program: Command): void {
  addReportFlags(program.command('status'))
    .description("show the fleet's compliance at a glance")
    .option('-A, --all-namespaces', 'the policies of all namespaces', false)
    .addHelpText('after', EXAMPLES)
    .action((flags: StatusFlags) =>
      untilInterrupted(async (signal) => (await import('./status.js')).showStatus(flags, signal)),
    );
}
