import { setImmediate as nextTurn } from 'node:timers/promises';
import { decodeObject } from '../api/json-codec.js';
import { objectAt, stringAt, type JsonObject } from '../api/json.js';
import { AnswerTooLargeError, ApiError } from './errors.js';
import { MAX_ANSWER_BYTES } from './transport.js';

const LINE_FEED = 0x0a;
/** The event loop turns after an event of this length is parsed, and again after it is handed over. */
const LONG_EVENT_LENGTH = 2 ** 16;

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: JsonObject;
}

/**
 * Hands over each event in order, until the server ends the stream. An `ERROR` event rejects with `ApiError`.
 * Chunks split lines and characters, so bytes are held until their line is whole.
 */
export async function readEvents(
  chunks: AsyncIterable<Buffer>,
  onEvent: (event: WatchEvent) => void,
): Promise<void> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      const line =
        held.length > 0
          ? Buffer.concat([...held, chunk.subarray(start, end)]).toString()
          : chunk.toString('utf8', start, end);
      held = [];
      heldBytes = 0;
      start = end + 1;
      if (!line) continue;
      const [event, isLong] = [parseEvent(line), line.length > LONG_EVENT_LENGTH];
      if (isLong) await nextTurn();
      onEvent(event);
      if (isLong) await nextTurn();
    }
    if (start < chunk.length) held.push(chunk.subarray(start));
    heldBytes += chunk.length - start;
    if (heldBytes > MAX_ANSWER_BYTES) throw new AnswerTooLargeError('an event', MAX_ANSWER_BYTES);
  }
}

function parseEvent(line: string): WatchEvent {
  const event = decodeObject(line);
  const [type, object] = [stringAt(event, 'type'), objectAt(event, 'object')];
  if (object && type === 'ERROR') throw ApiError.fromStatus(object);
  if (object && (type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED' || type === 'BOOKMARK')) {
    return { type, object };
  }
  throw new Error('the watch sent something other than an event');
}
