import { InvalidArgumentError, type Command } from 'commander';
import { addReportFlags, parseName } from '../hub-query-flags.js';
import { untilInterrupted } from '../interrupt.js';
import type { ExplainFlags, PolicyArgument } from './flags.js';

const EXAMPLES = `
Without --cluster, clusters with the same answer are grouped, and no template is rendered.

Examples:
  policy-propagator explain policies/baseline
  policy-propagator explain baseline -n policies --cluster east
  policy-propagator explain policies/baseline --cluster east -o json`;

function parsePolicy(text: string): PolicyArgument {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Use name, or namespace/name.');
  return { namespace: namespace && parseName(namespace), name: parseName(name) };
}

export function addExplainCommand(program: Command): void {
  addReportFlags(program.command('explain'))
    .description('say why clusters have or lack a policy, and why it fails')
    .argument('<policy>', 'name, or namespace/name', parsePolicy)
    .option('--cluster <name>', 'only this cluster, with what the templates read for it', parseName)
    .addHelpText('after', EXAMPLES)
    .action((policy: PolicyArgument, flags: ExplainFlags) =>
      untilInterrupted(async (signal) =>
        (await import('./explain.js')).showExplanation(policy, flags, signal),
      ),
    );
}
