import { inspect } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import {
  clusterScoped,
  CRDS,
  NAMESPACES,
  POLICIES,
  POLICY_GROUP,
  qualifiedName,
  SECRETS,
} from '../../src/api/resources.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { ScopeContents } from '../../src/runtime/cache/scope-contents.js';
import type { Hub } from '../../src/sandbox/hub.js';
import {
  CERTIFICATE_POLICIES,
  certificatePolicy,
  HOUR,
  makeCertificate,
  serveCertificatePolicies,
} from '../support/certificate-policy.js';
import { eventually } from '../support/eventually.js';
import { definition, manifest, templates } from '../support/objects.js';
import { isWrite } from '../support/proxy.js';
import { borrowHub } from '../support/shared-servers.js';
import { startSyncer } from '../support/syncer.js';

const CONSTRAINTS = clusterScoped('constraints.gatekeeper.sh/v1beta1', 'HasTeam', 'hasteam');
const CONSTRAINT_TEMPLATES = clusterScoped(
  'templates.gatekeeper.sh/v1',
  'ConstraintTemplate',
  'constrainttemplates',
);
const WEBHOOKS = clusterScoped(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
);
const WEBHOOK = 'gatekeeper-validating-webhook-configuration';
const PASSES = /^Compliant; All evaluated certificates are compliant$/;
const CLEAN = /^Compliant; The constraint has no violations$/;

// One API server is both hub and member. Gatekeeper's kinds have CRDs, and the tests write its status.
let server: Hub;
beforeAll(async () => {
  server = await borrowHub();
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  for (const resource of [CONSTRAINTS, CONSTRAINT_TEMPLATES]) {
    const { apiVersion, kind, plural } = resource;
    const [group, name] = apiVersion.split('/');
    const versions = [{ name, served: true, storage: true, schema, subresources: { status: {} } }];
    await server.client.create(CRDS, {
      metadata: { name: qualifiedName(resource) },
      spec: { group, scope: 'Cluster', names: { kind, plural }, versions },
    });
    await eventually(() => server.client.list(resource));
  }
});
afterAll(() => server.stop());

async function setUp() {
  const started = await startSyncer(server);
  const namespaceSelector = { include: [started.cluster] };
  return {
    ...started,
    history: (name = 'ns.p') => started.history(name),
    deliver: (spec, name = 'ns.p') => started.deliver(name, { remediationAction: 'inform', ...spec }),
    says: (message, name = 'ns.p') => started.says(name, message),
    checking: (spec = {}) => templates(certificatePolicy({ namespaceSelector, ...spec }, 'certs')),
  };
}

const lasting = (ms, now = Date.now()) => makeCertificate({ notBefore: now - HOUR, notAfter: now + ms });
const dataOf = ({ cert, key }) => ({ stringData: { 'tls.crt': cert, 'tls.key': key } });
const typed = ({ apiVersion, kind }, name, spec = {}) => ({ apiVersion, kind, metadata: { name }, spec });
const waitingFor = ({ apiVersion, kind }, name) => ({
  dependencies: [{ apiVersion, kind, name, compliance: 'Compliant' }],
  ...templates(definition({ 'object-templates': [] }, 'dependant')),
});

test('a CertificatePolicy follows Secrets and namespaces, writes none, and lets go of its watches', async () => {
  const { scene, cluster, member, deliver, says, checking, syncer } = await setUp();
  await scene.create(manifest(SECRETS, 'web', dataOf(lasting(HOUR))));
  await deliver({
    remediationAction: 'enforce',
    ...checking({ namespaceSelector: { matchLabels: { certs: 'yes' } } }),
  });
  await says('Compliant; No namespaces matched the namespace selector.');
  await scene.patch(NAMESPACES, cluster, { metadata: { labels: { certs: 'yes' } } });
  await says(`NonCompliant; 1 certificates expire in less than 672h0m0s: ${cluster}:web`);
  await scene.patch(SECRETS, 'web', dataOf(lasting(1000 * HOUR)));
  await says(PASSES);
  await scene.create(manifest(SECRETS, 'late', dataOf(lasting(HOUR))));
  await says(/:late$/);
  await scene.patch(SECRETS, 'late', { data: { 'tls.crt': null } });
  await says(PASSES);
  await scene.delete(POLICIES, 'ns.p');
  await eventually(() => expect([syncer().footprint, member.openWatches()]).toEqual([0, []]));
  expect(member.seen({ plural: 'secrets' }).filter(isWrite)).toEqual([]);
});

