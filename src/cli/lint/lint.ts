import { UserError } from '../../api/errors.js';
import type { LintFinding, Severity } from '../../inspect/lint/finding.js';
import { lint, type LintReport } from '../../inspect/lint/lint.js';
import { sarifOf } from '../../inspect/lint/sarif.js';
import { STDIN } from '../../inspect/source/manifests/manifest.js';
import { NO_POLICY, notesOn } from '../input-notes.js';
import { tell } from '../preview-io.js';
import { paint, plainText, print, progress } from '../terminal.js';
import { counted, someOf } from '../words.js';
import type { LintFlags } from './flags.js';
import { repositoryRoot } from './repository-root.js';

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

/** What was not checked, and how to check it. */
function notesOf(
  { omissions, policies, uncheckedKinds, findings }: LintReport,
  output: LintFlags['output'],
): string[] {
  const notes = notesOn(omissions);
  // A file that cannot be read may well hold a policy.
  if (policies === 0 && findings.every(({ rule }) => rule !== 'unreadable-file')) notes.push(NO_POLICY);
  if (uncheckedKinds.length > 0)
    notes.push(
      `did not check the spec of templates of the kind ${someOf(uncheckedKinds)}: try them on a member with kubectl apply --dry-run=server`,
    );
  if (output === 'sarif' && findings.some(({ file }) => file === STDIN))
    notes.push('code scanning cannot place findings in standard input: name the files, or use -k');
  return notes;
}

export function formatReport(report: LintReport, output: LintFlags['output'], version?: string): string {
  const { objects, findings, silenced } = report;
  const [errors, warnings] = [countOf(report, 'error'), countOf(report, 'warning')];
  const skipped = report.omissions.filter(({ kind }) => kind === 'not-a-manifest').length;
  const notes = notesOf(report, output);
  if (output === 'sarif') return asJson(sarifOf(findings, { version, notes, root: repositoryRoot() }));
  if (output === 'json') return asJson({ objects, errors, warnings, skipped, silenced, notes, findings });
  const summary = [
    `${counted(errors, 'error')} and ${counted(warnings, 'warning')} in ${counted(objects, 'object')}`,
    ...(skipped > 0 ? [`${counted(skipped, 'file')} skipped`] : []),
    ...(silenced > 0 ? [`${counted(silenced, 'finding')} silenced`] : []),
  ];
  return [...findings.map(lineOf), summary.join(', ')].join('\n');
}

/** Resolves to the exit status. */
export async function runLint(paths: readonly string[], flags: LintFlags, version?: string): Promise<number> {
  if (paths.length === 0 && !flags.kustomize)
    throw new UserError('Give a file, a folder, or - for standard input. Or give a kustomization with -k.');
  const meter = progress('Reading');
  const onProgress = (checked: number, total: number): void =>
    meter.update(`Checked ${checked} of ${total} objects`);
  const report = await lint(paths, { ...flags, onProgress }).finally(() => meter.done());
  for (const note of notesOf(report, flags.output)) tell('note', note);
  // Most likely the command before the pipe failed, which must not pass for a clean result.
  if (report.objects + report.findings.length === 0) throw new UserError('There are no objects to check.');
  await print(`${formatReport(report, flags.output, version)}\n`);
  return countOf(report, 'error') > 0 ? 1 : 0;
}
