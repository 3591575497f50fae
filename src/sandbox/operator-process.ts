import { projectPath } from '../api/project-path.js';
import { launchUntilReady } from './launch-until-ready.js';
import { launch, type Launched, toFlags } from './launch.js';
import { answersOk, freePort, LOOPBACK, requestText } from './loopback.js';

interface OperatorProcessOptions {
  readonly kubeconfigPath: string;
  /** Added after the sandbox's own flags, so they win. Leave the listen addresses alone. */
  readonly args?: readonly string[];
  /** Added to this process's environment, from which `DATABASE_URL` and `PG*` are left out. */
  readonly env?: NodeJS.ProcessEnv;
  /** Whether to serve the dashboard, on loopback. */
  readonly dashboard?: boolean;
  readonly signal?: AbortSignal;
}

export interface OperatorProcess extends Launched {
  /** The origin that serves `/healthz` and `/readyz`. */
  readonly probeUrl: string;
  /** The origin of the compliance history API, over plain HTTP. */
  readonly historyUrl: string;
  /** The origin of the dashboard, if it was asked for. */
  readonly dashboardUrl: string | undefined;
  /** The current metrics, in Prometheus's text format. */
  readonly metrics: () => Promise<string>;
}

/** Runs the built operator as a user would, and waits until it reports ready. */
export async function startOperatorProcess(options: OperatorProcessOptions): Promise<OperatorProcess> {
  const { kubeconfigPath, args = [], env, dashboard, signal } = options;
  const { child, probeUrl, historyUrl, dashboardUrl, metricsUrl } = await launchUntilReady(
    'The operator',
    async () => {
      const probeAddress = `${LOOPBACK}:${await freePort()}`;
      const metricsAddress = `${LOOPBACK}:${await freePort()}`;
      const historyPort = await freePort();
      const dashboardAddress = dashboard ? `${LOOPBACK}:${await freePort()}` : undefined;
      const flags = toFlags({
        kubeconfig: kubeconfigPath,
        'leader-elect': false,
        'enable-webhooks': false,
        'health-probe-bind-address': probeAddress,
        'metrics-bind-address': metricsAddress,
        'compliance-history-api-host': LOOPBACK,
        'compliance-history-api-port': historyPort,
        ...(dashboardAddress && { 'dashboard-bind-address': dashboardAddress }),
      });
      const command = [projectPath('bin/policy-propagator.js'), 'run', ...flags, ...args];
      return {
        child: launch(process.execPath, command, { ...inheritedEnv(), ...env }),
        isReady: () => answersOk(`http://${probeAddress}/readyz`),
        probeUrl: `http://${probeAddress}`,
        historyUrl: `http://${LOOPBACK}:${historyPort}`,
        dashboardUrl: dashboardAddress && `http://${dashboardAddress}`,
        metricsUrl: `http://${metricsAddress}/metrics`,
      };
    },
    signal,
  );
  return { ...child, probeUrl, historyUrl, dashboardUrl, metrics: () => requestText(metricsUrl) };
}

/** A sandbox must never write to the user's own database. */
function inheritedEnv(): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(PG[A-Z]|DATABASE_URL$)/.test(name)),
  );
}
