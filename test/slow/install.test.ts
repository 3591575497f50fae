import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { decodeObject } from '../../src/api/json-codec.js';
import { objectAt, stringAt, valueAt, type JsonObject } from '../../src/api/json.js';
import { namespaced, POLICIES, SECRETS } from '../../src/api/resources.js';
import { KEY_SECRET_NAME, LABELS, MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { serviceHosts } from '../../src/operator/admission/names.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { projectPath } from '../../src/api/project-path.js';
import { openCrd } from '../support/ansible.js';
import { apply, build, IN_NAMESPACE, listAt, OPERATOR, startStrictHub } from '../support/install.js';
import { manifest, namespace, policy, secret, type Manifest } from '../support/objects.js';
import { Scene } from '../support/scene.js';

const DEFAULT = projectPath('config/default');
const OVERLAYS = readdirSync(projectPath('config/overlays')).map((name) => `overlays/${name}`);
const COMPONENTS = readdirSync(projectPath('config/components')).map((name) => `components/${name}`);
const CLAIMS = namespaced('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims');
const DATABASE = 'governance-policy-database';
const inUsual = { namespace: USUAL_NAMESPACE };

const DATA = [
  policy('root', {}, inUsual),
  policy(
    `${USUAL_NAMESPACE}.root`,
    {},
    { namespace: 'cluster', labels: { [LABELS.rootPolicy]: `${USUAL_NAMESPACE}.root` } },
  ),
  secret(KEY_SECRET_NAME, { key: 'key' }, { namespace: 'cluster' }),
  secret(DATABASE, { password: 'password' }, inUsual),
  manifest(
    CLAIMS,
    `data-${DATABASE}-0`,
    { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } } },
    inUsual,
  ),
];

let hub: Hub;

const standIn = (group: string, kind: string): Manifest =>
  openCrd(namespaced(`${group}/v1`, kind, `${kind.toLowerCase()}s`));

beforeAll(async () => {
  hub = await startStrictHub();
  await new Scene(hub.client, 'cluster', 0).create(namespace('cluster'), DATA, [
    standIn('monitoring.coreos.com', 'ServiceMonitor'),
    standIn('monitoring.coreos.com', 'PrometheusRule'),
    standIn('cert-manager.io', 'Issuer'),
    standIn('cert-manager.io', 'Certificate'),
  ]);
  await hub.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  for (const folder of ['config', 'crds'])
    cpSync(projectPath(folder), join(hub.folder.path, folder), { recursive: true });
});
afterAll(() => hub.stop());

/** A user's own overlay, beside a copy of `config`. */
function ownOverlay(fields: JsonObject): string {
  hub.folder.write('kustomization.yaml', JSON.stringify({ resources: ['config/default'], ...fields }));
  return hub.folder.path;
}

const folderOf = (name: string): string =>
  COMPONENTS.includes(name) ? ownOverlay({ components: [`config/${name}`] }) : projectPath(`config/${name}`);

const ofKind = (objects: readonly JsonObject[], ...kinds: string[]): JsonObject[] =>
  objects.filter((object) => kinds.includes(stringAt(object, 'kind') ?? ''));

/** The Pod that the workload's controller would create. */
function podOf(workload: JsonObject | undefined, overrides: JsonObject = {}): JsonObject {
  const spec = objectAt(workload, 'spec', 'template', 'spec');
  const claimed = listAt(workload, 'spec', 'volumeClaimTemplates').map((claim) => ({
    name: stringAt(claim, 'metadata', 'name'),
    persistentVolumeClaim: { claimName: 'claim' },
  }));
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...inUsual, name: stringAt(workload, 'metadata', 'name') },
    spec: { ...spec, volumes: [...listAt(spec, 'volumes'), ...claimed], ...overrides },
  };
}

const storedData = (): Promise<(JsonObject | undefined)[]> =>
  Promise.all(
    DATA.map(({ resource, metadata }) =>
      hub.client.get(resource, { namespace: metadata.namespace, name: metadata.name }),
    ),
  );

const stored = async (...args: string[]): Promise<JsonObject> =>
  decodeObject(await hub.kubectl(['get', IN_NAMESPACE, '--output=json', ...args]));

