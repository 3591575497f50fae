import { stringify } from 'yaml';
import { UserError } from '../api/errors.js';
import type { Survey } from '../inspect/explain/survey.js';
import { hubSource } from '../inspect/source/hub-source.js';
import { withHub } from './hub-flags.js';
import type { ReportFlags } from './hub-query-flags.js';
import { plainLines, print, progress } from './terminal.js';

/** Asks the hub, with progress on long work. */
export async function askHub<T>(
  flags: ReportFlags,
  signal: AbortSignal,
  ask: (reader: Survey, namespace: string) => Promise<T>,
): Promise<T> {
  const line = progress('Reading the hub');
  const onProgress = (count: number): void => line.update(`Read ${count} replicas`);
  try {
    return await withHub(flags, ({ client, namespace }) =>
      ask({ source: hubSource(client, signal), onProgress }, namespace),
    );
  } catch (error) {
    throw signal.aborted ? new UserError('Interrupted.') : error;
  } finally {
    line.done();
  }
}

/** YAML strings are all quoted, since only there does an escape stand for its character. */
export function formatReport<T>(
  report: T,
  output: ReportFlags['output'],
  asText: (report: T) => string,
): string {
  if (output === 'text') return `${asText(report)}\n`;
  return plainLines(
    output === 'json'
      ? `${JSON.stringify(report, undefined, 2)}\n`
      : stringify(report, {
          defaultStringType: 'QUOTE_DOUBLE',
          defaultKeyType: 'PLAIN',
          doubleQuotedAsJSON: true,
          aliasDuplicateObjects: false,
          lineWidth: 0,
        }),
  );
}

export async function printReport<T>(
  report: T,
  { output }: ReportFlags,
  asText: (report: T) => string,
): Promise<void> {
  await print(formatReport(report, output, asText));
}
