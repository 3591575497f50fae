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
Without --cluster, clusters with the same answer are grouped, and no template is rendered.

Examples:
  policy-propagator explain policies/baseline
  policy-propagator explain baseline -n policies --cluster east
  policy-propagator explain policies/baseline --cluster east -o json`;

export function addExplainCommand(program: Command): void {
  addReportFlags(program.command('explain'))
    .description('say why clusters have or lack a policy, and why it fails')
    .argument('<policy>', 'name, or namespace/name', parsePolicyArgument)
    .option('--cluster <name>', 'only this cluster, with what the templates read for it', parseName)
    .addHelpText('after', EXAMPLES)
    .action((policy: PolicyArgument, flags: ClusterFlags) =>
      untilInterrupted(async (signal) =>
        (await import('./explain.js')).showExplanation(policy, flags, signal),
      ),
    );
}
