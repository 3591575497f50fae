import { stringify } from 'yaml';
import { UserError } from '../api/errors.js';
import type { ObjectName } from '../api/object.js';
import { whyReplicasStay } from '../inspect/explain/deleted-policy.js';
import type { Survey } from '../inspect/explain/survey.js';
import { countingReads } from '../inspect/source/counted-reads.js';
import { hubSource } from '../inspect/source/hub-source.js';
import { withHub } from './hub-flags.js';
import type { PolicyArgument, ReportFlags } from './hub-query-flags.js';
import { plainLines, plainText, print, progress } from './terminal.js';

/** Asks the hub, with progress on long work. */
export async function askHub<T>(
  flags: ReportFlags,
  signal: AbortSignal,
  ask: (reader: Survey, namespace: string) => Promise<T>,
): Promise<T> {
  const line = progress('Reading the hub');
  const onProgress = (count: number): void => line.update(`Read ${count} replicas`);
  const onRead = (count: number): void => line.update(`Reading the hub: ${count} objects`);
  try {
    return await withHub(flags, ({ client, namespace }) =>
      ask({ source: countingReads(hubSource(client, signal), onRead), onProgress }, namespace),
    );
  } catch (error) {
    throw signal.aborted ? new UserError('Interrupted.') : error;
  } finally {
    line.done();
  }
}

/** `ask` resolves to `undefined` for no such policy, which is an error. */
export async function askAboutPolicy<T>(
  policy: PolicyArgument,
  flags: ReportFlags,
  signal: AbortSignal,
  ask: (reader: Survey, root: ObjectName) => Promise<T | undefined>,
): Promise<T> {
  if (policy.namespace && flags.namespace && policy.namespace !== flags.namespace)
    throw new UserError(`The policy names the namespace ${policy.namespace}, and -n names another.`);
  return askHub(flags, signal, async (reader, namespace) => {
    const root = { namespace: policy.namespace ?? namespace, name: policy.name };
    const found = await ask(reader, root);
    if (found) return found;
    const hint =
      (await whyReplicasStay(reader.source, root)) ?? 'List them with "policy-propagator status -A".';
    throw new UserError(
      plainText(`The namespace ${root.namespace} has no root policy ${root.name}. ${hint}`),
    );
  });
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
