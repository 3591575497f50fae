import type { Command } from 'commander';
import {
  addReportFlags,
  parseName,
  parsePolicyArgument,
  type ClusterFlags,
  type PolicyArgument,
} from '../hub-query-flags.js';
import { untilInterrupted } from '../interrupt.js';

const EXAMPLES = `
It shows what the clusters of a standalone hub have published, and changes nothing.
The exit status is 0 for no changes, 1 for some, and 2 for an error or an unknown.

Examples:
  policy-propagator plan policies/baseline
  policy-propagator plan baseline -n policies --cluster east -o json`;

export function addPlanCommand(program: Command): void {
  addReportFlags(program.command('plan'))
    .description('show what enforcing a policy would create, update and delete on each cluster')
    .argument('<policy>', 'name, or namespace/name', parsePolicyArgument)
    .option('--cluster <name>', 'only this cluster', parseName)
    .addHelpText('after', EXAMPLES)
    .action((policy: PolicyArgument, flags: ClusterFlags) =>
      untilInterrupted(async (signal) => {
        process.exitCode = await (await import('./plan.js')).showPlan(policy, flags, signal);
      }),
    );
}
