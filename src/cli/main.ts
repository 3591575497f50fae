import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { Command, CommanderError } from 'commander';
import { UserError } from '../api/errors.js';
import { decodeObject } from '../api/json-codec.js';
import { stringAt } from '../api/json.js';
import { addAgentCommand } from './agent/command.js';
import { addClusterCommands } from './cluster/command.js';
import { addDemoCommand } from './demo/command.js';
import { addDiffCommand } from './diff/command.js';
import { addExplainCommand } from './explain/command.js';
import { addHistoryCommand } from './history/command.js';
import { untilInterrupted } from './interrupt.js';
import { addLintCommand } from './lint/command.js';
import { addPlanCommand } from './plan/command.js';
import { addRenderCommand } from './render/command.js';
import { addReportCommand } from './report/command.js';
import { addRolloutCommands } from './rollout/command.js';
import { addRunFlags, type RunFlags } from './run/flags.js';
import { addStatusCommand } from './status/command.js';
import { plainLines } from './terminal.js';
import { addTestCommand } from './test/command.js';
import { addWrapCommand } from './wrap/command.js';

function packageVersion(): string {
  return (
    stringAt(decodeObject(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')), 'version') ??
    'unknown'
  );
}

/** Each command loads its own code, so that none pays for another's. */
export function createProgram([first]: readonly string[]): Command {
  const program = new Command('policy-propagator')
    .description('Places policies on a fleet of Kubernetes clusters, and rolls their compliance back up.')
    .version(packageVersion())
    .configureOutput({ outputError: (text, write) => write(plainLines(text)) })
    .exitOverride();

  // A default command would take a mistyped one for its own argument.
  const isDefault = first === undefined || first.startsWith('-');
  addRunFlags(program.command('run', { isDefault }))
    .description('run the operator against a hub (the default)')
    .action((flags: RunFlags) =>
      untilInterrupted(async (signal) => (await import('./run/run.js')).run(flags, signal)),
    );

  addRenderCommand(program);
  addDiffCommand(program);
  addLintCommand(program);
  addWrapCommand(program);
  addTestCommand(program);
  addClusterCommands(program);
  addAgentCommand(program);
  addHistoryCommand(program);
  addReportCommand(program);
  addExplainCommand(program);
  addPlanCommand(program);
  addStatusCommand(program);
  addRolloutCommands(program);
  addDemoCommand(program);
  return program;
}

/** As with `kubectl diff`, 1 means that there are differences, so a failure takes the next status. */
function failureStatus([command]: readonly string[]): number {
  return command === 'diff' || command === 'plan' ? 2 : 1;
}

/** Resolves to the exit status, which an action may set in `process.exitCode`. */
export async function main(args: readonly string[]): Promise<number> {
  try {
    await createProgram(args).parseAsync(args, { from: 'user' });
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : failureStatus(args);
    // Only a bug of our own is shown with its stack.
    process.stderr.write(`error: ${error instanceof UserError ? error.message : inspect(error)}\n`);
    return failureStatus(args);
  }
}
