import { InvalidArgumentError, Option, type Command } from 'commander';
import { addDatabaseFlags, namesFlag, parseMoment } from '../history-flags.js';
import { untilInterrupted } from '../interrupt.js';
import type { ComplianceReportFlags } from './flags.js';

const EXAMPLES = `
Times are in UTC. A date stands for its first moment, so a quarter ends with the first day of the next.
A standard, category or control is found by its first words: AC-6 finds "AC-6 Least Privilege", and not AC-60.

Examples:
  policy-propagator report
  policy-propagator report --since 7d --control AC-6 --cluster east,west
  policy-propagator report --since 2025-01-01 --until 2025-04-01 -o html > q1.html`;

function parseLimit(text: string): number {
  if (text === 'all') return Infinity;
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Use a whole number, or all.');
  return Number(text);
}

export function addReportCommand(program: Command): void {
  const moment = (text: string): bigint => parseMoment(text, Date.now());
  const report = program
    .command('report')
    .description('give compliance for a period by standard, category and control, from the history database')
    .option(
      '--since <time>',
      'from this time on: a date, a time in RFC 3339, or a duration ago such as 90d (default: 30 days before --until)',
      moment,
    )
    .option('--until <time>', 'before this time (default: now)', moment)
    .addOption(namesFlag('standard', 'only these standards, separated by commas'))
    .addOption(namesFlag('category', 'only these categories'))
    .addOption(namesFlag('control', 'only these controls'))
    .addOption(namesFlag('cluster', 'only these clusters'))
    .addOption(namesFlag('policy', 'only these root policies, each as name or namespace/name'))
    .option(
      '--limit <n|all>',
      'list only the n longest violations; all are counted (default: 1000, or all with -o json or csv)',
      parseLimit,
    )
    .addOption(
      new Option('-o, --output <format>', 'how to write the report')
        .choices(['table', 'json', 'csv', 'html'])
        .default('table'),
    );
  addDatabaseFlags(report)
    .addHelpText('after', EXAMPLES)
    .action((flags: ComplianceReportFlags) =>
      untilInterrupted(async (signal) => (await import('./report.js')).showReport(flags, signal)),
    );
}
