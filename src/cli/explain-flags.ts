import { InvalidArgumentError, Option, type Command } from 'commander';
import { OBJECT_NAME } from '../manifests/names.js';
import { addHubFlags, type HubFlags } from './hub-flags.js';
import { untilInterrupted } from './interrupt.js';

const EXPLAIN_EXAMPLES = `
Without --cluster, clusters with the same answer are grouped, and no template is rendered.

Examples:
  policy-propagator explain policies/baseline
  policy-propagator explain baseline -n policies --cluster east
  policy-propagator explain policies/baseline --cluster east -o json`;

const STATUS_EXAMPLES = `
Examples:
  policy-propagator status -n policies
  policy-propagator status -A
  policy-propagator status -A -o json`;

export interface ReportFlags extends HubFlags {
  readonly output: 'text' | 'json' | 'yaml';
}

export interface ExplainFlags extends ReportFlags {
  readonly cluster?: string;
}

export interface StatusFlags extends ReportFlags {
  readonly allNamespaces: boolean;
}

export interface PolicyArgument {
  readonly namespace?: string;
  readonly name: string;
}

export function parseName(text: string): string {
  if (!OBJECT_NAME.test(text))
    throw new InvalidArgumentError('A name has lower-case letters, digits, "-" and ".".');
  return text;
}

function parsePolicy(text: string): PolicyArgument {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Use name, or namespace/name.');
  return { namespace: namespace && parseName(namespace), name: parseName(name) };
}

export function addReportFlags(command: Command): Command {
  return addHubFlags(command).addOption(
    new Option('-o, --output <format>', 'how to write the answer')
      .choices(['text', 'json', 'yaml'])
      .default('text'),
  );
}

export function addExplainCommands(program: Command): void {
  addReportFlags(program.command('explain'))
    .description('say why clusters have or lack a policy, and why it fails')
    .argument('<policy>', 'name, or namespace/name', parsePolicy)
    .option('--cluster <name>', 'only this cluster, with what the templates read for it', parseName)
    .addHelpText('after', EXPLAIN_EXAMPLES)
    .action((policy: PolicyArgument, flags: ExplainFlags) =>
      untilInterrupted(async (signal) =>
        (await import('./explain.js')).showExplanation(policy, flags, signal),
      ),
    );
  addReportFlags(program.command('status'))
    .description("show the fleet's compliance at a glance")
    .option('-A, --all-namespaces', 'the policies of all namespaces', false)
    .addHelpText('after', STATUS_EXAMPLES)
    .action((flags: StatusFlags) =>
      untilInterrupted(async (signal) => (await import('./status.js')).showStatus(flags, signal)),
    );
}
