import { InvalidArgumentError, Option, type Command } from 'commander';
import { UserError } from '../api/errors.js';
import { USUAL_NAMESPACE } from '../api/well-known.js';
import { podNamespace } from '../kube/pod.js';
import { DEFAULT_OPTIONS, type OperatorOptions } from '../operator/options.js';
import type { BindAddress } from '../runtime/http-server.js';
import type { LogLevel } from '../runtime/logger.js';
import {
  addressFlag,
  booleanFlag,
  countFlag,
  listFlag,
  parseAge,
  parseLogLevel,
  parsePort,
} from './flag-values.js';

export interface RunFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly metricsBindAddress: BindAddress | false;
  readonly healthProbeBindAddress: BindAddress | false;
  readonly secureMetrics: boolean;
  readonly leaderElect: boolean;
  readonly enableWebhooks: boolean;
  readonly encryptionKeyRotation: number;
  readonly keyRotationMaxConcurrency: number;
  readonly rootPolicyMaxConcurrency: number;
  readonly replicatedPolicyMaxConcurrency: number;
  readonly policyStatusMaxConcurrency: number;
  readonly disablePlacementrule: boolean;
  readonly templateFunctionDenylist: readonly string[];
  readonly legacySecretDetection: boolean;
  readonly allowTemplateDnsLookups: boolean;
  readonly tlsMinVersion?: string;
  readonly tlsCipherSuites: readonly string[];
  readonly databaseUrl?: string;
  readonly historyRetention?: number;
  readonly complianceHistoryApiHost: string;
  readonly complianceHistoryApiPort: number;
  readonly complianceHistoryApiCert?: string;
  readonly complianceHistoryApiKey?: string;
  readonly logLevel: LogLevel;
  readonly logEncoder: 'console' | 'json';
}

/** Existing manifests pass these for Go's logging libraries. They are accepted, and do nothing. */
const IGNORED_SWITCHES = [
  'add_dir_header',
  'alsologtostderr',
  'logtostderr',
  'one_output',
  'skip_headers',
  'skip_log_headers',
  'zap-devel',
];
const IGNORED_VALUES = [
  'log_backtrace_at',
  'log_dir',
  'log_file',
  'log_file_max_size',
  'log-flush-frequency',
  'stderrthreshold',
  'vmodule',
  'zap-encoder',
  'zap-log-level',
  'zap-stacktrace-level',
  'zap-time-encoding',
];

function parseVerbosity(text: string): string {
  if (!/^=?\d+$/.test(text)) throw new InvalidArgumentError('Use a whole number.');
  return text;
}

