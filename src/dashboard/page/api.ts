// The server comes from the same build as the page, so a body is recognised by one field and not parsed.
import type { CellDetail } from '../cell/wire.js';
import type { ProxySession, Refusal, SignIn, SignInProblem } from '../session/wire.js';
import type { Trend } from '../trend/wire.js';
import { fetchInTime } from './time-limit.js';
import type { CellName } from './view.js';

const MOST_RETRIES = 5;

export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The viewer is not signed in, by the word of the operator or of a proxy in front of it. */
export class NotSignedIn extends Refused {
  readonly problem: SignInProblem | 'proxy-session-ended';
  /** The session whose token the hub refused. */
  readonly proxy: ProxySession | undefined;

  constructor(
    problem: NotSignedIn['problem'],
    message = 'Your single sign-on session has ended.',
    proxy?: ProxySession,
  ) {
    super(401, message);
    this.problem = problem;
    this.proxy = proxy;
  }
}

const signInListeners = new Set<() => void>();
let isOver = false;

/** Calls back whenever a `request` rejects with `NotSignedIn`. */
export function onNotSignedIn(listener: () => void): void {
  signInListeners.add(listener);
}

/** Every later `request` of this page rejects unsent. At a proxy, each could begin a sign-in and spoil the viewer's own. */
export function stopRequests(): void {
  isOver = true;
}

export const has = (body: unknown, field: string): boolean =>
  typeof body === 'object' && body !== null && field in body;
const isRefusal = (body: unknown): body is Refusal => has(body, 'message');
const isTrend = (body: unknown): body is Trend => has(body, 'points');
const isDetail = (body: unknown): body is CellDetail => has(body, 'explanation');

export function proxyIn(headers: Headers): ProxySession | undefined {
  if (headers.get('x-signed-in-by') !== 'proxy') return undefined;
  return { signOutUrl: headers.get('x-sign-out-url') ?? undefined };
}

/** The operator never redirects, and gives each 401 a `problem` and each 403 a `message`. Any other is a proxy's. */
async function refusalIn(response: Response): Promise<Refused> {
  const { status, type } = response;
  const body: unknown = await response.json().catch(() => undefined);
  const refusal = isRefusal(body) ? body : undefined;
  if (refusal?.problem) return new NotSignedIn(refusal.problem, refusal.message, proxyIn(response.headers));
  if (type === 'opaqueredirect' || status === 401 || (status === 403 && !refusal))
    return new NotSignedIn('proxy-session-ended');
  return new Refused(status, refusal?.message ?? `The server answered ${status}.`);
}

/** A `request` that tells no listener, for callers that deal with `NotSignedIn` themselves. */
export async function send(url: string, init: RequestInit): Promise<Response> {
  for (let retries = 0; ; retries++) {
    const response = await fetchInTime(url, { cache: 'no-store', redirect: 'manual', ...init });
    if (response.ok) return response;
    const refusal = await refusalIn(response);
    // Many tabs that ask at once can use up the viewer's slots for a moment.
    const isBusy = response.status === 503 && response.headers.get('retry-after') === '1';
    if (!isBusy || retries === MOST_RETRIES) throw refusal;
    await new Promise((resolve) => setTimeout(resolve, 1000 * (1 + Math.random())));
  }
}

/** It rejects unless the answer is a success, and has a time limit. Every error's message is for the viewer. */
export async function request(url: string, init: RequestInit): Promise<Response> {
  if (isOver) throw new Refused(401, 'You are no longer signed in.');
  try {
    return await send(url, init);
  } catch (error) {
    if (error instanceof NotSignedIn) for (const listener of signInListeners) listener();
    throw error;
  }
}

export function recognised<T>(body: unknown, is: (body: unknown) => body is T): T {
  if (!is(body)) throw new Error('The answer is not one that this page knows. Reload the page.');
  return body;
}

export async function signIn(token: string): Promise<void> {
  const body = JSON.stringify({ token } satisfies SignIn);
  await send('api/session', { method: 'POST', headers: { 'content-type': 'application/json' }, body });
}

export async function signOut(): Promise<void> {
  await send('api/session', { method: 'DELETE' });
}

export async function fetchTrend(hours: number, signal: AbortSignal): Promise<Trend> {
  return recognised(await (await request(`api/trend?hours=${hours}`, { signal })).json(), isTrend);
}

export async function fetchDetail({ policy, cluster }: CellName, signal: AbortSignal): Promise<CellDetail> {
  const query = new URLSearchParams({ policy, cluster }).toString();
  return recognised(await (await request(`api/cell?${query}`, { signal })).json(), isDetail);
}
