import { Option, type Command } from 'commander';
import { parseAge, parsePositiveInteger } from '../flag-values.js';
import { addHubFlags, type HubFlags } from '../hub-flags.js';
import { addReportFlags, parseName } from '../hub-query-flags.js';
import { untilInterrupted } from '../interrupt.js';
import type { ApproveFlags, HistoryFlags, RolloutStatusFlags, UndoFlags } from './flags.js';
import type * as Commands from './rollout.js';

function perform(work: (commands: typeof Commands, signal: AbortSignal) => Promise<void>): Promise<void> {
  return untilInterrupted(async (signal) => work(await import('./rollout.js'), signal));
}

export function addRolloutCommands(program: Command): void {
  const rollout = program.command('rollout').description('follow and steer staged rollouts');
  const add = (name: string, description: string, ...examples: readonly string[]): Command =>
    rollout
      .command(name)
      .description(description)
      .addHelpText('after', ['\nExamples:', ...examples].join(`\n  policy-propagator rollout ${name} `));
  const addAction = (name: string, description: string, ...examples: readonly string[]): Command =>
    addHubFlags(add(name, description, 'baseline -n policies', ...examples)).argument(
      '<name>',
      'the PolicyRollout',
      parseName,
    );

  addReportFlags(
    add(
      'status',
      "show a rollout's waves, failures and held removals, or list the rollouts",
      '-n policies',
      'baseline -n policies -o json',
      'baseline -n policies --watch --timeout 30m',
    ),
  )
    .argument('[name]', 'the PolicyRollout', parseName)
    .option(
      '-w, --watch',
      'follow it; exit with 0 once Complete, and with 1 once Halted, RolledBack or Invalid',
    )
    .option('--timeout <duration>', 'with --watch, exit with 1 after this long', parseAge)
    .option('--revision <n>', 'with --watch, ignore the outcome of earlier revisions', parsePositiveInteger)
    .action((name: string | undefined, flags: RolloutStatusFlags) =>
      perform(({ showRollouts }, signal) => showRollouts(name, flags, signal)),
    );
  addReportFlags(
    add(
      'history',
      'list the latest revisions: when, what changed, who approved, and how each ended',
      'baseline -n policies',
      'baseline -n policies --revision 4 -o yaml',
    ),
  )
    .argument('<name>', 'the PolicyRollout', parseName)
    .option('--revision <n>', 'show only this revision', parsePositiveInteger)
    .action((name: string, flags: HistoryFlags) =>
      perform(({ history }, signal) => history(name, flags, signal)),
    );
  addAction(
    'approve',
    'approve the wave that awaits it, for the current revision only',
    'baseline -n policies --wave prod --revision 4',
    'baseline -n policies --removals',
  )
    .option('--wave <name>', 'this manual wave, even before its turn', parseName)
    .addOption(new Option('--removals', 'the held removals, and no wave').conflicts('wave'))
    .option('--revision <n>', 'refuse unless this is the current revision', parsePositiveInteger)
    .action((name: string, flags: ApproveFlags) =>
      perform(({ approve }, signal) => approve(name, flags, signal)),
    );
  addAction(
    'undo',
    'put clusters back on what they had before the current revision',
    'baseline -n policies --now --revision 4',
  )
    .option('--now', 'all clusters at once, even if the revision has completed')
    .option('--revision <n>', 'refuse unless this is the current revision', parsePositiveInteger)
    .option('--timeout <duration>', "how long to wait for the operator's answer (default: 1m)", parseAge)
    .action((name: string, flags: UndoFlags) => perform(({ undo }, signal) => undo(name, flags, signal)));
  for (const [action, description] of [
    ['pause', 'give the change to no further cluster'],
    ['resume', 'end a pause'],
    ['retry', 'restart the deadlines, and lift a halt that they caused or a rollback'],
  ] as const)
    addAction(action, description).action((name: string, flags: HubFlags) =>
      perform((commands, signal) => commands[action](name, flags, signal)),
    );
}
