import { Agent } from 'undici';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { ANSIBLE_JOBS, POLICY_AUTOMATIONS } from '../../src/api/automation.js';
import { stringAt, type JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import {
  clusterScoped,
  namespaced,
  POLICIES,
  POLICY_GROUP,
  POLICY_OVERRIDES,
  POLICY_SETS,
  SECRETS,
} from '../../src/api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { createSandboxAuthority } from '../../src/sandbox/authority.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { launchUntilReady } from '../../src/sandbox/launch-until-ready.js';
import { launch, toFlags } from '../../src/sandbox/launch.js';
import { answersOk, freePort, LOOPBACK, requestText } from '../../src/sandbox/loopback.js';
import { ANSIBLE_JOB_CRD, automation } from '../support/ansible.js';
import { eventually } from '../support/eventually.js';
import { apply, IN_NAMESPACE, listAt, OPERATOR, startStrictHub } from '../support/install.js';
import {
  binding,
  configMap,
  grant,
  manifest,
  namespace,
  policy,
  policySet,
  secret,
  selecting,
  serviceAccount,
  setSubject,
} from '../support/objects.js';
import { usePostgres } from '../support/postgres.js';
import { rendersAs, valued, valueOf } from '../support/rendered.js';
import { holding, labelByName, MANUAL, rollout, RolloutDriver, wave } from '../support/rollout.js';
import { Scene } from '../support/scene.js';

const RBAC = 'rbac.authorization.k8s.io/v1';
const CORE_EVENTS = namespaced('v1', 'Event', 'events');
const DEPLOYMENTS = namespaced('apps/v1', 'Deployment', 'deployments');
const LEASES = namespaced('coordination.k8s.io/v1', 'Lease', 'leases');
const WEBHOOKS = clusterScoped(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
);
const SELF_SIGNED = 'propagator-webhook-self-signed-cert';
const DATABASE_SECRET = 'governance-policy-database';
const WRITE = ['create', 'update', 'patch', 'delete'];

const rule = (apiGroups: string[], resources: string[], verbs: string[]): JsonObject => ({
  apiGroups,
  resources,
  verbs,
});
const each = (suffix: string): string[] =>
  ['policies', 'policysets', 'policyautomations'].map((plural) => plural + suffix);

/** What an installation of the Go propagator grants. */
const STOCK_ROLES: JsonObject[] = [
  {
    apiVersion: RBAC,
    kind: 'ClusterRole',
    metadata: { name: OPERATOR },
    rules: [
      rule(['*'], ['*'], ['get', 'list', 'watch']),
      rule([POLICY_GROUP], [...each(''), 'placementbindings'], WRITE),
      rule([POLICY_GROUP], each('/status'), ['get', 'update', 'patch']),
      rule([POLICY_GROUP], each('/finalizers'), ['update']),
      rule([''], ['secrets', 'serviceaccounts/token'], ['create']),
      { ...rule([''], ['secrets'], ['update']), resourceNames: [KEY_SECRET_NAME] },
      rule(['', 'events.k8s.io'], ['events'], WRITE),
      rule(['tower.ansible.com'], ['ansiblejobs'], [...WRITE, 'deletecollection']),
      rule(['authentication.k8s.io'], ['tokenreviews'], ['create']),
      rule(['authorization.k8s.io'], ['subjectaccessreviews'], ['create']),
    ],
  },
  {
    apiVersion: RBAC,
    kind: 'Role',
    metadata: { name: `${OPERATOR}-leader-election-role`, namespace: USUAL_NAMESPACE },
    rules: [rule(['coordination.k8s.io'], ['leases'], WRITE)],
  },
];

const database = usePostgres();
let hub: Hub;
let home: Scene;
let token: string;
let mounted: { folder: string; ca: string };

beforeAll(async () => {
  hub = await startStrictHub();
  home = new Scene(hub.client, USUAL_NAMESPACE, 0);
  await home.create(ANSIBLE_JOB_CRD);
  await hub.kubectl(['wait', '--for=condition=Established', `crd/${ANSIBLE_JOBS.plural}.tower.ansible.com`]);
  await hub.kubectl(['apply', '-k', projectPath('config/default')]);
  token = await tokenOf(OPERATOR);
  await home.create(serviceAccount('scraper'));
  await hub.kubectl([
    'create',
    'clusterrolebinding',
    'scraper',
    `--clusterrole=${OPERATOR}-metrics-reader`,
    `--serviceaccount=${USUAL_NAMESPACE}:scraper`,
  ]);

  const { ca, issue } = await createSandboxAuthority();
  const { cert, key } = await issue({ commonName: OPERATOR, usages: ['server'], hosts: [LOOPBACK] });
  hub.folder.write('tls.crt', cert);
  hub.folder.write('tls.key', key);
  mounted = { folder: hub.folder.path, ca };
});
afterAll(() => hub.stop());

const tokenOf = async (account: string): Promise<string> =>
  (await hub.kubectl(['create', 'token', IN_NAMESPACE, account])).trim();

const secureMetrics = (): string[] => ['--secure-metrics', `--metrics-cert-dir=${mounted.folder}`];

/** Starts the operator as its Deployment would, but on loopback. */
async function deploy(...more: string[]) {
  const [container] = listAt(await home.get(DEPLOYMENTS, OPERATOR), 'spec', 'template', 'spec', 'containers');
  const args = listAt(container, 'args').filter((arg) => typeof arg === 'string');
  const address = async (): Promise<string> => `${LOOPBACK}:${await freePort()}`;
  const operator = await launchUntilReady('The operator', async () => {
    const [probes, metrics] = [await address(), await address()];
    const loopback = toFlags({
      'health-probe-bind-address': probes,
      'metrics-bind-address': metrics,
      'webhook-bind-address': await address(),
      // The default folders may exist on this machine, as they do after a Go operator has run.
      'webhook-cert-dir': `${hub.folder.path}/no-certificates`,
      'metrics-cert-dir': `${hub.folder.path}/no-certificates`,
      'compliance-history-api-host': LOOPBACK,
      'compliance-history-api-port': await freePort(),
    });
    const command = [projectPath('bin/policy-propagator.js'), ...args, ...loopback, ...more];
    const child = launch(process.execPath, command, {
      KUBECONFIG: hub.writeKubeconfig('operator', { token }),
    });
    return { child, metrics, isReady: () => answersOk(`http://${probes}/readyz`) };
  });
  onTestFinished(async () => void (await operator.child.stop()));
  return operator;
}

type Deployed = Awaited<ReturnType<typeof deploy>>;

async function scrapeSecurely({ metrics }: Deployed): Promise<string> {
  const agent = new Agent({ connect: { ca: mounted.ca } });
  onTestFinished(() => agent.destroy());
  const headers = { authorization: `Bearer ${await tokenOf('scraper')}` };
  const answer = await agent.request({
    origin: `https://${metrics}`,
    path: '/metrics',
    method: 'GET',
    headers,
  });
  expect(answer.statusCode).toBe(200);
  return answer.body.text();
}

async function stopsUnrefused({ child }: Deployed, metrics: string): Promise<void> {
  expect(metrics).toContain('rest_client_requests_total{code="200"');
  expect(metrics).not.toContain('rest_client_requests_total{code="403"');
  expect(await child.stop()).toMatchObject({ code: 0 });
  expect(child.logs()).not.toMatch(/forbidden|lacks permission/i);
}

async function caBundle(): Promise<string | undefined> {
  const configuration = await hub.client.get(WEBHOOKS, {
    name: 'propagator-webhook-validating-configuration',
  });
  return stringAt(listAt(configuration, 'webhooks')[0], 'clientConfig', 'caBundle');
}

async function propagates(scene: Scene): Promise<void> {
  await scene.create(
    selecting('set', scene.clusters),
    policySet('set', ['plain']),
    binding('set', 'set', [setSubject('set')]),
    policy('plain'),
  );
  await scene.report('plain', scene.a, 'NonCompliant');
  await eventually(async () =>
    expect(await scene.statusOf(POLICY_SETS, 'set')).toMatchObject({ compliant: 'NonCompliant' }),
  );
  // Twice, so that the second Event is a patch of the first.
  for (const remediationAction of ['enforce', 'inform']) {
    await scene.patch(POLICIES, 'plain', { spec: { remediationAction } });
    await scene.actsAs('plain', { [scene.a]: remediationAction });
  }
  await eventually(async () =>
    expect(await scene.events('plain')).toContainEqual(
      expect.objectContaining({ series: expect.any(Object) }),
    ),
  );
}

async function rendersTemplates(scene: Scene): Promise<void> {
  const lookup = valued(`fromConfigMap "${scene.namespace}" "input" "key"`);
  await scene.create(
    configMap('input', { key: 'value' }),
    serviceAccount('reader'),
    grant({ namespace: scene.namespace, name: 'reader' }, ['configmaps']),
  );
  await scene.place(policy('own', lookup));
  await scene.place(policy('account', { ...lookup, hubTemplateOptions: { serviceAccountName: 'reader' } }));
  await rendersAs(scene, 'own', 'value');
  await rendersAs(scene, 'account', 'value');
  await scene.delete(POLICIES, 'own');
  await scene.placedOn('own', []);
}

async function rotatesKeys(scene: Scene): Promise<void> {
  await scene.create(secret('input', { key: 'value' }));
  await scene.place(policy('secret', valued('fromSecret "" "input" "key"')));
  const before = valueOf(await scene.replica('secret', scene.a));
  expect(before).toMatch(/^\$ocm_encrypted:/);
  await scene.patch(
    SECRETS,
    KEY_SECRET_NAME,
    { metadata: { annotations: { [ANNOTATIONS.lastRotated]: null } } },
    scene.a,
  );
  await eventually(async () => {
    expect(valueOf(await scene.replica('secret', scene.a))).not.toBe(before);
    expect(await scene.get(POLICIES, 'secret')).toHaveProperty([
      'metadata',
      'annotations',
      ANNOTATIONS.triggerUpdate,
    ]);
  });
}

async function automates(scene: Scene): Promise<void> {
  await scene.place(policy('watched'));
  await scene.create(automation('once', 'watched', 'once'), automation('every', 'watched', 'everyEvent'));
  await scene.report('watched', scene.a, 'NonCompliant');
  await eventually(async () => {
    expect(await hub.client.list(ANSIBLE_JOBS, { namespace: scene.namespace })).toHaveLength(2);
    expect(await scene.get(POLICY_AUTOMATIONS, 'once')).toMatchObject({
      metadata: { ownerReferences: [{ name: 'watched' }] },
      spec: { mode: 'disabled' },
    });
    expect(await scene.statusOf(POLICY_AUTOMATIONS, 'every')).toHaveProperty(['clustersWithEvent', scene.a]);
  });
}

async function recordsHistory(scene: Scene): Promise<void> {
  const url = new URL(await database.fresh());
  url.searchParams.set('sslmode', 'disable');
  await hub.kubectl(['delete', 'events', '--all', IN_NAMESPACE]);
  await home.create(secret(DATABASE_SECRET, { connectionURL: url.href }));
  await eventually(async () => {
    expect(await hub.client.list(CORE_EVENTS, { namespace: USUAL_NAMESPACE })).toContainEqual(
      expect.objectContaining({ reason: 'OCMComplianceEventsDB' }),
    );
    expect(await database.query('SELECT name FROM clusters')).toContainEqual({ name: scene.a });
  });
  await home.delete(SECRETS, DATABASE_SECRET);
}

/** The stock roles may not write these kinds' status. */
async function stagesAnOverride(scene: Scene): Promise<void> {
  const staged = new RolloutDriver(scene, 'staged');
  await labelByName(scene);
  await scene.place(policy('staged', holding('first')));
  await staged.report(scene.a);
  await scene.create(rollout('staged', { waves: [wave('only', [scene.a], MANUAL)] }));
  await staged.shows({ phase: 'Complete' });
  const patch = [{ op: 'replace', path: '/spec/value', value: 'patched' }];
  const patches = [{ template: 'settings', patch }];
  const spec = { policyName: 'staged', reason: 'a trial', clusterSelector: {}, patches };
  await scene.create(manifest(POLICY_OVERRIDES, 'patch', { spec }));
  await staged.approve('only');
  await staged.succeeds('patched', scene.a);
  await staged.shows({ phase: 'Complete' });
  await eventually(async () =>
    expect(await scene.statusOf(POLICY_OVERRIDES, 'patch')).toMatchObject({ matched: 1 }),
  );
}

async function doesEveryJob(name: string, ...more: ((scene: Scene) => Promise<void>)[]): Promise<void> {
  const scene = new Scene(hub.client, name, 1);
  await scene.create(namespace(name));
  await scene.addCluster(scene.a);
  await Promise.all([propagates, rendersTemplates, rotatesKeys, automates, ...more].map((job) => job(scene)));
  await recordsHistory(scene);
  const lease = await home.get(LEASES, 'policy-propagator.open-cluster-management.io');
  expect(stringAt(lease, 'spec', 'holderIdentity')).toMatch(/./);
}

it('does every job with the arguments and the account of config/default', async () => {
  const operator = await deploy();
  await doesEveryJob('shipped', stagesAnOverride);
  await eventually(async () => expect(await caBundle()).toMatch(/./));
  await stopsUnrefused(operator, await requestText(`http://${operator.metrics}/metrics`));
});

it('replaces its webhook certificate and serves secure metrics with that account', async () => {
  await hub.kubectl(['delete', 'secret', SELF_SIGNED, IN_NAMESPACE, '--ignore-not-found']);
  await home.create(secret(SELF_SIGNED, { 'tls.crt': 'damaged', 'tls.key': 'damaged' }));
  const before = await caBundle();
  const operator = await deploy(...secureMetrics());
  await eventually(async () => expect(await caBundle()).not.toBe(before));
  await stopsUnrefused(operator, await scrapeSecurely(operator));
});

it("does every job with the Go propagator's roles and mounted certificates", async () => {
  await apply(hub, STOCK_ROLES);
  const as = [IN_NAMESPACE, `--as=system:serviceaccount:${USUAL_NAMESPACE}:${OPERATOR}`];
  // Only the stock roles allow these, and kubectl fails until they are in force.
  for (const resource of ['leases', 'policysets'])
    await eventually(() => hub.kubectl(['auth', 'can-i', 'delete', resource, ...as]));
  const operator = await deploy(`--webhook-cert-dir=${mounted.folder}`, ...secureMetrics());
  await doesEveryJob('stock');
  await stopsUnrefused(operator, await scrapeSecurely(operator));
});
