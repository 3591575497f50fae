import { UserError } from '../../api/errors.js';
import { USUAL_NAMESPACE } from '../../api/well-known.js';
import { MAX_SHARDS, type Sharding } from '../../hub/sharding/shard.js';
import { podNamespace } from '../../kube/pod.js';
import type { OperatorOptions } from '../../operator/options.js';
import { listenerOptionsOf } from '../listener-flags.js';
import { templateOptionsOf } from '../template-flags.js';
import type { RunFlags } from './flags.js';

export function operatorOptionsOf(
  flags: RunFlags,
  env: NodeJS.ProcessEnv,
  warn: (message: string) => void,
): OperatorOptions {
  const namespace = [flags.operatorNamespace, podNamespace()].find(Boolean) ?? USUAL_NAMESPACE;
  const webhookAddress = flags.enableWebhooks && flags.webhookBindAddress;
  if (env.WATCH_NAMESPACE) warn('WATCH_NAMESPACE is ignored: the operator works across all namespaces');
  return {
    ...listenerOptionsOf(flags),
    leaderElection: flags.leaderElect ? { namespace } : undefined,
    sharding: shardingOf(flags),
    standalone: flags.standalone ? { namespace, pruneDelayMs: flags.pruneDelay } : undefined,
    webhooks: webhookAddress
      ? { address: webhookAddress, certDir: flags.webhookCertDir, namespace, extraHosts: flags.webhookHosts }
      : undefined,
    dashboard: dashboardOptionsOf(flags),
    keyRotationDays: flags.encryptionKeyRotation,
    concurrency: {
      keyRotation: flags.keyRotationMaxConcurrency,
      rootPolicy: flags.rootPolicyMaxConcurrency,
      replicatedPolicy: flags.replicatedPolicyMaxConcurrency,
      policyStatus: flags.policyStatusMaxConcurrency,
    },
    watchPlacementRules: !flags.disablePlacementrule,
    reportCompliance: env.DISABLE_REPORT_METRICS?.toLowerCase() !== 'true',
    history: historyOptionsOf(
      flags,
      [env.WATCH_NAMESPACE_COMPLIANCE_EVENTS_STORE].find(Boolean) ?? namespace,
      env,
      warn,
    ),
    rateLimit: rateLimitOf(env, warn),
    templates: templateOptionsOf(flags),
  };
}

function dashboardOptionsOf(flags: RunFlags): OperatorOptions['dashboard'] {
  const { dashboardBindAddress: address, dashboardCert: certFile, dashboardKey: keyFile } = flags;
  if (!address) return undefined;
  if (!certFile !== !keyFile)
    throw new UserError('Give both --dashboard-cert and --dashboard-key, or neither.');
  const { dashboardSignOutUrl: signOutUrl } = flags;
  if (signOutUrl !== undefined && !/^(\/|https?:\/\/[!-~])[!-~]*$/.test(signOutUrl))
    throw new UserError(
      '--dashboard-sign-out-url must begin with /, http:// or https://, and have spaces and other special characters percent-encoded.',
    );
  return {
    address,
    tls: certFile && keyFile ? { certFile, keyFile } : undefined,
    sessionKeyFile: flags.dashboardSessionKeyFile,
    tokenHeader: flags.dashboardTokenHeader,
    signOutUrl,
  };
}

function shardingOf({ shards, shard }: RunFlags): Sharding | undefined {
  if (shards > MAX_SHARDS) throw new UserError(`--shards must be at most ${MAX_SHARDS}.`);
  if (shard >= shards)
    throw new UserError(`--shard must be below --shards, which is ${shards}. Shards are numbered from 0.`);
  return shards > 1 ? { shards, shard } : undefined;
}

function historyOptionsOf(
  flags: RunFlags,
  secretNamespace: string,
  env: NodeJS.ProcessEnv,
  warn: (message: string) => void,
): OperatorOptions['history'] {
  const {
    complianceHistoryApiCert: certFile,
    complianceHistoryApiKey: keyFile,
    complianceHistoryApiHost: host,
  } = flags;
  if (!certFile !== !keyFile)
    warn('The history API serves plain HTTP: HTTPS needs both its certificate and its key');
  return {
    databaseUrl: [flags.databaseUrl, env.DATABASE_URL].find(Boolean),
    secretNamespace,
    retentionMs: flags.historyRetention === 0 ? undefined : flags.historyRetention,
    api: {
      address: { host: host === '' ? undefined : host, port: flags.complianceHistoryApiPort },
      tls: certFile && keyFile ? { certFile, keyFile } : undefined,
    },
  };
}

/** With only one of the two variables, the other is taken as it is for the Go propagator. */
function rateLimitOf(env: NodeJS.ProcessEnv, warn: (message: string) => void): OperatorOptions['rateLimit'] {
  const read = (name: string, pattern: RegExp): number | undefined => {
    const text = env[name];
    if (!text) return undefined;
    if (pattern.test(text) && Number(text) > 0) return Number(text);
    warn(`${name} is ignored: it is not a positive number`);
    return undefined;
  };
  const [perSecond, burst] = [
    read('CONTROLLER_CONFIG_QPS', /^\d*\.?\d+$/),
    read('CONTROLLER_CONFIG_BURST', /^\d+$/),
  ];
  return perSecond === undefined && burst === undefined
    ? undefined
    : { perSecond: perSecond ?? 200, burst: burst ?? 400 };
}
