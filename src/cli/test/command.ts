import { Option, type Command } from 'commander';
import { addRepositoryFlags, repeated } from '../input-flags.js';
import { untilInterrupted } from '../interrupt.js';
import { templateFlags } from '../template-flags.js';
import type { TestFlags } from './flags.js';

const EXAMPLES = `
It needs no cluster. The exit status is 1 unless every case passes. Secrets are masked.
With -k, each test also gets the kustomization's objects, and its folder is the default path.

Examples:
  policy-propagator test examples
  policy-propagator test examples -o junit > junit.xml
  policy-propagator test examples --server`;

export function addTestCommand(program: Command): void {
  const command = program
    .command('test')
    .description('check the verdicts that PolicyTests expect')
    .argument('[path...]', 'files, folders to search at any depth, or - for standard input')
    .option('-f, --filename <path>', 'a path, as kubectl takes it; repeat it for more', repeated)
    // The other commands need it for what this one always does.
    .addOption(new Option('-R, --recursive').hideHelp())
    .option('-n, --namespace <name>', "the namespace of the hub's objects that name none", 'default')
    .option('--server', 'run the cases on a throw-away API server, with its defaults and validation', false)
    .addOption(new Option('-o, --output <format>', 'the format').choices(['text', 'junit']).default('text'));
  addRepositoryFlags(command);
  for (const option of templateFlags()) command.addOption(option);
  command.addHelpText('after', EXAMPLES).action(async (paths: readonly string[], flags: TestFlags) => {
    const { loadTests } = await import('./load.js');
    const { runTests } = await import('./test.js');
    const tests = await loadTests([...(flags.filename ?? []), ...paths], flags);
    process.exitCode = await untilInterrupted((signal) => runTests(tests, flags, signal));
  });
}
