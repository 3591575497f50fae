import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { KubeClient } from '../../../src/kube/client.js';
import { connectionFromToken } from '../../../src/kube/connection.js';
import { createLogger } from '../../../src/runtime/logger.js';
import { Metrics } from '../../../src/runtime/metrics/metrics.js';
import { FakeClock } from '../../support/fake-clock.js';

export interface Call {
  readonly method: string;
  readonly path: string;
  readonly query: Record<string, string>;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  readonly response: ServerResponse;
  reply(body: object, status?: number, headers?: Record<string, string>): void;
  fail(status: number, headers?: Record<string, string>): void;
}

export function until(check: () => unknown): Promise<unknown> {
  return vi.waitFor(check, { timeout: 20_000, interval: 2 });
}

/** An API server for one test. What `handle` does not answer, the test takes with `next`. */
export async function mockServer(handle?: (call: Call, index: number) => void) {
  const calls: Call[] = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url ?? '', 'http://127.0.0.1');
    const call: Call = {
      method: request.method ?? '',
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: request.headers,
      body: await text(request).catch(() => ''),
      response,
      reply: (body, status = 200, headers) => response.writeHead(status, headers).end(JSON.stringify(body)),
      fail: (code, headers) => call.reply({ kind: 'Status', code, message: `status ${code}` }, code, headers),
    };
    calls.push(call);
    handle?.(call, calls.length - 1);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = new KubeClient(connectionFromToken({ server: url, token: 'token' }));
  onTestFinished(async () => {
    await client.close();
    server.close().closeAllConnections();
  });
  let taken = 0;
  const next = (): Promise<Call> => {
    const index = taken++;
    return vi.waitUntil(() => calls[index], { timeout: 20_000, interval: 2 });
  };
  return { url, client, calls, next };
}

export function fakeRuntime() {
  const logs: Record<string, unknown>[] = [];
  const destination = { write: (line: string) => logs.push(JSON.parse(line)) };
  const log = createLogger({ level: 'debug', encoder: 'json', destination });
  return { clock: new FakeClock(), metrics: new Metrics(), log, logs };
}
