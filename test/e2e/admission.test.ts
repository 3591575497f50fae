import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, type ConnectionOptions } from 'node:tls';
import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from 'vitest';
import { UserError } from '../../src/api/errors.js';
import { isJsonArray, stringAt, type JsonObject } from '../../src/api/json.js';
import {
  CONFIG_MAPS,
  POLICIES,
  POLICY_GROUP,
  POLICY_SETS,
  SECRETS,
  SERVICE_ACCOUNTS,
} from '../../src/api/resources.js';
import { bearerCredentials } from '../../src/kube/connection.js';
import { readCredential } from '../../src/operator/admission/credential.js';
import {
  CONFIGURATION_NAME,
  SECRET_NAME,
  WEBHOOK_CONFIGURATIONS,
  WEBHOOKS,
} from '../../src/operator/admission/names.js';
import {
  startAdmission,
  type AdmissionSetting,
  type WebhookOptions,
} from '../../src/operator/admission/server.js';
import { systemClock, type Clock } from '../../src/runtime/clock.js';
import { DEFAULT_TLS_POLICY } from '../../src/runtime/http/tls-policy.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { parseBundle } from '../../src/runtime/pki/bundle.js';
import { createAuthority, issueCertificate } from '../../src/runtime/pki/certificates.js';
import { Teardown } from '../../src/runtime/teardown.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { eventually } from '../support/eventually.js';
import {
  definition,
  grant,
  namespace,
  policy,
  policySet,
  serviceAccount,
  templates,
} from '../support/objects.js';
import { Scene } from '../support/scene.js';
import { borrowHub } from '../support/shared-servers.js';

const HOST = '127.0.0.1';
const CONFIGURATION = { name: CONFIGURATION_NAME };

let hub: Hub;
let scene: Scene;
let teardown: Teardown;
let logs: string;
let startedAt: number;
let skippedMs: number;
let serial = 0;

/** Stands still but for what a test skips. Timers fire early, so that a skip is noticed. */
const hurried: Clock = {
  now: () => startedAt + skippedMs,
  monotonic: () => systemClock.monotonic(),
  after: (delayMs, callback) => systemClock.after(Math.min(delayMs, 100), callback),
};

beforeAll(async () => void (hub = await borrowHub()));
afterAll(() => hub.stop());
beforeEach(async () => {
  [teardown, logs, startedAt, skippedMs] = [new Teardown(), '', Date.now(), 0];
  scene = new Scene(hub.client, `s${++serial}`, 0);
  await scene.create(namespace(scene.namespace));
});
afterEach(async () => {
  await teardown.run();
  await hub.client.delete(WEBHOOK_CONFIGURATIONS, CONFIGURATION);
  expect(logs).not.toMatch(/PRIVATE KEY|LS0tLS1CRUdJTi/);
});

const certDir = (): string => join(hub.folder.path, scene.namespace);

/** Resolves to the port. */
async function start(
  { clock = systemClock, ...setting }: Partial<AdmissionSetting> & { clock?: Clock } = {},
  options: Partial<WebhookOptions> = {},
): Promise<number> {
  const log = createLogger({
    level: 'debug',
    encoder: 'json',
    destination: { write: (line: string) => void (logs += line) },
  });
  const listener = await startAdmission(
    {
      runtime: { clock, log, metrics: new Metrics() },
      client: hub.client,
      templates: { denylist: [] },
      tlsPolicy: DEFAULT_TLS_POLICY,
      signal: new AbortController().signal,
      ...setting,
    },
    {
      address: { host: HOST, port: 0 },
      certDir: certDir(),
      namespace: scene.namespace,
      extraHosts: [HOST],
      ...options,
    },
  );
  teardown.add(listener.close);
  return listener.port;
}

async function bundles(): Promise<string[]> {
  const { webhooks } = (await hub.client.get(WEBHOOK_CONFIGURATIONS, CONFIGURATION)) ?? {};
  const entries = isJsonArray(webhooks) ? webhooks.slice(0, 2) : [];
  return entries.map((entry) => atob(stringAt(entry, 'clientConfig', 'caBundle') ?? ''));
}

