import type { ServerResponse } from 'node:http';
import type { Clock } from '../../runtime/clock.js';

export const STALL_MS = 30_000;
/** Small, so that a slow reader of a large batch is still seen to make progress. */
const SLICE_BYTES = 64 * 1024;

const HEADERS = {
  'content-type': 'text/csv',
  'content-disposition': 'attachment; filename=reports.csv',
  'x-content-type-options': 'nosniff',
};

/**
 * Writes at the reader's pace, for any length of time, and stops reading `chunks` once the reader has gone or
 * stalled. If it rejects, the response is unfinished: the caller must abort it.
 */
export async function sendReport(
  response: ServerResponse,
  chunks: AsyncIterable<string>,
  clock: Clock,
): Promise<void> {
  for await (const chunk of chunks) {
    if (!response.headersSent) response.writeHead(200, HEADERS);
    const bytes = Buffer.from(chunk);
    for (let start = 0; start < bytes.length && !response.destroyed; start += SLICE_BYTES) {
      if (!response.write(bytes.subarray(start, start + SLICE_BYTES))) await drained(response, clock);
    }
    if (response.destroyed) return;
  }
  response.end();
}

function drained(response: ServerResponse, clock: Clock): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      timer.cancel();
      response.off('drain', finish).off('close', finish);
      resolve();
    };
    const timer = clock.after(STALL_MS, () => {
      response.destroy();
      finish();
    });
    response.on('drain', finish).on('close', finish);
  });
}
