import { Command } from 'commander';
import { expect, test } from 'vitest';
import { addRunFlags, type RunFlags } from '../../../src/cli/run/flags.js';
import { operatorOptionsOf } from '../../../src/cli/run/options.js';
import { DEFAULT_OPTIONS } from '../../../src/operator/options.js';

function parse(line: string, env: NodeJS.ProcessEnv = {}) {
  const command = addRunFlags(new Command().exitOverride().configureOutput({ writeErr: () => undefined }));
  const flags = command.parse(line.split(' ').filter(Boolean), { from: 'user' }).opts<RunFlags>();
  const warnings: string[] = [];
  return { flags, warnings, options: operatorOptionsOf(flags, env, (message) => warnings.push(message)) };
}

test.each([
  '',
  '--leader-elect=false --leader-elect --enable-webhooks=true --secure-metrics=false --tls-min-version= --tls-cipher-suites=',
  '-v 2 -v=2 --v=3 --logtostderr --alsologtostderr=true --vmodule=a=1 --policy-metrics-max-concurrency 1',
])('"%s" gives the defaults', (line) => {
  expect(parse(line).options).toEqual({
    ...DEFAULT_OPTIONS,
    metricsAddress: { port: 8383 },
    probeAddress: { port: 8081 },
    leaderElection: { namespace: 'open-cluster-management' },
    webhooks: {
      address: { port: 9443 },
      certDir: '/tmp/k8s-webhook-server/serving-certs',
      namespace: 'open-cluster-management',
      extraHosts: [],
    },
    history: { ...DEFAULT_OPTIONS.history, api: { address: { host: 'localhost', port: 8384 } } },
  });
});

test.each([
  ['--metrics-bind-address=0', { metricsAddress: undefined }],
  ['--health-probe-bind-address [::1]:80', { probeAddress: { host: '::1', port: 80 } }],
  ['--encryption-key-rotation 1 --encryption-key-rotation=90', { keyRotationDays: 90 }],
  ['--root-policy-max-concurrency=7', { concurrency: { rootPolicy: 7 } }],
  ['--leader-elect=false --enable-webhooks=false', { leaderElection: undefined, webhooks: undefined }],
  ['--secure-metrics', { metricsCertDir: '/var/run/metrics-cert' }],
  ['--history-retention=1d12h', { history: { retentionMs: 36 * 3_600_000 } }],
  ['--operator-namespace=ops', { leaderElection: { namespace: 'ops' }, history: { secretNamespace: 'ops' } }],
  ['--tls-min-version=VersionTLS13', { tls: { minVersion: 'TLSv1.3', suites: [] } }],
  [
    '--tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA,TLS_RSA_WITH_AES_128_GCM_SHA256',
    {
      tls: {
        minVersion: 'TLSv1.2',
        suites: ['ECDHE-ECDSA-CHACHA20-POLY1305', 'ECDHE-RSA-AES256-SHA', 'AES128-GCM-SHA256'],
      },
    },
  ],
  ['--disable-placementrule', { watchPlacementRules: false }],
  [
    '--template-function-denylist=a,b --template-function-denylist c',
    { templates: { denylist: ['a', 'b', 'c'] } },
  ],
])('%s', (line, expected) => expect(parse(line).options).toMatchObject(expected));

test.each([
  ['0', 'info'],
  ['2', 'debug'],
  ['WARN', 'warn'],
])('--log-level=%s is %s', (given, level) => {
  expect(parse(`--log-level=${given}`).flags.logLevel).toBe(level);
});

test.each([
  '--unknown',
  '--encryption-key-rotation=0',
  '--key-rotation-max-concurrency=-1',
  '--metrics-bind-address=8383',
  '--metrics-bind-address=:65536',
  '--disable-placementrule=maybe',
  '--log-level=loud',
  '--log-encoder=xml',
  '--tls-min-version=1.3',
  '--tls-cipher-suites=TLS_RSA_WITH_RC4_128_SHA',
  '--history-retention=30',
  '--tls-cipher-suites=x',
])('%s is refused by name', (line) => expect(() => parse(line)).toThrow(line.split('=')[0]));

test.each([
  [{ DISABLE_REPORT_METRICS: 'TRUE' }, { reportCompliance: false }, 0],
  [{ DISABLE_REPORT_METRICS: '1', WATCH_NAMESPACE: '' }, { reportCompliance: true }, 0],
  [{ WATCH_NAMESPACE: 'ns' }, DEFAULT_OPTIONS, 1],
  [{ CONTROLLER_CONFIG_QPS: '0.5' }, { rateLimit: { perSecond: 0.5, burst: 400 } }, 0],
  [{ CONTROLLER_CONFIG_BURST: '9' }, { rateLimit: { perSecond: 200, burst: 9 } }, 0],
  [{ CONTROLLER_CONFIG_QPS: 'fast', CONTROLLER_CONFIG_BURST: '0' }, { rateLimit: undefined }, 2],
])('the environment %j', (env, expected, warnings) => {
  expect(parse('', env).options).toMatchObject(expected);
  expect(parse('', env).warnings).toHaveLength(warnings);
});
