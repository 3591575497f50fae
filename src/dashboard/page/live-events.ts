import type { LiveMessage } from '../fleet/wire.js';
import type { ProxySession } from '../session/wire.js';
import { has, NotSignedIn, proxyIn, recognised, send } from './api.js';

/** One server-sent event. Without a message it is a heartbeat. */
export interface LiveEvent {
  readonly message?: LiveMessage;
  /** For how long the operator has not been following the hub. */
  readonly staleMs?: number;
  readonly proxy: ProxySession | undefined;
}

const isLive = (body: unknown): body is LiveMessage => has(body, 'kind');

function withLine(event: LiveEvent, line: string): LiveEvent {
  const value = line.slice(line.indexOf(':') + 1);
  if (line.startsWith('data:')) return { ...event, message: recognised(JSON.parse(value), isLive) };
  return line.startsWith('stale:') ? { ...event, staleMs: Number(value) * 1000 } : event;
}

/**
 * Ends when the server does, and yields `undefined` for each piece of an event that is still arriving. It is not an
 * `EventSource`, which hides heartbeats and why a request was refused.
 */
export async function* liveEvents(signal: AbortSignal): AsyncGenerator<LiveEvent | undefined> {
  const { body, headers } = await send('api/live', { signal, headers: { accept: 'text/event-stream' } });
  // Some proxies send their sign-in page as a success.
  if (headers.get('content-type')?.startsWith('text/html')) throw new NotSignedIn('proxy-session-ended');
  if (body === null) return;
  const heartbeat: LiveEvent = { proxy: proxyIn(headers) };
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unfinished + chunk.value).split('\n\n');
    unfinished = events.pop() ?? '';
    for (const event of events) yield event.split('\n').reduce(withLine, heartbeat);
    if (unfinished !== '') yield undefined;
  }
}
