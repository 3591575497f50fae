import { TokenReviewer } from '../kube/token-reviewer.js';
import { startServer, type Listener } from '../runtime/http/server.js';
import { loadServingCertificate } from '../runtime/http/serving-certificate.js';
import { withTeardown } from '../runtime/teardown.js';
import { createApp } from './app.js';
import { loadAssets } from './assets.js';
import { LiveMatrix } from './fleet/live-matrix.js';
import type { DashboardOptions } from './options.js';
import { RecentTrend } from './trend/recent-trend.js';
import { REFUSED } from './refusals.js';
import { ProxySignOn } from './session/proxy-sign-on.js';
import { loadSessionKey, Sessions } from './session/sessions.js';
import type { DashboardSetting } from './setting.js';
import { Trends } from './trend/trends.js';
import { Viewers } from './viewers.js';

const PURPOSE = 'the dashboard';
/** A proxy sends a token with many groups twice: in its header, and sealed in the proxy's own cookies. */
const HEADER_BYTES = 64 * 1024;

/** For when the caches are whole. It rejects with a `UserError` for a busy port or a file that it cannot use. */
export async function startDashboard(
  setting: DashboardSetting,
  { address, tls, sessionKeyFile, tokenHeader, signOutUrl }: DashboardOptions,
): Promise<Listener> {
  const { runtime, cache, client } = setting.hub;
  const [assets, key] = await Promise.all([loadAssets(), loadSessionKey(sessionKeyFile)]);
  const certificate = tls && (await loadServingCertificate(PURPOSE, tls, runtime));
  return withTeardown(async (teardown) => {
    const fleet = teardown.own(new LiveMatrix(cache, runtime.clock));
    if (setting.holds) fleet.follow(setting.holds);
    const recent = teardown.own(new RecentTrend(fleet, runtime.clock));
    const reviewer = new TokenReviewer(client.endpoint, {
      unauthenticated: REFUSED.badToken,
      forbidden: REFUSED.noReviews,
      timedOut: REFUSED.noHub,
    });
    teardown.add(() => reviewer.close());

    const sessions = new Sessions(key, runtime.clock);
    const proxy = new ProxySignOn({ tokenHeader, signOutUrl });
    const viewers = new Viewers(sessions, proxy, reviewer, fleet);
    const trends = new Trends(setting.history, recent, runtime);
    const listener = await startServer({
      purpose: PURPOSE,
      address,
      log: runtime.log,
      maxHeaderSize: HEADER_BYTES,
      tls: certificate && { certificate, policy: setting.tlsPolicy },
      onRequest: await createApp({ setting, assets, fleet, reviewer, viewers, sessions, proxy, trends }),
    });
    teardown.add(listener.close);
    return { port: listener.port, close: () => teardown.run() };
  });
}
