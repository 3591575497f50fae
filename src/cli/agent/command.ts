import { Option, type Command } from 'commander';
import { booleanFlag, listFlag, parseLogLevel, pruneDelayFlag } from '../flag-values.js';
import { untilInterrupted } from '../interrupt.js';
import { listenerFlags } from '../listener-flags.js';
import type { AgentFlags } from './flags.js';

const EXAMPLES = `
"cluster join --agent" stores the hub's kubeconfig on the member, and config/agent runs this command with it.

Example:
  policy-propagator agent --cluster edge --hub-kubeconfig hub.kubeconfig --kubeconfig edge.kubeconfig`;

export function addAgentCommand(program: Command): void {
  const command = program
    .command('agent')
    .description('apply policies on a member cluster that the hub cannot reach')
    .requiredOption('--cluster <name>', "the cluster's name on the hub")
    .requiredOption('--hub-kubeconfig <file>', "the agent's kubeconfig for the hub")
    .option(
      '--kubeconfig <file>',
      "the member's kubeconfig (default: KUBECONFIG, the pod's account, ~/.kube/config)",
    )
    .option('--context <name>', "the context to use in the member's kubeconfig");
  // They are off by default, so that several agents can run on one machine.
  for (const flag of listenerFlags({ metrics: '0', probes: '0' })) command.addOption(flag);
  command
    .addOption(booleanFlag('leader-elect', 'work only while holding a Lease on the member', false))
    .addOption(listFlag('template-function-denylist', 'template functions to refuse, separated by commas'))
    .addOption(pruneDelayFlag())
    .option('--log-level <level>', 'debug, info, warn or error', parseLogLevel, 'info')
    .addOption(
      new Option('--log-encoder <format>', 'how to write the log')
        .choices(['console', 'json'])
        .default('console'),
    )
    .addHelpText('after', EXAMPLES)
    .action((flags: AgentFlags) =>
      untilInterrupted(async (signal) => (await import('./agent.js')).runAgent(flags, signal)),
    );
}
