import { InvalidArgumentError, Option, type Command } from 'commander';
import type { StringMap } from '../../api/object.js';
import { USUAL_NAMESPACE } from '../../api/well-known.js';
import { parseAge, parsePositiveInteger } from '../flag-values.js';
import { untilInterrupted } from '../interrupt.js';
import type * as Commands from './cluster.js';
import type { HubFlags, ImportFlags, JoinFlags } from './flags.js';

function parsePair(text: string, earlier: StringMap | undefined): StringMap {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError('Use key=value.');
  return { ...earlier, [key]: value };
}

function perform(flags: HubFlags, choose: (commands: typeof Commands) => Commands.HubCommand): Promise<void> {
  return untilInterrupted(async (signal) => {
    const commands = await import('./cluster.js');
    await commands.runOnHub(flags, signal, choose(commands));
  });
}

export function addClusterCommands(program: Command): void {
  const cluster = program
    .command('cluster')
    .description('join and manage the member clusters of a standalone hub');
  const add = (usage: string, description: string, ...examples: readonly string[]): Command =>
    cluster
      .command(usage)
      .description(description)
      .option('--kubeconfig <file>', "the hub's kubeconfig")
      .option('--context <name>', "the context to use in the hub's kubeconfig")
      .option('--operator-namespace <name>', "where the operator's Secrets are", USUAL_NAMESPACE)
      .addHelpText('after', ['\nExamples:', ...examples].join('\n  policy-propagator cluster '));

  add(
    'join <name>',
    'join a cluster, or give one that has joined a new credential',
    'join east --member-kubeconfig east.kubeconfig --label env=prod',
    'join edge --member-kubeconfig edge.kubeconfig --agent',
  )
    .requiredOption(
      '--member-kubeconfig <file>',
      "an administrator's kubeconfig for the member; it is not stored",
    )
    .option('--member-context <name>', "the context to use in the member's kubeconfig")
    .option('--label <key=value>', 'a label for Placements to select by; repeat it for more', parsePair)
    .option('--agent', 'have an agent on the member connect to the hub')
    .option('--no-agent', 'have the hub connect to the member (the default for a new cluster)')
    .option('--server <url>', 'where the operator reaches the member, or the agent the hub, if not as you do')
    .option('--heartbeat-seconds <n>', 'seconds between probes (default: 20)', parsePositiveInteger)
    .option('--allow-duplicate', 'join it although it has joined under another name')
    .action((name: string, flags: JoinFlags) => perform(flags, ({ join }) => join(name, flags)));
  add(
    'import',
    'join the clusters that Cluster API or Argo CD knows; exits with 2 if any of them fails',
    'import --dry-run',
    'import --from argocd --selector env=prod',
    'import --from cluster-api --rename team-a/web-kubeconfig=team-a-web',
  )
    .addOption(
      new Option('--from <tool>', 'read only this one (default: both)').choices(['cluster-api', 'argocd']),
    )
    .option('--source-kubeconfig <file>', 'for the cluster that the tool runs on (default: the hub)')
    .option('--source-context <name>', 'the context of the cluster that the tool runs on')
    .option(
      '-n, --namespace <name>',
      'read and trust the Secrets of this namespace; repeat it for more',
      (name: string, earlier: readonly string[] | undefined) => [...(earlier ?? []), name],
    )
    .option('-l, --selector <labels>', 'only the clusters that have these labels in the tool')
    .option('--project-clusters', "also those of an Argo CD project, which the project's users can add")
    .option(
      '--rename <namespace/secret=name>',
      'the name for the cluster of this Secret; repeat it for more',
      parsePair,
    )
    .option('--label <key=value>', 'a further label for each new cluster; repeat it for more', parsePair)
    .option('--concurrency <n>', 'how many clusters to work on at once', parsePositiveInteger, 8)
    .option(
      '--timeout-seconds <n>',
      'how long a cluster has to answer, and then to join',
      parsePositiveInteger,
      30,
    )
    .option('--dry-run', 'ask each cluster for its id and say what would happen, but write nothing')
    .action((flags: ImportFlags) =>
      untilInterrupted(async (signal) => (await import('./import.js')).runImport(flags, signal)),
    );
  add('list', 'list the clusters and their state', 'list').action((flags: HubFlags) =>
    perform(flags, ({ list }) => list),
  );
  add('cordon <name>', 'keep new Placements off a cluster', 'cordon east').action(
    (name: string, flags: HubFlags) => perform(flags, ({ cordon }) => cordon(name)),
  );
  add('uncordon <name>', 'end a cordon or a drain', 'uncordon east').action((name: string, flags: HubFlags) =>
    perform(flags, ({ uncordon }) => uncordon(name)),
  );
  add(
    'drain <name>',
    "withdraw a cluster's policies, which prune as their terms say",
    'drain east',
    'drain east --after 2h',
  )
    .option('--after <duration>', 'cordon now, and withdraw after this long', parseAge)
    .action((name: string, flags: HubFlags & { readonly after?: number }) =>
      perform(flags, ({ drain }) => drain(name, flags.after ?? 0)),
    );
  add('remove <name>', 'remove a cluster from the hub, and leave the member as it is', 'remove east').action(
    (name: string, flags: HubFlags) => perform(flags, ({ remove }) => remove(name, flags.operatorNamespace)),
  );
}