test('expiry is noticed by a timer, with no further read of Secrets', async () => {
  const { scene, member, deliver, says, checking, clock } = await setUp();
  const after = clock.after.bind(clock);
  const timers: number[] = [];
  clock.after = (delayMs, callback) => {
    timers.push(clock.now() + delayMs);
    return after(delayMs, callback);
  };
  // This comes before the look for a CRD, which evaluates the template again too.
  const crossing = clock.now() + 45_000;
  await scene.create(manifest(SECRETS, 'web', dataOf(lasting(HOUR, crossing))));
  await deliver(checking({ minimumDuration: '1h' }));
  await says(PASSES);
  await eventually(() => expect(member.openWatches({ plural: 'secrets' })).toHaveLength(1));
  await eventually(() => expect(timers.some((at) => Math.abs(at - crossing) < 5000)).toBe(true));
  const reads = member.count({ plural: 'secrets' });
  clock.skip(45_000);
  await says('1 certificates expire in less than 1h0m0s');
  expect(member.count({ plural: 'secrets' })).toBe(reads);
});

test('no private key reaches a cache, wherever in the Secret it is', async () => {
  const { scene, deliver, says, checking, member } = await setUp();
  const stored = vi.spyOn(ScopeContents.prototype, 'set');
  onTestFinished(() => stored.mockRestore());
  const { cert, key } = lasting(HOUR);
  const annotations = { [ANNOTATIONS.lastApplied]: JSON.stringify(dataOf({ cert, key })) };
  const secrets = (suffix) => [
    manifest(SECRETS, `applied-${suffix}`, dataOf({ cert, key }), { annotations }),
    manifest(SECRETS, `named-${suffix}`, dataOf({ cert, key }), {
      labels: { certificate_key_name: 'tls.key' },
    }),
    manifest(SECRETS, `joined-${suffix}`, { stringData: { 'tls.crt': key + cert } }),
  ];
  await scene.create(secrets('listed'));
  await deliver(checking());
  await says('2 certificates');
  await eventually(() => expect(member.openWatches({ plural: 'secrets' })).toHaveLength(1));
  await scene.create(secrets('watched'));
  await says('4 certificates');

  const cached = stored.mock.calls
    .map(([item]) => item)
    .filter(({ name }) => /-(listed|watched)$/.test(name));
  expect(new Set(cached.map(({ name }) => name)).size).toBe(6);
  const text = inspect(cached, { depth: null, maxStringLength: null });
  for (const spelling of [key.split('\n')[1], btoa(key).slice(40, 120)]) expect(text).not.toContain(spelling);
});

