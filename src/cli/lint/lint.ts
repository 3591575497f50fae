import { UserError } from '../../api/errors.js';
import type { LintFinding, Severity } from '../../inspect/lint/finding.js';
import { lint, type LintReport } from '../../inspect/lint/lint.js';
import { sarifOf } from '../../inspect/lint/sarif.js';
import { paint, plainText, print, progress } from '../terminal.js';
import { counted } from '../words.js';
import type { LintFlags } from './flags.js';

function countOf({ findings }: LintReport, severity: Severity): number {
  return findings.filter((finding) => finding.severity === severity).length;
}

function lineOf({ file, line, column, severity, rule, message, object }: LintFinding): string {
  return [
    paint('bold', `${plainText(file)}:${line}:${column}:`),
    paint(severity === 'error' ? 'red' : 'yellow', `${severity}:`),
    plainText(object ? `${object}: ${message}` : message),
    paint('dim', `[${rule}]`),
  ].join(' ');
}

/** JSON leaves some characters as they are that a terminal would act on. */
function asJson(value: object): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, 2).replace(
    /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    escape,
  );
}

export function formatReport(report: LintReport, output: LintFlags['output'], version?: string): string {
  const { objects, findings } = report;
  const [errors, warnings] = [countOf(report, 'error'), countOf(report, 'warning')];
  if (output === 'sarif') return asJson(sarifOf(findings, version));
  if (output === 'json') return asJson({ objects, errors, warnings, findings });
  const summary = `${counted(errors, 'error')} and ${counted(warnings, 'warning')} in ${counted(objects, 'object')}`;
  return [...findings.map(lineOf), summary].join('\n');
}

/** Resolves to the exit status. */
export async function runLint(paths: readonly string[], flags: LintFlags, version?: string): Promise<number> {
  if (paths.length === 0) throw new UserError('Give a file, a folder, or - for standard input.');
  const meter = progress('Reading');
  const onProgress = (checked: number, total: number): void =>
    meter.update(`Checked ${checked} of ${total} objects`);
  const report = await lint(paths, { ...flags, onProgress }).finally(() => meter.done());
  // Most likely the command before the pipe failed, which must not pass for a clean result.
  if (report.objects + report.findings.length === 0) throw new UserError('There are no objects to check.');
  await print(`${formatReport(report, flags.output, version)}\n`);
  return countOf(report, 'error') > 0 ? 1 : 0;
}
