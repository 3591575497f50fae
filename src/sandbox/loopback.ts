import { once } from 'node:events';
import { createServer } from 'node:net';
import { Agent } from 'undici';

export const LOOPBACK = '127.0.0.1';

/** The authority to trust, and a client certificate to present. */
export interface LoopbackTls {
  readonly ca: string;
  readonly cert?: string;
  readonly key?: string;
}

interface LoopbackRequest {
  readonly tls?: LoopbackTls;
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
export function requestText(url: string, options: LoopbackRequest = {}): Promise<string> {
  return withConnections(options, (request) => request(url, options.body));
}

/** Gives `work` a `requestText` whose connections stay open until the work has ended. */
export async function withConnections<T>(
  { tls, timeoutMs = 30_000 }: Omit<LoopbackRequest, 'body'>,
  work: (request: (url: string, body?: object) => Promise<string>) => Promise<T>,
): Promise<T> {
  const agent = new Agent({ connect: { ...tls, timeout: timeoutMs } });
  try {
    return await work(async (url, body) => {
      const { origin, pathname } = new URL(url);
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
    });
  } finally {
    await agent.destroy();
  }
}

export function answersOk(url: string, tls?: LoopbackTls): Promise<boolean> {
  return requestText(url, { tls, timeoutMs: 2_000 }).then(
    () => true,
    () => false,
  );
}
