import { InvalidArgumentError, Option, type Command } from 'commander';
import { UserError } from '../../api/errors.js';
import type { EventCompliance } from '../../history/event.js';
import { parsePositiveInteger } from '../flag-values.js';
import { addDatabaseFlags, namesFlag, parseMoment } from '../history-flags.js';
import { untilInterrupted } from '../interrupt.js';
import { DEFAULT_LIMIT, type HistoryFlags, type ScrubFlags } from './flags.js';

const STATES: readonly EventCompliance[] = ['Compliant', 'NonCompliant', 'Pending', 'Disabled'];

const EXAMPLES = `
Events are shown oldest first, with times in UTC. A date stands for its first moment in UTC.
JSON has one event on each line.

Examples:
  policy-propagator history --cluster east --since 7d
  policy-propagator history --policy policies/baseline --compliance NonCompliant
  policy-propagator history --follow -o json
  policy-propagator history --since 2025-01-01 --until 2025-04-01 -o csv > q1.csv`;

const SCRUB_HELP = `
Run it once no older operator writes to the database. It deletes no event and changes no id, and it is safe to
repeat and to run beside the operator. What it hides cannot be brought back.

It finds the database as history does, and takes its --database-url, --kubeconfig, --context and --namespace.`;
const DATABASE_OPTIONS: readonly string[] = ['database-url', 'kubeconfig', 'context', 'namespace'];

function parsePolicy(text: string): HistoryFlags['policy'] {
  const [, namespace, name] = /^(?:([^/,]+)\/)?([^/,]+)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Use one name, or namespace/name.');
  return { namespace, name };
}

function parseStates(text: string, earlier: readonly EventCompliance[] = []): EventCompliance[] {
  const states = text.split(',').map((word) => {
    const state = STATES.find((name) => name.toLowerCase() === word.trim().toLowerCase());
    if (!state) throw new InvalidArgumentError(`Use any of ${STATES.join(', ')}.`);
    return state;
  });
  return [...earlier, ...states];
}

export function addHistoryCommand(program: Command): void {
  const moment = (text: string): bigint => parseMoment(text, Date.now());
  const history = program
    .command('history')
    .description('list compliance events from the history database')
    .addOption(namesFlag('cluster', 'only these clusters, separated by commas'))
    .option('--policy <[namespace/]name>', 'only this root policy', parsePolicy)
    .addOption(namesFlag('template', 'only these policy templates'))
    .option('--compliance <states>', `only these of ${STATES.join(', ')}`, parseStates)
    .option(
      '--since <time>',
      'from this time on: a date, a time in RFC 3339, or a duration ago such as 90m or 7d',
      moment,
    )
    .option('--until <time>', 'before this time', moment)
    .option(
      '--limit <n|all>',
      `only the newest n (default: ${DEFAULT_LIMIT}, or all with --since or -o csv)`,
      (text) => (text === 'all' ? text : parsePositiveInteger(text)),
    )
    .option('-f, --follow', 'go on to show new events until Ctrl-C', false)
    .addOption(
      new Option('-o, --output <format>', 'how to write the events')
        .choices(['table', 'json', 'csv'])
        .default('table'),
    )
    .option('--include-spec', "add each template's spec to JSON and CSV", false);
  addDatabaseFlags(history)
    .addHelpText('after', EXAMPLES)
    .action((flags: HistoryFlags) =>
      untilInterrupted(async (signal) => (await import('./history.js')).showHistory(flags, signal)),
    );

  // The flags that name the database are the parent's, which takes them on either side of the word `scrub`.
  history
    .command('scrub')
    .description('remove the secrets that earlier versions stored in specs, messages and metadata')
    .option('--dry-run', 'only count the rows that would change', false)
    .addHelpText('after', SCRUB_HELP)
    .action((_: unknown, command: Command) => {
      const ignored = history.options.find(
        (option) =>
          !DATABASE_OPTIONS.includes(option.name()) &&
          history.getOptionValueSource(option.attributeName()) === 'cli',
      );
      if (ignored)
        throw new UserError(`scrub covers the whole database, so it takes no --${ignored.name()}.`);
      const flags = command.optsWithGlobals<ScrubFlags>();
      return untilInterrupted(async (signal) => (await import('./scrub.js')).scrubHistory(flags, signal));
    });
}
