import { pipeline } from 'node:stream/promises';
import { codeOf, messageOf, UserError } from '../../api/errors.js';
import { printable } from '../../api/printable.js';
import { explainFailure, findDatabase } from './database.js';
import { readEvents, type Reading } from './events.js';
import type { HistoryFlags } from './flags.js';
import { formatEvents, type Batches } from './formats.js';

async function* explainedEvents(reading: Reading): Batches {
  try {
    yield* readEvents(reading);
  } catch (error) {
    throw new UserError(printable(explainFailure(error, 'read')));
  }
}

/** It only reads: it neither migrates nor writes. */
export async function showHistory(flags: HistoryFlags, signal: AbortSignal): Promise<void> {
  if (flags.since !== undefined && flags.until !== undefined && flags.since >= flags.until)
    throw new UserError('--since must be earlier than --until.');
  if (flags.includeSpec && flags.output === 'table')
    throw new UserError('--include-spec needs -o json or -o csv.');

  const note = (message: string): void => void process.stderr.write(`${printable(message)}\n`);
  const outputFailed = new AbortController();
  process.stdout.on('error', (error) => outputFailed.abort(error));
  try {
    const settings = await findDatabase(flags, process.env, signal);
    const events = explainedEvents({
      settings,
      flags,
      note,
      signal: AbortSignal.any([signal, outputFailed.signal]),
    });
    await pipeline(formatEvents(events, flags, process.stdout.isTTY), process.stdout, { signal, end: false });
  } catch (error) {
    if (signal.aborted) {
      if (flags.follow) return;
      throw new UserError('Interrupted before the last event.');
    }
    if (!outputFailed.signal.aborted) throw error;
  }
  const failure: unknown = outputFailed.signal.reason;
  if (failure !== undefined && codeOf(failure) !== 'EPIPE')
    throw new UserError(`Cannot write the events: ${messageOf(failure)}`);
}