test.each([403, 500])(
  'a list of Secrets that gets %i is not Compliant, and holds a dependant back',
  async (status) => {
    const { member, deliver, says, checking } = await setUp();
    await deliver(checking());
    await deliver(waitingFor(CERTIFICATE_POLICIES, 'certs'), 'ns.app');
    await says(/^Compliant/, 'ns.app');
    await eventually(() => expect(member.openWatches({ plural: 'secrets' })).toHaveLength(1));
    const lift = member.fail({ plural: 'secrets' }, status);
    member.dropWatches({ plural: 'secrets' });
    await says(/^NonCompliant; Failed to list the Secrets: namespace cluster-\d+ \(.*staged failure/);
    await says(/^Pending/, 'ns.app');
    lift();
    await says(PASSES);
  },
);

test('a CertificatePolicy is passed through for as long as the member has its CRD', async () => {
  const { scene, deliver, says, checking, member, clock } = await setUp();
  await serveCertificatePolicies(server.client);
  await deliver(checking());
  await eventually(() => scene.patchStatus(CERTIFICATE_POLICIES, 'certs', { compliant: 'NonCompliant' }));
  await says('NonCompliant; CertificatePolicy certs is NonCompliant');
  expect(member.count({ plural: 'secrets' })).toBe(0);

  await scene.delete(CRDS, qualifiedName(CERTIFICATE_POLICIES));
  await says(PASSES);
  await eventually(() => expect(member.openWatches({ plural: 'secrets' })).toHaveLength(1));

  await serveCertificatePolicies(server.client);
  onTestFinished(() => scene.delete(CRDS, qualifiedName(CERTIFICATE_POLICIES)));
  await eventually(async () => {
    clock.skip(10_000);
    expect(await scene.get(CERTIFICATE_POLICIES, 'certs')).toBeDefined();
  });
  await eventually(() => expect(member.openWatches({ plural: 'secrets' })).toEqual([]));
});

test('an OperatorPolicy says which controller it needs', async () => {
  const { deliver, says } = await setUp();
  await deliver(templates(typed({ apiVersion: `${POLICY_GROUP}/v1beta1`, kind: 'OperatorPolicy' }, 'o')));
  await says(
    /^NonCompliant; template-error; Mapping not found.*needs Open Cluster Management's config-policy-controller/,
  );
});

test('a ConstraintTemplate meets a dependency only once it has compiled', async () => {
  const { scene, deliver, says, history } = await setUp();
  await deliver(templates(typed(CONSTRAINT_TEMPLATES, 'hasteam')));
  await deliver(waitingFor(CONSTRAINT_TEMPLATES, 'hasteam'), 'ns.app');
  const errors = [{ code: 'ingest_error', message: 'unexpected eof' }];
  const status = { created: false, byPod: [{ observedGeneration: 1, errors }] };
  await eventually(() => scene.patchStatus(CONSTRAINT_TEMPLATES, 'hasteam', status));
  await says('template-error; ConstraintTemplate hasteam did not compile: ingest_error: unexpected eof');
  await says(/^Pending/, 'ns.app');
  expect([await history(), await history('ns.app')].map((all) => all.length)).toEqual([1, 1]);
  await scene.patchStatus(CONSTRAINT_TEMPLATES, 'hasteam', {
    created: true,
    byPod: [{ observedGeneration: 1 }],
  });
  await says('Compliant; ConstraintTemplate hasteam was created successfully');
  await says(/^Compliant/, 'ns.app');
});

test('a constraint gives its violations, and needs the webhook in order to deny', async () => {
  const { scene, deliver, says, history } = await setUp();
  await deliver({ remediationAction: undefined, ...templates(typed(CONSTRAINTS, 'denying')) });
  await deliver(waitingFor(CONSTRAINTS, 'denying'), 'ns.app');
  await eventually(() => scene.patchStatus(CONSTRAINTS, 'denying', { totalViolations: 0 }));
  await says(
    /^NonCompliant; The Gatekeeper validating webhook is disabled.*; The constraint has no violations$/,
  );
  await says(/^Pending/, 'ns.app');
  expect([await history(), await history('ns.app')].map((all) => all.length)).toEqual([1, 1]);
  await scene.create(manifest(WEBHOOKS, WEBHOOK));
  await says(CLEAN);
  await says(/^Compliant/, 'ns.app');

  const found = { enforcementAction: 'deny', message: 'no team' };
  const violations = [
    { ...found, kind: 'Pod', namespace: 'shop', name: 'web' },
    { ...found, kind: 'Namespace', name: 'shop' },
  ];
  await scene.patchStatus(CONSTRAINTS, 'denying', { totalViolations: 2, violations });
  await says(/^NonCompliant; deny - no team \(on Pod shop\/web\); deny - no team \(on Namespace shop\)$/);
  await scene.delete(WEBHOOKS, WEBHOOK);
  await says(/^NonCompliant; The Gatekeeper validating webhook is disabled.*\(on Namespace shop\)$/);
});

test('an audit from before an edit is no verdict on it, also after a restart', async () => {
  const { scene, deliver, says, history, restart, member, records } = await setUp();
  const audited = (minutes, status) =>
    scene.patchStatus(CONSTRAINTS, 'edited', {
      auditTimestamp: new Date(Date.now() + minutes * 60_000).toISOString(),
      ...status,
    });
  await deliver(templates(typed(CONSTRAINTS, 'edited')));
  await eventually(() => audited(-1, { totalViolations: 0 }));
  await says(CLEAN);
  await scene.patch(POLICIES, 'ns.p', {
    spec: templates(typed(CONSTRAINTS, 'edited', { parameters: { a: 1 } })),
  });
  await eventually(() => expect(member.count({ plural: 'hasteam', verb: 'update' })).toBe(1));
  await eventually(async () => expect(JSON.stringify(await records())).toContain('outdated'));
  const watches = member.count({ plural: 'hasteam', verb: 'watch' });
  await restart();
  await eventually(() => expect(member.count({ plural: 'hasteam', verb: 'watch' })).toBeGreaterThan(watches));
  await audited(1, { totalViolations: 3 });
  await says('The constraint has 3 violations');
  expect(await history()).toHaveLength(2);
  expect(member.count({ plural: 'hasteam', verb: 'update' })).toBe(1);
});
