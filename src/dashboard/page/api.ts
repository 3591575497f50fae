// The server comes from the same build as the page, so a body is recognised by one field and not parsed.
import type { CellDetail } from '../cell/wire.js';
import type { LiveMessage } from '../fleet/wire.js';
import type { Refusal, SignIn } from '../session/wire.js';
import type { Trend } from '../trend/wire.js';
import type { CellName } from './view.js';

export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const has = (body: unknown, field: string): boolean =>
  typeof body === 'object' && body !== null && field in body;
const isRefusal = (body: unknown): body is Refusal => has(body, 'message');
const isTrend = (body: unknown): body is Trend => has(body, 'points');
const isDetail = (body: unknown): body is CellDetail => has(body, 'explanation');
const isLive = (body: unknown): body is LiveMessage => has(body, 'kind');

export async function request(url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, { cache: 'no-store', ...init }).catch((cause: unknown) => {
    throw new Error('The operator cannot be reached.', { cause });
  });
  if (response.ok) return response;
  const body: unknown = await response.json().catch(() => undefined);
  throw new Refused(
    response.status,
    isRefusal(body) ? body.message : `The server answered ${response.status}.`,
  );
}

export function recognised<T>(body: unknown, is: (body: unknown) => body is T): T {
  if (!is(body)) throw new Error('The answer is not one that this page knows. Reload the page.');
  return body;
}

export async function signIn(token: string): Promise<void> {
  const body = JSON.stringify({ token } satisfies SignIn);
  await request('api/session', { method: 'POST', headers: { 'content-type': 'application/json' }, body });
}

export async function signOut(): Promise<void> {
  await request('api/session', { method: 'DELETE' });
}

export async function fetchTrend(hours: number, signal: AbortSignal): Promise<Trend> {
  return recognised(await (await request(`api/trend?hours=${hours}`, { signal })).json(), isTrend);
}

export async function fetchDetail({ policy, cluster }: CellName, signal: AbortSignal): Promise<CellDetail> {
  const query = new URLSearchParams({ policy, cluster }).toString();
  return recognised(await (await request(`api/cell?${query}`, { signal })).json(), isDetail);
}

/** Ends when the server does. It is not an `EventSource`, which hides why a request was refused. */
export async function* liveMessages(signal: AbortSignal): AsyncGenerator<LiveMessage> {
  const { body } = await request('api/live', { signal, headers: { accept: 'text/event-stream' } });
  if (body === null) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      if (line.startsWith('data:')) yield recognised(JSON.parse(line.slice('data:'.length)), isLive);
    }
  }
}
