import { getHeapStatistics } from 'node:v8';
import { KeyCache } from '../encryption/key-cache.js';
import { HubCache } from '../hub/hub-cache.js';
import type { HubContext } from '../hub/hub-context.js';
import { PolicyMetrics } from '../hub/policy-metrics.js';
import { KubeClient } from '../kube/client.js';
import type { Connection } from '../kube/connection.js';
import { hasStatus } from '../kube/errors.js';
import type { TransportOptions } from '../kube/transport.js';
import { InformerGroup } from '../runtime/cache/informer-group.js';
import { RestoreDetector } from '../runtime/cache/restore-detector.js';
import { sleep, systemClock, type Clock } from '../runtime/clock.js';
import { EventRecorder } from '../runtime/event-recorder.js';
import type { Logger } from '../runtime/logger.js';
import { Metrics } from '../runtime/metrics/metrics.js';
import { OutageMonitor } from '../runtime/outage-monitor.js';
import type { Runtime } from '../runtime/runtime.js';
import { sharedAbortController } from '../runtime/signals.js';
import { withTeardown, type Teardown } from '../runtime/teardown.js';
import { TokenBucket } from '../runtime/token-bucket.js';
import { DEFAULT_OPTIONS, type OperatorOptions } from './options.js';
import { checkHub, explainSyncFailure } from './preflight.js';

/** For the cached objects of one kind: an eighth of the heap, in whole MiB. */
const MAX_NAMESPACE_BYTES = Math.floor(getHeapStatistics().heap_size_limit / 8 / 2 ** 20) * 2 ** 20;

export interface OperatorSetting {
  readonly connection: Connection;
  readonly log: Logger;
  readonly clock?: Clock;
  /** Gives up on a start that has not finished. */
  readonly signal?: AbortSignal;
}

export interface Clients {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  /** The requests of `client` wait for it. It knows of no cache until `watchHub` is given it. */
  readonly restores: RestoreDetector;
  /** Another client with connections of its own, which is closed with the rest. */
  readonly another: (overrides: TransportOptions) => KubeClient;
}

export interface ConnectedHub extends HubContext {
  readonly keys: KeyCache;
}

export function openClients(
  { connection, log, clock = systemClock }: OperatorSetting,
  options: OperatorOptions,
  teardown: Teardown,
): Clients {
  const metrics = new Metrics();
  const limitRate = throttleFor(options.rateLimit, clock);
  const transport: TransportOptions = {
    throttle: async (signal) => {
      await limitRate?.(signal);
      await restores.confirm(signal);
    },
    mayWrite: () => !restores.isRestored,
    onResponse: (method, code) => metrics.requests.inc({ code: code || '<error>', method }),
  };
  const clients: KubeClient[] = [];
  teardown.add(() => Promise.all(clients.map((client) => client.close())));
  const another = (overrides: TransportOptions): KubeClient => {
    const client = new KubeClient(connection, { ...transport, ...overrides });
    clients.push(client);
    return client;
  };
  const direct = another({ throttle: undefined });
  const restores: RestoreDetector = new RestoreDetector(direct, clock);
  const client = another({});
  return {
    runtime: { clock, log, metrics, outages: teardown.own(new OutageMonitor(direct, clock)) },
    client,
    restores,
    another,
  };
}

/** Starts the shared caches. Others can join `informers` until `whenSynced` is awaited. */
export function watchHub(
  { runtime, client }: Clients,
  options: OperatorOptions,
  teardown: Teardown,
  restores?: RestoreDetector,
): { hub: ConnectedHub; informers: InformerGroup } {
  const events = teardown.own(new EventRecorder(runtime, client));
  const informers = teardown.own(
    new InformerGroup(runtime, (error) => hasStatus(error, 401, 403, 404), {
      restores,
      events,
      maxNamespaceBytes: MAX_NAMESPACE_BYTES,
    }),
  );
  const cache = new HubCache(client, informers, { ...options, withParts: options.dashboard !== undefined });
  const metrics = new PolicyMetrics(runtime.metrics, cache);
  return {
    hub: { runtime, client, cache, events, metrics, keys: new KeyCache(client, informers) },
    informers,
  };
}

export async function whenSynced(informers: InformerGroup, signal: AbortSignal): Promise<void> {
  const failure = await informers.whenSynced(signal);
  if (failure) throw explainSyncFailure(failure);
}

/** For a program that runs reconcilers of its choice. It resolves once the caches are whole, and writes nothing. */
export function connectHub(
  setting: OperatorSetting,
  options: OperatorOptions = DEFAULT_OPTIONS,
): Promise<ConnectedHub & { stop(): Promise<void> }> {
  const { signal = sharedAbortController().signal } = setting;
  return withTeardown(async (teardown) => {
    const clients = openClients(setting, options, teardown);
    await checkHub(clients.client, signal);
    const { hub, informers } = watchHub(clients, options, teardown);
    await whenSynced(informers, signal);
    return { ...hub, stop: () => teardown.run() };
  });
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
