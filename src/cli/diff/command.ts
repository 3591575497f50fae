import { Option, type Command } from 'commander';
import { addPreviewFlags } from '../preview-flags.js';
import type { DiffFlags } from './flags.js';

const EXAMPLES = `
Examples:
  # What applying these files would do to the fleet
  policy-propagator diff -f examples

  # What this operator would change as the hub stands, such as before a takeover
  policy-propagator diff -o json

  # What a pull request changes, as a comment, with no hub
  policy-propagator diff --base ../main/examples -k examples -o markdown

Secrets are masked. The exit status is 0 for no differences, 1 for some, and 2 for an error.`;

export function addDiffCommand(program: Command): void {
  addPreviewFlags(program.command('diff'), ['text', 'json', 'markdown'])
    .description('show which clusters would gain, lose or change which policy')
    .option('--base <path...>', 'compare with this earlier version of the files, and not with the replicas')
    .option(
      '--live',
      'with --base, lay both trees over the hub (implied by --kubeconfig and --context)',
      false,
    )
    .addOption(
      new Option(
        '--field-manager <name>',
        'the field manager that applies the files, such as kustomize-controller or argocd-controller',
      ).conflicts('base'),
    )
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
