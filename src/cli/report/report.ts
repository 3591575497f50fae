import { UserError } from '../../api/errors.js';
import { READABLE_LIMIT, REPORT_FORMATS, type ReportFormat } from '../../history/report/formats.js';
import { readReport } from '../../history/report/report.js';
import { spanOf, TooManyViolationsError } from '../../history/report/request.js';
import { explainFailure, findDatabase, withConnection } from '../history/database.js';
import { plainLines, plainText, print, progress } from '../terminal.js';
import type { ComplianceReportFlags } from './flags.js';
import { reportText } from './text.js';

const TABLE: ReportFormat = { mediaType: 'text/plain', limit: READABLE_LIMIT, write: reportText };

function explained(error: unknown, signal: AbortSignal): UserError {
  if (signal.aborted) return new UserError('Interrupted.');
  if (error instanceof TooManyViolationsError)
    return new UserError(`${error.message} Shorten the period, add a filter, or use --limit.`);
  return new UserError(plainText(explainFailure(error, 'read')));
}

/** It only reads: it neither migrates nor writes. Nothing is printed until the whole report is known. */
export async function showReport(flags: ComplianceReportFlags, signal: AbortSignal): Promise<void> {
  const { standard, category, control, cluster, policy, output } = flags;
  const format = output === 'table' ? TABLE : REPORT_FORMATS[output];
  const span = spanOf(flags, Date.now());
  if (typeof span === 'string') throw new UserError(span);
  const settings = await findDatabase(flags, process.env, signal);

  const line = progress('Reading the history');
  const reports = withConnection({ settings, signal }, async function* (client) {
    yield await readReport(client, {
      ...span,
      filter: {
        standards: standard,
        categories: category,
        controls: control,
        clusters: cluster,
        policies: policy,
      },
      limit: flags.limit ?? format.limit,
      withMessages: true,
      onProgress: (text) => line.update(text),
      signal,
    }).finally(() => line.done());
  });
  try {
    for await (const report of reports) {
      for (const piece of format.write(report)) {
        signal.throwIfAborted();
        // Only a terminal needs a CSV's control characters escaped. The other forms have none.
        if (!(await print(output === 'csv' && process.stdout.isTTY ? plainLines(piece) : piece))) return;
      }
    }
  } catch (error) {
    throw error instanceof UserError ? error : explained(error, signal);
  } finally {
    line.done();
  }
}