const expectAuthorities = (count: number): Promise<void> =>
  eventually(async () =>
    expect((await bundles()).map((pem) => parseBundle(pem).length)).toEqual([count, count]),
  );

/** Applies the configuration, and waits for the API server to use it: a third entry of a new name then fails. */
async function configure(port: number, ca = ''): Promise<void> {
  const entry = (name: string, path: string, group: string, resource: string): JsonObject => ({
    name,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    timeoutSeconds: 30,
    clientConfig: { url: `https://${HOST}:${port}${path}`, caBundle: btoa(ca) },
    rules: [
      { apiGroups: [group], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources: [resource] },
    ],
  });
  const marker = `marker-${++serial}.example.com`;
  const webhooks = [
    entry(WEBHOOKS.policy.name, WEBHOOKS.policy.path, POLICY_GROUP, POLICIES.plural),
    entry(WEBHOOKS.policySet.name, WEBHOOKS.policySet.path, POLICY_GROUP, POLICY_SETS.plural),
    {
      ...entry(marker, '/absent', '', CONFIG_MAPS.plural),
      objectSelector: { matchLabels: { marker: 'yes' } },
    },
  ];
  if (await hub.client.get(WEBHOOK_CONFIGURATIONS, CONFIGURATION))
    await hub.client.patch(WEBHOOK_CONFIGURATIONS, CONFIGURATION, { webhooks });
  else await hub.client.create(WEBHOOK_CONFIGURATIONS, { metadata: CONFIGURATION, webhooks });
  const metadata = { namespace: scene.namespace, generateName: 'marker-', labels: { marker: 'yes' } };
  await eventually(() => expect(hub.client.create(CONFIG_MAPS, { metadata })).rejects.toThrow(marker));
}

const expectDenial = (): Promise<void> =>
  expect(scene.create(policy(`p${++serial}`, { remediationAction: undefined }))).rejects.toThrow(
    'denied the request: RemediationAction field of the policy and policy template cannot both be unset',
  );

/** The fingerprint of the certificate that a new connection gets, which `ca` must vouch for. */
async function served(
  port: number,
  ca: string | undefined,
  options: ConnectionOptions = {},
): Promise<string> {
  const socket = connect({ host: HOST, port, ca, ...options });
  try {
    await once(socket, 'secureConnect');
    return socket.getPeerCertificate().fingerprint256;
  } finally {
    socket.destroy();
  }
}

async function stored(): Promise<{ fingerprint: string; ca: string }> {
  const credential = readCredential(await scene.get(SECRETS, SECRET_NAME));
  if (!credential) throw new Error('The Secret holds no certificate.');
  return { fingerprint: credential.certificate.fingerprint256, ca: credential.authority.toString() };
}

async function mount(): Promise<string> {
  const validity = { now: Date.now(), validForMs: 3_600_000 };
  const authority = await createAuthority({ commonName: 'mounted', ...validity });
  const pair = await issueCertificate(authority, {
    commonName: 'webhook',
    usages: ['server'],
    hosts: [HOST],
    ...validity,
  });
  mkdirSync(certDir(), { recursive: true });
  writeFileSync(join(certDir(), 'tls.crt'), pair.cert);
  writeFileSync(join(certDir(), 'tls.key'), pair.key);
  return authority.cert;
}

it('denies and warns through the API server, and restores a wiped caBundle', async () => {
  const port = await start();
  await configure(port);
  await eventually(expectDenial);
  await expect(scene.create(policySet('set', ['a'], { b: ['c'] }))).rejects.toThrow(
    'is not listed in spec.policies: b',
  );

  const { body } = policy('broken', templates(definition({ text: '{{hub if hub}}' })));
  const metadata = { namespace: scene.namespace, name: 'broken' };
  const manifest = JSON.stringify({
    apiVersion: POLICIES.apiVersion,
    kind: POLICIES.kind,
    metadata,
    ...body,
  });
  await expect(
    hub.kubectl(['apply', '--warnings-as-errors', '--validate=false', '-f', '-'], manifest),
  ).rejects.toThrow(/Warning: spec\.policy-templates\[0\]: .*missing value for if/);
  expect(await scene.get(POLICIES, 'broken')).toBeDefined();

  await configure(port);
  await expectAuthorities(1);
  await eventually(expectDenial);
});

