import { Option, type Command } from 'commander';
import { listFlag } from './flag-values.js';
import { addHubFlags, type HubFlags } from './hub-flags.js';
import { templateFlags, type TemplateFlags } from './template-flags.js';

export interface PreviewFlags extends HubFlags, TemplateFlags {
  readonly filename?: readonly string[];
  readonly recursive: boolean;
}

export interface RenderFlags extends PreviewFlags {
  readonly cluster: readonly string[];
  readonly live: boolean;
  readonly output: 'yaml' | 'json' | 'name';
}

export interface DiffFlags extends PreviewFlags {
  readonly output: 'text' | 'json';
  readonly showStale: boolean;
}

const RENDER_EXAMPLES = `
Examples:
  # From files alone, for one cluster
  policy-propagator render -f policies/ -f clusters.yaml --cluster dublin

  # Which clusters get what, with the hub's placements and ConfigMaps
  kubectl kustomize examples | policy-propagator render -f - --live -o name

Secrets are masked. The exit status is 1 if a template fails.`;

const DIFF_EXAMPLES = `
Examples:
  # What applying these files would do to the fleet
  policy-propagator diff -f examples

  # What this operator would change as the hub stands, such as before a takeover
  policy-propagator diff -o json

Secrets are masked. The exit status is 0 for no differences, 1 for some, and 2 for an error.`;

function addPreviewFlags(command: Command, formats: readonly string[]): Command {
  addHubFlags(command)
    .option('-f, --filename <path...>', 'files or folders, or - for standard input')
    .option('-R, --recursive', 'also read the folders inside a folder', false)
    .addOption(new Option('-o, --output <format>', 'the format').choices(formats).default(formats[0]));
  for (const option of templateFlags()) command.addOption(option);
  return command;
}

export function addPreviewCommands(program: Command): void {
  addPreviewFlags(program.command('render'), ['yaml', 'json', 'name'])
    .description('print the replicas that the policies in some files would have')
    .addOption(listFlag('cluster', 'only these clusters, separated by commas'))
    .option('--live', 'lay the files over the hub (implied by --kubeconfig and --context)', false)
    .addHelpText('after', RENDER_EXAMPLES)
    .action(async (flags: RenderFlags) => {
      process.exitCode = await (await import('./render.js')).render(flags);
    });

  addPreviewFlags(program.command('diff'), ['text', 'json'])
    .description('show which clusters would gain, lose or change which policy')
    .option(
      '--show-stale',
      "show the old lines of out-of-date replicas, which may hold a Secret's value",
      false,
    )
    .addHelpText('after', DIFF_EXAMPLES)
    .action(async (flags: DiffFlags) => {
      process.exitCode = await (await import('./diff.js')).diff(flags);
    });
}
