import { InvalidArgumentError, Option, type Command } from 'commander';
import { USUAL_NAMESPACE } from '../../api/well-known.js';
import { DEFAULT_OPTIONS } from '../../operator/options.js';
import { TOKEN_HEADERS, type DashboardOptions } from '../../dashboard/options.js';
import type { BindAddress } from '../../runtime/http/server.js';
import type { LogLevel } from '../../runtime/logger.js';
import {
  addressFlag,
  booleanFlag,
  countFlag,
  listFlag,
  parseAge,
  parseIndex,
  parseLogLevel,
  parsePort,
  pruneDelayFlag,
} from '../flag-values.js';
import { listenerFlags, type ListenerFlags } from '../listener-flags.js';
import { templateFlags, type TemplateFlags } from '../template-flags.js';

export interface RunFlags extends ListenerFlags, TemplateFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly leaderElect: boolean;
  readonly standalone: boolean;
  readonly pruneDelay?: number;
  readonly shards: number;
  readonly shard: number;
  readonly operatorNamespace?: string;
  readonly enableWebhooks: boolean;
  readonly webhookBindAddress: BindAddress | false;
  readonly webhookCertDir: string;
  readonly webhookHosts: readonly string[];
  readonly encryptionKeyRotation: number;
  readonly keyRotationMaxConcurrency: number;
  readonly rootPolicyMaxConcurrency: number;
  readonly replicatedPolicyMaxConcurrency: number;
  readonly policyStatusMaxConcurrency: number;
  readonly disablePlacementrule: boolean;
  readonly databaseUrl?: string;
  readonly historyRetention?: number;
  readonly complianceHistoryApiHost: string;
  readonly complianceHistoryApiPort: number;
  readonly complianceHistoryApiCert?: string;
  readonly complianceHistoryApiKey?: string;
  readonly dashboardBindAddress: BindAddress | false;
  readonly dashboardCert?: string;
  readonly dashboardKey?: string;
  readonly dashboardSessionKeyFile?: string;
  readonly dashboardTokenHeader?: DashboardOptions['tokenHeader'];
  readonly dashboardSignOutUrl?: string;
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
    ...listenerFlags({ metrics: ':8383', probes: ':8081' }),
    booleanFlag('leader-elect', 'write only while holding the Lease', true),
    booleanFlag(
      'standalone',
      'also schedule Placements, and govern the clusters that SyncTargets name',
      false,
    ),
    pruneDelayFlag(),
    countFlag('shards', 'how many shards split the root policies', 1),
    new Option('--shard <index>', 'which shard this is, from 0').argParser(parseIndex).default(0),
    new Option(
      '--operator-namespace <name>',
      `where the Lease and the operator's Secrets are (default: the pod's, or ${USUAL_NAMESPACE})`,
    ),
    booleanFlag('enable-webhooks', 'serve the validating webhooks', true),
    addressFlag('webhook-bind-address', 'where to serve the webhooks', ':9443'),
    new Option('--webhook-cert-dir <folder>', 'tls.crt and tls.key for the webhooks').default(
      '/tmp/k8s-webhook-server/serving-certs',
    ),
    listFlag('webhook-hosts', 'more names for a self-made webhook certificate'),
    countFlag('encryption-key-rotation', "days between rotations of a cluster's key", keyRotationDays),
    countFlag('key-rotation-max-concurrency', 'keys handled at once', concurrency.keyRotation),
    countFlag('root-policy-max-concurrency', 'root policies handled at once', concurrency.rootPolicy),
    countFlag('replicated-policy-max-concurrency', 'replicas handled at once', concurrency.replicatedPolicy),
    countFlag('policy-status-max-concurrency', 'root statuses handled at once', concurrency.policyStatus),
    countFlag('policy-metrics-max-concurrency', 'has no effect', 5).hideHelp(),
    booleanFlag('disable-placementrule', 'read PlacementRules now and then instead of watching them', false),
    ...templateFlags(),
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
    addressFlag('dashboard-bind-address', 'where to serve the dashboard; 0 is off', '0'),
    new Option('--dashboard-cert <file>', 'a certificate, to serve the dashboard over HTTPS'),
    new Option('--dashboard-key <file>', "that certificate's key"),
    new Option(
      '--dashboard-session-key-file <file>',
      '32 or more random bytes that seal sign-ins, for several pods to share (default: new at each start)',
    ),
    new Option(
      '--dashboard-token-header <name>',
      "where a proxy puts the viewer's token (default: authorization)",
    ).choices(TOKEN_HEADERS),
    new Option(
      '--dashboard-sign-out-url <url>',
      "the address that ends that proxy's session, such as /oauth2/sign_out",
    ),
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
