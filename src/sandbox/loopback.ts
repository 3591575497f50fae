import { once } from 'node:events';
import { createServer } from 'node:net';
import { Agent } from 'undici';

export const LOOPBACK = '127.0.0.1';

interface LoopbackRequest {
  /** The authority to trust, and a client certificate to present. */
  readonly tls?: { readonly ca: string; readonly cert?: string; readonly key?: string };
  /** Sent as JSON, with POST. */
  readonly body?: object;
  readonly timeoutMs?: number;
}

/** A port that was free a moment ago. Another process may take it first: see `startServer`. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, LOOPBACK);
  await once(server, 'listening');
  const address = server.address();
  await once(server.close(), 'close');
  if (address === null || typeof address === 'string') throw new Error('Expected a TCP address.');
  return address.port;
}

/** One request, on a connection of its own and through no proxy. Rejects unless the status is 200. */
export async function requestText(url: string, options: LoopbackRequest = {}): Promise<string> {
  const { tls, body, timeoutMs = 30_000 } = options;
  const { origin, pathname } = new URL(url);
  const agent = new Agent({ connect: { ...tls, timeout: timeoutMs } });
  try {
    const response = await agent.request({
      origin,
      path: pathname,
      method: body ? 'POST' : 'GET',
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs),
    });
    const text = await response.body.text();
    if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}: ${text}`);
    return text;
  } finally {
    await agent.destroy();
  }
}

export function answersOk(url: string, tls?: LoopbackRequest['tls']): Promise<boolean> {
  return requestText(url, { tls, timeoutMs: 2_000 }).then(
    () => true,
    () => false,
  );
}
