import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { loadAssets } from '../../src/dashboard/assets.js';
import type { CellDetail } from '../../src/dashboard/cell/wire.js';
import type { LiveMessage } from '../../src/dashboard/fleet/wire.js';
import type { Trend } from '../../src/dashboard/trend/wire.js';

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
  const assets = await loadAssets();
  const viewers = new Set<ServerResponse>();
  const event = (message: LiveMessage): string => `data: ${JSON.stringify(message)}\n\n`;
  let outage: string | undefined;
  const server = createServer((request, response) => {
    const path = new URL(request.url ?? '/', 'http://127.0.0.1').pathname;
    const send = (status: number, type: string, body: string | Buffer): void =>
      void response.writeHead(status, { 'content-type': type }).end(body);
    const json = (status: number, body: unknown): void =>
      send(status, 'application/json', JSON.stringify(body));
    const asset = assets.find((candidate) => candidate.path === path);
    if (asset) send(200, asset.type, asset.body);
    else if (path === '/api/trend') json(200, trend);
    else if (path === '/api/cell' && detail) json(200, detail);
    else if (path !== '/api/live') json(404, { message: 'There is no such thing.' });
    else if (outage) json(503, { message: outage });
    else {
      viewers.add(response.writeHead(200, { 'content-type': 'text/event-stream' }));
      response.on('close', () => viewers.delete(response)).write(event(snapshot));
    }
  });
  const heartbeats = setInterval(() => viewers.forEach((viewer) => viewer.write(':\n\n')), 5000);
  server.once('close', () => clearInterval(heartbeats));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    send: (message) => viewers.forEach((viewer) => viewer.write(event(message))),
    outage(reason) {
      outage = reason;
      viewers.forEach((viewer) => viewer.end());
      viewers.clear();
    },
    stop: () => server.close().closeAllConnections(),
  };
}
