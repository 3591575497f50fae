import type { Command } from 'commander';
import { listFlag } from '../flag-values.js';
import { addPreviewFlags } from '../preview-flags.js';
import type { RenderFlags } from './flags.js';

const EXAMPLES = `
Examples:
  # From files alone, for one cluster
  policy-propagator render -f policies/ -f clusters.yaml --cluster dublin

  # Which clusters get what, with the hub's placements and ConfigMaps
  policy-propagator render -k examples --live -o name

Secrets are masked. The exit status is 1 if a hub template fails, or leaves one that a member would refuse.`;

export function addRenderCommand(program: Command): void {
  addPreviewFlags(program.command('render'), ['yaml', 'json', 'name'])
    .description('print the replicas that the policies in some files would have')
    .addOption(listFlag('cluster', 'only these clusters, separated by commas'))
    .option('--live', 'lay the files over the hub (implied by --kubeconfig and --context)', false)
    .addHelpText('after', EXAMPLES)
    .action(async (flags: RenderFlags) => {
      process.exitCode = await (await import('./render.js')).render(flags);
    });
}
