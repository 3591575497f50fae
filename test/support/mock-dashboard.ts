import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { CellDetail, LiveMessage, Trend } from '../../src/dashboard/wire.js';

export interface MockDashboard {
  readonly url: string;
  send(message: LiveMessage): void;
  /** Ends the subscriptions, and refuses new ones until it is called with no reason. */
  outage(reason?: string): void;
  stop(): void;
}

/** Serves the real page on loopback, with a made-up fleet behind it. */
export async function startMockDashboard(
  snapshot: LiveMessage,
  trend: Trend,
  detail?: CellDetail,
): Promise<MockDashboard> {
  const viewers = new Set<ServerResponse>();
  const event = (message: LiveMessage): string => `data: ${JSON.stringify(message)}\n\n`;
  let outage: string | undefined;
  const server = createServer((request, response) => {
    const path = new URL(request.url ?? '/', 'http://127.0.0.1').pathname;
    const send = (status: number, type: string, body: string | Buffer): void =>
      void response.writeHead(status, { 'content-type': type }).end(body);
    const json = (status: number, body: unknown): void =>
      send(status, 'application/json', JSON.stringify(body));
    const file = (name: string, type: string): void =>
      void readFile(name).then(
        (body) => send(200, type, body),
        () => json(404, { message: 'No such file.' }),
      );
    if (path === '/') file('dashboard/index.html', 'text/html');
    else if (path === '/app.css') file('dashboard/app.css', 'text/css');
    else if (path.startsWith('/js/')) file(`dist/dashboard/page/${path.slice(4)}`, 'text/javascript');
    else if (path === '/api/trend') json(200, trend);
    else if (path === '/api/cell' && detail) json(200, detail);
    else if (path !== '/api/live') json(404, { message: 'There is no such thing.' });
    else if (outage) json(503, { message: outage });
    else {
      viewers.add(response.writeHead(200, { 'content-type': 'text/event-stream' }));
      response.on('close', () => viewers.delete(response)).write(event(snapshot));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    send: (message) => viewers.forEach((viewer) => viewer.write(event(message))),
    outage(reason) {
      outage = reason;
      viewers.forEach((viewer) => viewer.end());
    },
    stop: () => server.close().closeAllConnections(),
  };
}