it.each(['default', ...OVERLAYS, ...COMPONENTS])(
  '%s installs under Pod Security, and deleting it loses no data',
  async (name) => {
    const folder = folderOf(name);
    const objects = await build(hub, folder);
    const before = await storedData();
    expect(before).not.toContain(undefined);
    await apply(hub, objects, '--warnings-as-errors');

    const pods = ofKind(objects, 'Deployment', 'StatefulSet').map((workload) => podOf(workload));
    expect(await apply(hub, pods, '--dry-run=server')).toContain(`pod/${OPERATOR} created`);
    for (const container of pods.flatMap((pod) => listAt(pod, 'spec', 'containers'))) {
      expect(container).toMatchObject({
        securityContext: { readOnlyRootFilesystem: true },
        resources: { requests: { memory: expect.any(String) }, limits: { memory: expect.any(String) } },
        startupProbe: expect.any(Object),
        livenessProbe: expect.any(Object),
        readinessProbe: expect.any(Object),
      });
      // CRI-O refuses a short name. The operator's own is a placeholder that an overlay replaces.
      expect(stringAt(container, 'image')).toMatch(/^(policy-propagator:|\w+(\.\w+)+\/)/);
    }

    // This hub has no controllers, so what they would delete in turn is checked in the manifests.
    const fatal = ['Namespace', 'CustomResourceDefinition', CLAIMS.kind, SECRETS.kind, POLICIES.kind];
    expect(ofKind(objects, ...fatal)).toEqual([]);
    for (const set of ofKind(objects, 'StatefulSet'))
      expect(stringAt(set, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted')).toBe('Retain');
    expect(await hub.kubectl(['delete', '--wait=false', '-k', folder])).toContain(`"${OPERATOR}" deleted`);
    expect(await storedData()).toEqual(before);
  },
);

it('lets an overlay choose the image and the namespace', async () => {
  const images = [{ name: 'policy-propagator', newName: 'mine/propagator', newTag: 'v1' }];
  const objects = await build(hub, ownOverlay({ namespace: 'elsewhere', images }));
  expect(podOf(ofKind(objects, 'Deployment')[0])).toMatchObject({
    spec: { containers: [{ image: 'mine/propagator:v1' }] },
  });
  expect(JSON.stringify(objects)).not.toContain(`"namespace":"${USUAL_NAMESPACE}"`);
});

describe("an overlay's namespace", () => {
  /** The API groups end in the usual namespace's name and `.io`, and the webhooks' paths in `-io`. */
  const USUAL = new RegExp(`${USUAL_NAMESPACE}(?![.-]io)`, 'g');
  const withoutCrds = async (overlay: JsonObject): Promise<string[]> =>
    (await build(hub, ownOverlay(overlay)))
      .filter((object) => stringAt(object, 'kind') !== 'CustomResourceDefinition')
      .map((object) => JSON.stringify(object))
      .sort();
  const all = COMPONENTS.map((name) => `config/${name}`);

  it.each<[string, JsonObject]>([
    ...['default', 'standalone', ...OVERLAYS].map((name): [string, JsonObject] => [
      name,
      { resources: [`config/${name}`] },
    ]),
    ...all.map((name): [string, JsonObject] => [name, { components: [name] }]),
    ['standalone with every component', { resources: ['config/standalone'], components: all }],
  ])('moves all of %s', async (_, overlay) => {
    const usual = await withoutCrds(overlay);
    const moved = await withoutCrds({ ...overlay, namespace: 'elsewhere' });
    expect(moved).toEqual(usual.map((text) => text.replace(USUAL, 'elsewhere')).sort());
    const subjects = moved.flatMap((text) => listAt(decodeObject(text), 'subjects'));
    expect(new Set(subjects.map((subject) => stringAt(subject, 'namespace')))).toEqual(
      new Set(['elsewhere']),
    );
  });

  it("reaches cert-manager's certificate and its annotation", async () => {
    const overlay = { resources: ['config/overlays/production'], namespace: 'elsewhere' };
    const objects = await build(hub, ownOverlay(overlay));
    expect(listAt(ofKind(objects, 'Certificate')[0], 'spec', 'dnsNames')).toEqual(
      serviceHosts('elsewhere').slice(0, 2),
    );
    expect(ofKind(objects, 'ValidatingWebhookConfiguration')).toMatchObject([
      {
        metadata: {
          annotations: { 'cert-manager.io/inject-ca-from': 'elsewhere/propagator-webhook-serving-cert' },
        },
      },
    ]);
  });
});

it('keeps the agent beside its Secret, and its probes on the port that it opens', async () => {
  const objects = await build(hub, projectPath('config/agent'));
  expect(ofKind(objects, 'ClusterRoleBinding')).toMatchObject([
    { subjects: [{ namespace: MEMBER_NAMESPACE }] },
  ]);
  const pod = podOf(ofKind(objects, 'Deployment')[0], { serviceAccountName: 'default' });
  expect(await apply(hub, [pod], '--dry-run=server')).toContain('pod/policy-propagator-agent created');
  expect(listAt(pod, 'spec', 'containers')).toMatchObject([
    {
      args: expect.arrayContaining(['--health-probe-bind-address=:8081', '--leader-elect']),
      ports: expect.arrayContaining([{ name: 'probes', containerPort: 8081 }]),
      livenessProbe: { httpGet: { path: '/healthz', port: 'probes' } },
      readinessProbe: { httpGet: { path: '/readyz', port: 'probes' } },
    },
  ]);
});

describe('config/default', () => {
  beforeAll(() => hub.kubectl(['apply', '-k', DEFAULT]));

  it('is refused without its security context, so the standard is really enforced', async () => {
    const pod = podOf(await stored('deployment', OPERATOR), { securityContext: {} });
    await expect(apply(hub, [pod], '--dry-run=server')).rejects.toThrow('violates PodSecurity "restricted');
  });

  it("applies over the Go propagator's Deployment", async () => {
    const labels = { name: OPERATOR, 'webhook-origin': OPERATOR };
    const container = {
      name: OPERATOR,
      image: OPERATOR,
      ports: [
        { name: 'http', containerPort: 8383 },
        { name: 'webhook-http', containerPort: 9443 },
      ],
      volumeMounts: [{ name: 'cert', mountPath: '/tmp/k8s-webhook-server/serving-certs' }],
    };
    const volumes = [{ name: 'cert', secret: { secretName: 'propagator-webhook-server-cert' } }];
    await hub.kubectl(['delete', IN_NAMESPACE, 'deployment', OPERATOR]);
    await apply(hub, [
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { ...inUsual, name: OPERATOR },
        spec: {
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [container], volumes } },
        },
      },
    ]);
    await hub.kubectl(['apply', '-k', DEFAULT]);
    const pod = objectAt(await stored('deployment', OPERATOR), 'spec', 'template', 'spec');
    expect(pod).toMatchObject({ containers: [{ image: expect.stringMatching(/^policy-propagator:/) }] });
    expect(valueAt(pod, 'volumes')).toBeUndefined();
  });

  it('keeps the caBundle when it is applied again', async () => {
    const target = ['validatingwebhookconfiguration', 'propagator-webhook-validating-configuration'];
    const value = Buffer.from(hub.ca).toString('base64');
    const patch = [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value }];
    await hub.kubectl(['patch', ...target, '--type=json', `--patch=${JSON.stringify(patch)}`]);
    await hub.kubectl(['apply', '-k', DEFAULT]);
    expect(stringAt(listAt(await stored(...target), 'webhooks')[0], 'clientConfig', 'caBundle')).toBe(value);
  });

  it.each([
    ['viewer', 'list', 'create'],
    ['editor', 'create', 'deletecollection'],
  ])('lets the %s %s policies, but not %s them or read Secrets', async (role, allowed, refused) => {
    const as = [IN_NAMESPACE, `--as=${role}`];
    const can = (verb: string, resource: string): Promise<string> =>
      hub.kubectl(['auth', 'can-i', verb, resource, ...as]).then(
        (answer) => answer.trim(),
        () => 'no',
      );
    const binding = ['rolebinding', role, `--clusterrole=${OPERATOR}-${role}`, `--user=${role}`];
    await hub.kubectl(['create', IN_NAMESPACE, ...binding]);
    await expect.poll(() => can(allowed, 'policies'), { timeout: 30_000 }).toBe('yes');
    expect([await can(refused, 'policies'), await can('get', 'secrets')]).toEqual(['no', 'no']);
  });
});
