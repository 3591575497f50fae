import { KeyCache } from '../encryption/key-cache.js';
import { startHistoryApi } from '../history/api/server.js';
import { History } from '../history/history.js';
import { HubCache } from '../hub/hub-cache.js';
import { PolicyMetrics } from '../hub/policy-metrics.js';
import { KubeClient } from '../kube/client.js';
import type { Connection } from '../kube/connection.js';
import { hasStatus } from '../kube/errors.js';
import type { TransportOptions } from '../kube/transport.js';
import { sleep, systemClock, type Clock } from '../runtime/clock.js';
import { EventRecorder } from '../runtime/event-recorder.js';
import { serve, type Answer } from '../runtime/http-server.js';
import { InformerGroup } from '../runtime/informer-group.js';
import type { Logger } from '../runtime/logger.js';
import { Metrics } from '../runtime/metrics.js';
import { OutageMonitor } from '../runtime/outage-monitor.js';
import { sharedAbortController } from '../runtime/signals.js';
import { Teardown } from '../runtime/teardown.js';
import { TokenBucket } from '../runtime/token-bucket.js';
import { startControllers } from './controllers.js';
import type { OperatorOptions } from './options.js';
import { checkHub, explainSyncFailure } from './preflight.js';

const OK: Answer = { status: 200, body: 'ok' };

export interface OperatorSetting {
  readonly connection: Connection;
  readonly log: Logger;
  readonly clock?: Clock;
  /** Gives up on a start that has not finished. */
  readonly signal?: AbortSignal;
}

export interface Operator {
  readonly metrics: Metrics;
  readonly historyApiPort: number | undefined;
  /** How many entries each part holds in memory. */
  footprint(): Readonly<Record<string, number>>;
  /** Ends the reconciles, then the caches, then the servers, and last the Events. */
  stop(): Promise<void>;
}

/** Resolves once the caches are whole and the controllers run. If it rejects, nothing is left running. */
export async function startOperator(setting: OperatorSetting, options: OperatorOptions): Promise<Operator> {
  const teardown = new Teardown();
  try {
    return await start(setting, options, teardown);
  } catch (error) {
    await teardown.run();
    throw error;
  }
}

async function start(
  setting: OperatorSetting,
  options: OperatorOptions,
  teardown: Teardown,
): Promise<Operator> {
  const { connection, log, clock = systemClock, signal = sharedAbortController().signal } = setting;
  const metrics = new Metrics();
  const client = new KubeClient(connection, {
    throttle: throttleFor(options.rateLimit, clock),
    onResponse: (method, code) => metrics.requests.inc({ code: code || '<error>', method }),
  });
  teardown.add(() => client.close());
  const runtime = { clock, log, metrics, outages: teardown.own(new OutageMonitor(client, clock)) };
  const events = teardown.own(new EventRecorder(runtime, client));

  let ready = false;
  if (options.probeAddress) {
    const routes = {
      '/healthz': () => OK,
      '/readyz': () => (ready ? OK : { status: 503, body: 'not ready' }),
    };
    teardown.add((await serve('probes', options.probeAddress, routes, log)).close);
  }
  if (options.metricsAddress) {
    const scrape = async (): Promise<Answer> => ({
      status: 200,
      body: await metrics.text(),
      contentType: metrics.registry.contentType,
    });
    teardown.add((await serve('metrics', options.metricsAddress, { '/metrics': scrape }, log)).close);
  }

  await checkHub(client, signal);
  const informers = teardown.own(new InformerGroup(runtime, (error) => hasStatus(error, 401, 403, 404)));
  const cache = new HubCache(client, informers, options);
  const keys = new KeyCache(client, informers);
  const hub = { runtime, client, cache, events, metrics: new PolicyMetrics(metrics, cache, options) };
  const history = teardown.own(new History(hub, informers, options.history));
  const { api } = options.history;
  const historyApi = api && (await startHistoryApi({ ...api, backend: history.backend, client, runtime }));
  if (historyApi) teardown.add(historyApi.close);
  const failure = await informers.whenSynced(signal);
  if (failure) throw explainSyncFailure(failure);
  await history.announce();

  const controllers = Object.entries(startControllers(hub, { keys, history }, options));
  teardown.add(() => Promise.all(controllers.map(([, controller]) => controller.stop())));
  ready = true;
  log.info(
    {
      server: connection.endpoint.server,
      policies: cache.policies.store.size,
      clusters: cache.clusters.store.size,
    },
    'Started',
  );
  return {
    metrics,
    historyApiPort: historyApi?.port,
    footprint: () => ({
      ...Object.fromEntries(controllers.map(([name, { footprint }]) => [name, footprint])),
      caches: informers.footprint,
    }),
    stop: () => teardown.run(),
  };
}

function throttleFor(limit: OperatorOptions['rateLimit'], clock: Clock): TransportOptions['throttle'] {
  if (!limit) return undefined;
  const bucket = new TokenBucket(limit.burst, 1000 / limit.perSecond);
  return async (signal = new AbortController().signal) => {
    const waitMs = bucket.waitMs(clock.monotonic());
    bucket.take(clock.monotonic());
    if (waitMs > 0) await sleep(clock, waitMs, signal);
  };
}