export function addRunFlags(command: Command): Command {
  const { concurrency, keyRotationDays } = DEFAULT_OPTIONS;
  const flags = [
    new Option(
      '--kubeconfig <file>',
      "the hub's kubeconfig (default: KUBECONFIG, the pod's account, ~/.kube/config)",
    ),
    new Option('--context <name>', 'the kubeconfig context to use'),
    addressFlag('metrics-bind-address', 'where to serve /metrics; 0 is off', ':8383'),
    addressFlag('health-probe-bind-address', 'where to serve /healthz and /readyz; 0 is off', ':8081'),
    booleanFlag('secure-metrics', 'not available yet', false),
    booleanFlag('leader-elect', 'not available yet', false),
    booleanFlag('enable-webhooks', 'not available yet', false),
    new Option('--tls-min-version <version>', 'not available yet'),
    listFlag('tls-cipher-suites', 'not available yet'),
    countFlag('encryption-key-rotation', "days between rotations of a cluster's key", keyRotationDays),
    countFlag('key-rotation-max-concurrency', 'keys handled at once', concurrency.keyRotation),
    countFlag('root-policy-max-concurrency', 'root policies handled at once', concurrency.rootPolicy),
    countFlag('replicated-policy-max-concurrency', 'replicas handled at once', concurrency.replicatedPolicy),
    countFlag('policy-status-max-concurrency', 'root statuses handled at once', concurrency.policyStatus),
    countFlag('policy-metrics-max-concurrency', 'has no effect', 5).hideHelp(),
    booleanFlag('disable-placementrule', 'read PlacementRules now and then instead of watching them', false),
    listFlag('template-function-denylist', 'template functions to refuse, separated by commas'),
    booleanFlag(
      'legacy-secret-detection',
      'decide from its text whether a {{hub definition is encrypted, as the Go propagator does',
      false,
    ),
    booleanFlag('allow-template-dns-lookups', 'let templates call getHostByName', false),
    new Option(
      '--database-url <url>',
      'the history database (default: DATABASE_URL, or the Secret governance-policy-database)',
    ),
    new Option(
      '--history-retention <age>',
      'delete events older than this, such as 90d or 720h (default: keep all)',
    ).argParser(parseAge),
    new Option('--compliance-history-api-host <host>', 'where to serve the history API').default('localhost'),
    new Option('--compliance-history-api-port <port>', "the history API's port")
      .argParser(parsePort)
      .default(8384),
    new Option('--compliance-history-api-cert <file>', 'a certificate, to serve the history API over HTTPS'),
    new Option('--compliance-history-api-key <file>', "that certificate's key"),
    new Option('--log-level <level>', 'debug, info, warn, error, or a verbosity from 0 up')
      .argParser(parseLogLevel)
      .default('info'),
    new Option('--log-encoder <format>', 'how to write the log')
      .choices(['console', 'json'])
      .default('console'),
    new Option('-v, --v <n>').argParser(parseVerbosity).hideHelp(),
    ...IGNORED_SWITCHES.map((name) => booleanFlag(name, 'has no effect', false).hideHelp()),
    ...IGNORED_VALUES.map((name) => new Option(`--${name} <value>`).hideHelp()),
  ];
  for (const flag of flags) command.addOption(flag);
  return command;
}

export function operatorOptionsOf(
  flags: RunFlags,
  env: NodeJS.ProcessEnv,
  warn: (message: string) => void,
): OperatorOptions {
  const unavailable = Object.entries({
    '--leader-elect': flags.leaderElect,
    '--enable-webhooks': flags.enableWebhooks,
    '--secure-metrics': flags.secureMetrics,
    '--tls-min-version': Boolean(flags.tlsMinVersion),
    '--tls-cipher-suites': flags.tlsCipherSuites.length > 0,
  }).flatMap(([flag, on]) => (on ? [flag] : []));
  if (unavailable.length > 0) {
    throw new UserError(
      `This version has no leader election, webhooks or TLS. Run one operator, without ${unavailable.join(' and ')}.`,
    );
  }
  if (env.WATCH_NAMESPACE) warn('WATCH_NAMESPACE is ignored: the operator works across all namespaces');
  return {
    metricsAddress: flags.metricsBindAddress || undefined,
    probeAddress: flags.healthProbeBindAddress || undefined,
    keyRotationDays: flags.encryptionKeyRotation,
    concurrency: {
      keyRotation: flags.keyRotationMaxConcurrency,
      rootPolicy: flags.rootPolicyMaxConcurrency,
      replicatedPolicy: flags.replicatedPolicyMaxConcurrency,
      policyStatus: flags.policyStatusMaxConcurrency,
    },
    watchPlacementRules: !flags.disablePlacementrule,
    reportCompliance: env.DISABLE_REPORT_METRICS?.toLowerCase() !== 'true',
    history: historyOptionsOf(flags, env, warn),
    rateLimit: rateLimitOf(env, warn),
    templates: {
      denylist: flags.templateFunctionDenylist,
      legacySecretDetection: flags.legacySecretDetection,
      allowDnsLookups: flags.allowTemplateDnsLookups,
    },
  };
}

function historyOptionsOf(
  flags: RunFlags,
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
    secretNamespace:
      [env.WATCH_NAMESPACE_COMPLIANCE_EVENTS_STORE, podNamespace()].find(Boolean) ?? USUAL_NAMESPACE,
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
