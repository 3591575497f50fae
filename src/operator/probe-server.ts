import { routeWith, type HttpAnswer } from '../runtime/http/routes.js';
import { startServer, type BindAddress, type Listener } from '../runtime/http/server.js';
import type { Logger } from '../runtime/logger.js';

const OK: HttpAnswer = { status: 200, body: 'ok' };
const NOT_READY: HttpAnswer = { status: 503, body: 'not ready' };

/** `/healthz` passes for as long as the process answers, so that no outage elsewhere gets it restarted. */
export function serveProbes(address: BindAddress, log: Logger, isReady: () => boolean): Promise<Listener> {
  const probes = { '/healthz': () => OK, '/readyz': () => (isReady() ? OK : NOT_READY) };
  return startServer({ purpose: 'probes', address, log, onRequest: routeWith(probes, log) });
}
