import { Option, type Command } from 'commander';
import { addInputFlags, repeated } from '../input-flags.js';
import type { WrapFlags } from './flags.js';

const EXAMPLES = `
It needs no cluster. If the input has Secrets, the output holds their values: apply it, and do not commit it.

Examples:
  policy-propagator wrap web -f manifests/ -n policies --selector env=prod | kubectl apply -f -
  helm template web ./web | policy-propagator wrap web -f - -n policies -l env=prod --enforce`;

export function addWrapCommand(program: Command): void {
  const command = program
    .command('wrap')
    .description('print the policies and the placement that put plain manifests on clusters')
    .argument('<name>', 'the name of the policy, the Placement and the binding');
  addInputFlags(command)
    .requiredOption('-n, --namespace <name>', 'the namespace on the hub')
    .option(
      '-l, --selector <labels>',
      'which clusters, as for kubectl get -l; if it is repeated, all must match',
      repeated,
    )
    .addOption(new Option('--all-clusters', 'every cluster of the set').default(false).conflicts('selector'))
    .option('--cluster-set <name>', 'the cluster set to choose from', 'global')
    .option('--no-set-binding', 'leave out the set binding, if the namespace has one')
    .option('--target-namespace <name>', 'the namespace on the clusters, for objects that name none')
    .option('--enforce', 'make the changes, and do not only report them', false)
    .option('--prune', 'delete an object that the policy created once it is no longer wanted', false)
    .addOption(
      new Option('--compliance-type <type>', 'merge into an existing object, or replace its fields')
        .choices(['musthave', 'mustonlyhave'])
        .default('musthave'),
    )
    .option('--server-side', 'allow objects that only kubectl apply --server-side can apply', false)
    .option('--no-hub-secrets', 'leave out the Secrets for the hub, so that the output can be committed')
    .addHelpText('after', EXAMPLES)
    .action(async (name: string, flags: WrapFlags) => (await import('./wrap.js')).runWrap(name, flags));
}
