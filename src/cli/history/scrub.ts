import { UserError } from '../../api/errors.js';
import { printable } from '../../api/printable.js';
import { scrub, type ScrubCounts } from '../../history/secrets/scrub.js';
import { print } from '../terminal.js';
import { counted } from '../words.js';
import { explainFailure, findDatabase, withConnection } from './database.js';
import type { ScrubFlags } from './flags.js';

function summaryOf({ specs, events }: ScrubCounts, dryRun: boolean): string {
  if (specs + events === 0) return 'Nothing needs scrubbing.';
  const rows = `${counted(specs, 'spec')} and ${counted(events, 'event')}`;
  return dryRun
    ? `Would scrub ${rows}. Nothing was changed.`
    : `Scrubbed ${rows}. Backups and PostgreSQL's own files still hold the old rows, so change those secrets.`;
}

export async function scrubHistory(flags: ScrubFlags, signal: AbortSignal): Promise<void> {
  const settings = await findDatabase(flags, process.env, signal);
  const results = withConnection({ settings, signal }, async function* (client) {
    yield await scrub(client, flags);
  });
  try {
    for await (const counts of results) await print(`${summaryOf(counts, flags.dryRun)}\n`);
  } catch (error) {
    if (error instanceof UserError) throw error;
    if (signal.aborted) throw new UserError('Interrupted. Run the command again to scrub the rest.');
    throw new UserError(printable(explainFailure(error, 'scrub')));
  }
}
