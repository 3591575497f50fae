import { Option } from 'commander';
import { UserError } from '../api/errors.js';
import type { ListenerOptions } from '../operator/options.js';
import type { BindAddress } from '../runtime/http/server.js';
import {
  DEFAULT_TLS_POLICY,
  openSslSuite,
  TLS_VERSIONS,
  type TlsPolicy,
} from '../runtime/http/tls-policy.js';
import { addressFlag, booleanFlag, listFlag } from './flag-values.js';

/** The flags for probes, metrics and TLS, which `run` and `agent` share. */
export interface ListenerFlags {
  readonly metricsBindAddress: BindAddress | false;
  readonly healthProbeBindAddress: BindAddress | false;
  readonly secureMetrics: boolean;
  readonly metricsCertDir: string;
  readonly tlsMinVersion?: string;
  readonly tlsCipherSuites: readonly string[];
}

export function listenerFlags(byDefault: { readonly metrics: string; readonly probes: string }): Option[] {
  return [
    addressFlag('metrics-bind-address', 'where to serve /metrics; 0 is off', byDefault.metrics),
    addressFlag(
      'health-probe-bind-address',
      'where to serve /healthz and /readyz; 0 is off',
      byDefault.probes,
    ),
    booleanFlag('secure-metrics', 'serve metrics over TLS, and only to tokens that may get /metrics', false),
    new Option('--metrics-cert-dir <folder>', 'tls.crt and tls.key for secure metrics').default(
      '/var/run/metrics-cert',
    ),
    new Option('--tls-min-version <version>', 'VersionTLS10 to VersionTLS13, for every server that uses TLS'),
    listFlag('tls-cipher-suites', 'IANA names, for the same'),
  ];
}

export function listenerOptionsOf(flags: ListenerFlags): ListenerOptions {
  return {
    metricsAddress: flags.metricsBindAddress || undefined,
    probeAddress: flags.healthProbeBindAddress || undefined,
    metricsCertDir: flags.secureMetrics ? flags.metricsCertDir : undefined,
    tls: tlsPolicyOf(flags),
  };
}

function tlsPolicyOf({ tlsMinVersion = '', tlsCipherSuites }: ListenerFlags): TlsPolicy | undefined {
  if (tlsMinVersion === '' && tlsCipherSuites.length === 0) return undefined;
  const minVersion = tlsMinVersion === '' ? DEFAULT_TLS_POLICY.minVersion : TLS_VERSIONS.get(tlsMinVersion);
  if (!minVersion)
    throw new UserError(`--tls-min-version must be one of ${[...TLS_VERSIONS.keys()].join(', ')}.`);
  const suites = tlsCipherSuites.map((name) => {
    const suite = openSslSuite(name);
    if (!suite)
      throw new UserError(
        `--tls-cipher-suites: ${JSON.stringify(name)} is not a supported suite. Use IANA names, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256.`,
      );
    return suite;
  });
  return { minVersion, suites };
}
