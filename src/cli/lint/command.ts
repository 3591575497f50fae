import { Option, type Command } from 'commander';
import { addRepositoryFlags, repeated } from '../input-flags.js';
import type { LintFlags } from './flags.js';

const EXAMPLES = `
It needs no cluster. The exit status is 1 if there is an error, and 0 if there are only warnings.

Examples:
  policy-propagator lint examples
  policy-propagator lint -R -n policies team/ -o sarif > lint.sarif
  policy-propagator lint -R . --exclude charts/
  policy-propagator lint -k examples`;

export function addLintCommand(program: Command): void {
  const command = program
    .command('lint')
    .description('check policies, bindings and placements in files')
    .argument('[path...]', 'files, folders, or - for standard input')
    .option('-f, --filename <path>', 'a path, as kubectl takes it; repeat it for more', repeated)
    .option('-R, --recursive', 'also read the folders within folders');
  addRepositoryFlags(command)
    .option('-n, --namespace <name>', 'the namespace of objects that name none')
    .addOption(
      new Option('-o, --output <format>', 'how to print the findings')
        .choices(['text', 'json', 'sarif'])
        .default('text'),
    )
    .addHelpText('after', EXAMPLES)
    .action(async (paths: readonly string[], flags: LintFlags) => {
      const { runLint } = await import('./lint.js');
      process.exitCode = await runLint([...(flags.filename ?? []), ...paths], flags, program.version());
    });
}
