import type { IncomingMessage, ServerResponse } from 'node:http';
import { REFUSALS } from './refusal.js';

/** Room for a message and a spec of 100,000 characters each, even if every one is an escaped pair. */
export const MAX_BODY_BYTES = 4 * 1024 * 1024;

/** A client that sent `Expect: 100-continue` is told to go on only here. */
export function readBody(request: IncomingMessage, response: ServerResponse): Promise<string> {
  return new Promise((resolve, reject) => {
    if (request.destroyed) throw REFUSALS.cutShort;
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw REFUSALS.tooLarge;
    if (request.headers.expect !== undefined) response.writeContinue();
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) return void chunks.push(chunk);
      // The rest is discarded as it comes. Hanging up on a client that is still writing can lose the answer.
      chunks.length = 0;
      reject(REFUSALS.tooLarge);
    });
    request.once('end', () => resolve(Buffer.concat(chunks).toString()));
    request.once('close', () => reject(REFUSALS.cutShort));
  });
}
