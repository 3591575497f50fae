import { UserError } from '../api/errors.js';
import { jsonEqual } from '../api/json.js';
import { watchAutomations } from '../automation/cache.js';
import { startHistoryApi } from '../history/api/server.js';
import { History } from '../history/history.js';
import { HeldReplicas } from '../replicated-policy/held-replicas.js';
import { deferred } from '../runtime/deferred.js';
import type { Listener } from '../runtime/http/server.js';
import { DEFAULT_TLS_POLICY } from '../runtime/http/tls-policy.js';
import { sharedAbortController } from '../runtime/signals.js';
import { withTeardown, type Teardown } from '../runtime/teardown.js';
import { AdmissionPolicyMonitor } from './admission-policies/monitor.js';
import { startAdmission } from './admission/server.js';
import { startControllers, type RunningController } from './controllers.js';
import {
  openClients,
  watchHub,
  whenSynced,
  type ConnectedHub,
  type OperatorSetting,
} from './hub-connection.js';
import { checkLeaseNamespace, leasePermissions, standForElection } from './leadership.js';
import { SECURE_METRICS_PERMISSIONS, serveMetrics } from './metrics-server.js';
import { DEFAULT_OPTIONS, type OperatorOptions } from './options.js';
import { checkHub } from './preflight.js';
import { serveProbes } from './probe-server.js';
import { restartAfterRestores, type OperatorRun } from './restarts.js';
import type { Ending, Operator } from './running-operator.js';
import { standalonePermissions } from './standalone-permissions.js';
import { watchStandalone } from './standalone.js';
import { watchTlsProfile } from './tls-profile.js';

/** Resolves once it is ready, as the leader or as a standby. If it rejects, nothing is left running. */
export function startOperator(
  setting: OperatorSetting,
  options: OperatorOptions = DEFAULT_OPTIONS,
): Promise<Operator> {
  return restartAfterRestores(setting, (current) =>
    withTeardown((teardown) => start(current, options, teardown)),
  );
}

async function start(
  setting: OperatorSetting,
  options: OperatorOptions,
  teardown: Teardown,
): Promise<OperatorRun> {
  const { connection, log, signal = sharedAbortController().signal } = setting;
  const { probeAddress, metricsAddress, metricsCertDir, webhooks, leaderElection, templates } = options;
  const clients = openClients(setting, options, teardown);
  const { runtime, client, restores } = clients;
  const own = async (starting: Promise<Listener> | undefined): Promise<number | undefined> => {
    const listener = await starting;
    if (listener) teardown.add(listener.close);
    return listener?.port;
  };

  let ready = false;
  await own(probeAddress && serveProbes(probeAddress, log, () => ready));
  await checkHub(client, signal, [
    ...(leaderElection ? leasePermissions(leaderElection, options.sharding) : []),
    ...(metricsCertDir === undefined ? [] : SECURE_METRICS_PERMISSIONS),
    ...standalonePermissions(options),
  ]);

  const { hub, informers } = watchHub(clients, options, teardown, restores);
  const automations = watchAutomations(client, informers);
  const standalone = await watchStandalone(hub, informers, options);
  const history = teardown.own(new History(hub, informers, options.history));
  const [{ dashboard }, { api }] = [options, options.history];
  const servesTls = webhooks ?? metricsCertDir ?? dashboard?.tls ?? api?.tls;
  const profile = !options.tls && servesTls ? watchTlsProfile(client, informers) : undefined;
  // The caches that are still empty can never fill after a restore, so this start has failed.
  const evidence = await Promise.race([whenSynced(informers, signal), restores.restored]);
  if (evidence !== undefined)
    throw new UserError(`The hub was restored while this process started: ${evidence}.`);
  if (leaderElection) checkLeaseNamespace(hub.cache, leaderElection);
  if (standalone) await teardown.own(new AdmissionPolicyMonitor(runtime, client)).whenChecked(signal);

  const ended = deferred<Ending>();
  const tlsPolicy = options.tls ?? profile?.current() ?? DEFAULT_TLS_POLICY;
  profile?.subscribe(() => {
    if (!jsonEqual({ ...profile.current() }, { ...tlsPolicy })) ended.resolve('tls-profile-changed');
  });
  const metricsPort = await own(
    metricsAddress &&
      serveMetrics(runtime, client, { address: metricsAddress, certDir: metricsCertDir, tlsPolicy }),
  );
  const historyApiPort = await own(
    api && startHistoryApi({ ...api, tlsPolicy, backend: history.backend, client, runtime }),
  );
  const holds = dashboard && new HeldReplicas();
  const dashboardPort = await own(
    dashboard &&
      import('../dashboard/server.js').then(({ startDashboard }) =>
        startDashboard({ hub, history: history.backend, templates, tlsPolicy, holds }, dashboard),
      ),
  );
  await own(webhooks && startAdmission({ runtime, client, templates, tlsPolicy, signal }, webhooks));
  await history.announce();

  let controllers: [string, RunningController][] = [];
  const lead = (leading: ConnectedHub): void => {
    const core = startControllers(
      leading,
      { history, automations, holds, isConfirmed: standalone?.isConfirmed },
      options,
    );
    controllers = Object.entries({ ...core, ...standalone?.start(leading, core) });
  };
  const stepDown = (): Promise<unknown> =>
    Promise.all(controllers.map(([, controller]) => controller.stop()));
  if (leaderElection) {
    standForElection(
      hub,
      clients,
      leaderElection,
      {
        lead,
        stepDown,
        onLost: () => ended.resolve('lost-leadership'),
        onResharded: () => ended.resolve('shards-changed'),
      },
      teardown,
    );
  } else {
    lead(hub);
    teardown.add(stepDown);
  }

  ready = true;
  teardown.add(() => (ready = false));
  const { policies, clusters } = hub.cache;
  log.info(
    {
      server: connection.endpoint.server,
      policies: policies.store.size,
      clusters: clusters.store.size,
      ...options.sharding,
    },
    'Started',
  );
  return {
    metrics: runtime.metrics,
    metricsPort,
    historyApiPort,
    dashboardPort,
    ended: ended.promise,
    restored: restores.restored,
    footprint: () => ({
      ...Object.fromEntries(controllers.map(([name, { footprint }]) => [name, footprint])),
      caches: informers.footprint,
    }),
    stop: () => teardown.run(),
  };
}