it('shares one certificate between two servers, and renews it and its authority with no failed call', async () => {
  // Renewal falls due after 200 s, which is within the time that a certificate is backdated by.
  const begin = (): Promise<number> =>
    start(
      { clock: hurried, tlsPolicy: { minVersion: 'TLSv1.3', suites: [] } },
      { certificateLifetimeMs: 300_000 },
    );
  const ports = await Promise.all([begin(), begin()]);
  const expectServing = async ({ fingerprint, ca }: { fingerprint: string; ca: string }): Promise<void> =>
    expect(await Promise.all(ports.map((port) => served(port, ca)))).toEqual([fingerprint, fingerprint]);
  const old = await stored();
  await expectServing(old);
  await configure(ports[0], old.ca);

  const done = new AbortController();
  const calls = (async (): Promise<void> => {
    while (!done.signal.aborted) await expectDenial();
  })();
  const renewal = (async (): Promise<void> => {
    skippedMs = 200_000;
    await expectAuthorities(2);
    const renewed = await stored();
    expect(renewed.ca).not.toBe(old.ca);
    await expectServing(old);
    const [bundle] = await bundles();
    await configure(ports[0], bundle);
    await eventually(() => {
      skippedMs = Math.min(skippedMs + 5000, 280_000);
      return expectServing(renewed);
    });
    // The API server has no connection to the second server, so it must verify the new certificate.
    await configure(ports[1], bundle);
    await expectDenial();
    await expect(served(ports[0], bundle, { maxVersion: 'TLSv1.2' })).rejects.toThrow(/protocol version/);
  })().finally(() => done.abort());
  await Promise.all([calls, renewal]);
});

it('replaces a corrupt Secret, and switches to a certificate that is mounted later', async () => {
  const port = await start({ clock: hurried });
  const old = await stored();
  await scene.patch(SECRETS, SECRET_NAME, { data: { 'tls.key': btoa('nonsense') } });
  expect((await eventually(stored)).fingerprint).not.toBe(old.fingerprint);

  const ca = await mount();
  await eventually(() => expect(served(port, ca)).resolves.toBeTruthy());
});

it('serves a mounted certificate, follows its renewal, and writes nothing', async () => {
  const first = await mount();
  const port = await start({ clock: hurried });
  await configure(port, first);
  await expectDenial();
  const second = await mount();
  await eventually(() => served(port, second));
  expect(await bundles()).toEqual([first, first]);
  expect(await scene.get(SECRETS, SECRET_NAME)).toBeUndefined();
});

it('needs its namespace and rights on the Secret, and only warns of none on the configuration', async () => {
  await expect(start({}, { namespace: 'absent' })).rejects.toThrow('the namespace does not exist');

  const account = { namespace: scene.namespace, name: 'operator' };
  await scene.create(serviceAccount(account.name));
  const answer = await hub.client.createAt(
    SERVICE_ACCOUNTS,
    { ...account, subresource: 'token' },
    { spec: {} },
  );
  const client = hub.client.withCredentials(
    bearerCredentials(() => stringAt(answer, 'status', 'token') ?? ''),
  );
  teardown.add(() => client.close());
  await eventually(async () => {
    const refused = start({ client });
    await expect(refused).rejects.toThrow(UserError);
    await expect(refused).rejects.toThrow('may not create, get, list, watch, update it');
  });

  await scene.create(grant(account, ['secrets'], { verbs: ['create', 'get', 'list', 'watch', 'update'] }));
  const port = await eventually(() => start({ client }));
  const { fingerprint, ca } = await stored();
  expect(await served(port, ca, { servername: `propagator-webhook-service.${scene.namespace}.svc` })).toBe(
    fingerprint,
  );
  expect(logs).toContain('Cannot keep the caBundle current');
});
