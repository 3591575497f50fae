import { USUAL_NAMESPACE } from '../api/well-known.js';
import type { DashboardOptions } from '../dashboard/options.js';
import type { HistoryOptions } from '../history/history.js';
import type { Sharding } from '../hub/sharding/shard.js';
import type { BindAddress } from '../runtime/http/server.js';
import type { TlsPolicy } from '../runtime/http/tls-policy.js';
import type { LeaseTimings } from '../runtime/leader-election.js';
import type { Provider } from '../standalone/providers/provider.js';
import type { TemplateOptions } from '../templates/environment.js';
import type { TokenRefreshConfig } from '../token/renewal.js';
import type { WebhookOptions } from './admission/server.js';

export interface ListenerOptions {
  /** Without an address, that endpoint is off. */
  readonly metricsAddress?: BindAddress;
  readonly probeAddress?: BindAddress;
  /** With it, metrics need TLS and a token. The certificate is self-signed if the folder has none. */
  readonly metricsCertDir?: string;
  /** For every server that uses TLS. Without it, the operator follows OpenShift's profile if the hub has one. */
  readonly tls?: TlsPolicy;
}

export interface OperatorOptions extends ListenerOptions {
  /** Without it, this process acts as the leader from the start. */
  readonly leaderElection?: LeaderElectionOptions;
  /** Without it, this process has every root. Without `leaderElection`, nothing checks that shards agree. */
  readonly sharding?: Sharding;
  /** With it, the operator also schedules Placements and governs the clusters that SyncTargets name. */
  readonly standalone?: {
    /** Where the members' kubeconfig Secrets are. */
    readonly namespace: string;
    /** They come before the built-in ones. */
    readonly providers?: readonly Provider[];
    /** How long an object on a member must have been unwanted before it is pruned. 15 seconds by default. */
    readonly pruneDelayMs?: number;
  };
  readonly webhooks?: WebhookOptions;
  /** Without it, there is no dashboard. */
  readonly dashboard?: DashboardOptions;
  readonly keyRotationDays: number;
  readonly concurrency: {
    readonly keyRotation: number;
    readonly rootPolicy: number;
    readonly replicatedPolicy: number;
    readonly policyStatus: number;
  };
  readonly watchPlacementRules: boolean;
  /** Whether there is a metric series for each root and replica. */
  readonly reportCompliance: boolean;
  /** Without it, requests are bounded only by how many may be in flight. */
  readonly rateLimit?: { readonly perSecond: number; readonly burst: number };
  readonly history: HistoryOptions;
  readonly templates: TemplateOptions;
  readonly tokens?: TokenRefreshConfig;
}

export const DEFAULT_OPTIONS: OperatorOptions = {
  keyRotationDays: 30,
  concurrency: { keyRotation: 10, rootPolicy: 2, replicatedPolicy: 10, policyStatus: 5 },
  watchPlacementRules: true,
  reportCompliance: true,
  history: { secretNamespace: USUAL_NAMESPACE },
  templates: { denylist: [], legacySecretDetection: false, allowDnsLookups: false },
};

export interface LeaderElectionOptions {
  readonly namespace: string;
  readonly timings?: LeaseTimings;
}
