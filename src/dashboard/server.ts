import { createServer, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { listen, type Listener } from '../runtime/http-server.js';
import { loadServingCertificate } from '../runtime/serving-certificate.js';
import { Teardown } from '../runtime/teardown.js';
import { createApp } from './app.js';
import { loadAssets } from './assets.js';
import type { DashboardSetting } from './cell.js';
import { Fleet } from './fleet.js';
import type { DashboardOptions } from './options.js';
import { RecentTrend } from './recent-trend.js';
import { Reviews } from './reviews.js';
import { loadSessionKey, Sessions } from './sessions.js';
import { Trends } from './trends.js';

const PURPOSE = 'the dashboard';
const LIMITS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 2000 };
/** Ends a connection on which nothing moves. A live stream has heartbeats. */
const IDLE_MS = 120_000;

/** For when the caches are whole. It rejects with a `UserError` for a busy port or a file that it cannot use. */
export async function startDashboard(
  setting: DashboardSetting,
  { address, tls, sessionKeyFile }: DashboardOptions,
): Promise<Listener> {
  const { runtime, cache, client } = setting.hub;
  const [assets, key] = await Promise.all([loadAssets(), loadSessionKey(sessionKeyFile)]);
  const teardown = new Teardown();
  try {
    const fleet = new Fleet(cache, runtime.clock);
    const recent = new RecentTrend(fleet, runtime.clock);
    const reviews = new Reviews(client.endpoint);
    const stopping = new AbortController();
    teardown.add(() => {
      stopping.abort();
      recent.stop();
      fleet.stop();
      return reviews.close();
    });

    let server: Server;
    if (tls) {
      const certificate = await loadServingCertificate(PURPOSE, tls, runtime);
      const secure = createSecureServer({
        ...LIMITS,
        ...certificate.initial,
        handshakeTimeout: LIMITS.headersTimeout,
      });
      certificate.follow(secure, stopping.signal);
      server = secure;
    } else server = createServer(LIMITS);

    const sessions = new Sessions(key, runtime.clock);
    const trends = new Trends(setting.history, recent, runtime);
    const app = await createApp({ setting, assets, fleet, reviews, sessions, trends });
    const listener = await listen(PURPOSE, server.setTimeout(IDLE_MS).on('request', app), address);
    teardown.add(listener.close);
    return { port: listener.port, close: () => teardown.run() };
  } catch (error) {
    await teardown.run();
    throw error;
  }
}
