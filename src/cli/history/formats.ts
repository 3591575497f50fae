import { encodeJson } from '../../api/json-codec.js';
import { printable } from '../../api/printable.js';
import { csvReport } from '../../history/query/csv.js';
import { eventObject, type StoredEvent } from '../../history/query/stored-event.js';
import { plainLines } from '../terminal.js';
import type { HistoryFlags } from './flags.js';

export type Batches = AsyncIterable<readonly StoredEvent[]>;

const HEADINGS: readonly string[] = ['TIME', 'CLUSTER', 'POLICY', 'TEMPLATE', 'COMPLIANCE', 'MESSAGE'];

function cellsOf(event: StoredEvent): string[] {
  return [
    event.timestamp.replace(/\.\d+/, ''),
    event.cluster,
    event.parentName === null ? '-' : `${event.parentNamespace ?? ''}/${event.parentName}`,
    event.policyName,
    event.compliance,
    event.message,
  ].map(printable);
}

/** Columns fit what has been seen so far, so nothing waits for the last event. */
async function* table(batches: Batches): AsyncIterable<string> {
  let widths: number[] = [];
  for await (const events of batches) {
    if (events.length === 0) continue;
    const rows = [...(widths.length === 0 ? [HEADINGS] : []), ...events.map(cellsOf)];
    widths = HEADINGS.slice(0, -1).map((_, column) =>
      rows.reduce((width, cells) => Math.max(width, cells[column]?.length ?? 0), widths[column] ?? 0),
    );
    yield rows
      .map((cells) => `${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ')}\n`)
      .join('');
  }
}

async function* jsonLines(batches: Batches): AsyncIterable<string> {
  for await (const events of batches)
    yield events.map((event) => `${printable(encodeJson(eventObject(event)))}\n`).join('');
}

/** Messages come from the clusters, so no format hands their control characters to a terminal. */
export async function* formatEvents(
  batches: Batches,
  flags: Pick<HistoryFlags, 'output' | 'includeSpec'>,
  toTerminal: boolean,
): AsyncIterable<string> {
  if (flags.output === 'table') yield* table(batches);
  else if (flags.output === 'json') yield* jsonLines(batches);
  else for await (const text of csvReport(batches, flags)) yield toTerminal ? plainLines(text) : text;
}
