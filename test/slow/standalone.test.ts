import { existsSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFailed } from 'vitest';
import { CLUSTER_SETS, SET_BINDINGS, SET_LABEL } from '../../src/api/cluster-resources.js';
import { conditionsOf } from '../../src/api/conditions.js';
import { stringAt, valueAt, type JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import {
  CONFIG_MAPS,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICIES,
  POLICY_PLANS,
  POLICY_ROLLOUTS,
  SECRETS,
  SERVICE_ACCOUNTS,
  SYNC_TARGETS,
  type Resource,
} from '../../src/api/resources.js';
import { AGENT_ACCOUNT, AGENT_SECRET } from '../../src/api/sync-target-names.js';
import {
  ANNOTATIONS,
  KEY_SECRET_NAME,
  LABELS,
  MEMBER_NAMESPACE,
  USUAL_NAMESPACE,
} from '../../src/api/well-known.js';
import { isAllowed, type Permission } from '../../src/kube/access.js';
import { bearerCredentials } from '../../src/kube/connection.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { launch, type Launched } from '../../src/sandbox/launch.js';
import { startMember } from '../../src/sandbox/member.js';
import { startOperatorProcess } from '../../src/sandbox/operator-process.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import { uncordonCluster } from '../../src/standalone/membership/targets.js';
import { TAINTS } from '../../src/standalone/sync-target/managed-cluster.js';
import { parseStoredKubeconfig } from '../../src/standalone/sync-target/stored-kubeconfig.js';
import { requestToken } from '../../src/token/stored-token.js';
import {
  CERTIFICATE_POLICIES,
  certificatePolicy,
  serveCertificatePolicies,
} from '../support/certificate-policy.js';
import { eventually } from '../support/eventually.js';
import { binding, definition, manifest, policy, templates, type Manifest } from '../support/objects.js';
import { rollout } from '../support/rollout.js';

const POLICY_NAMESPACE = 'policies';
const servers: Hub[] = [];
const processes: Launched[] = [];
let hub: Hub, east: Hub, west: Hub, operator: Launched;
let operatorKubeconfig: string;

function start(...args: string[]): Launched {
  const child = launch(process.execPath, [projectPath('bin/policy-propagator.js'), ...args]);
  processes.push(child);
  return child;
}

async function cluster(...args: string[]): Promise<string> {
  const child = start('cluster', ...args, '--kubeconfig', hub.kubeconfigPath);
  if ((await child.exit).code !== 0) throw new Error(child.logs());
  return child.logs();
}

async function startOperator(): Promise<void> {
  operator = await startOperatorProcess({ kubeconfigPath: operatorKubeconfig, args: ['--standalone'] });
  processes.push(operator);
}

const join = (name: string, member: Hub) =>
  joinCluster({ name, hub: hub.client, member: member.client, heartbeatSeconds: 1 });
const tokenOf = (server: Hub, namespace: string, name: string) =>
  requestToken(server.client, { account: { namespace, name } });
const create = ({ resource, metadata, body }: Manifest) =>
  hub.client.create(resource, { ...body, metadata: { ...metadata, namespace: POLICY_NAMESPACE } });
const createTarget = (name: string, spec: JsonObject) =>
  hub.client.create(SYNC_TARGETS, { metadata: { name }, spec });
const settings = (member: Hub, name: string) =>
  member.client.get(CONFIG_MAPS, { namespace: 'default', name });
const replica = (namespace: string, name: string) =>
  hub.client.get(POLICIES, { namespace, name: `${POLICY_NAMESPACE}.${name}` });

/** The part of a policy's spec that asks for a ConfigMap, and prunes it when withdrawn. */
function wanting(name: string, namespace = 'default'): JsonObject {
  const objectDefinition = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name } };
  const spec = {
    pruneObjectBehavior: 'DeleteAll',
    'object-templates': [{ complianceType: 'musthave', objectDefinition }],
  };
  return templates(definition(spec, name));
}

/** Enforces a ConfigMap on every cluster, through a Placement of its own. */
async function place(name: string): Promise<void> {
  await create(policy(name, { remediationAction: 'enforce', ...wanting(name) }));
  await create(manifest(PLACEMENTS, name, { spec: {} }));
  await create(binding(name, name, [name]));
}

const reaches = (name: string, reason: string) =>
  eventually(async () => {
    const conditions = conditionsOf(await hub.client.get(SYNC_TARGETS, { name }));
    expect(conditions.find(({ type }) => type === 'Ready')).toMatchObject({ reason });
  });
const reports = (namespace: string, name: string, compliance: string) =>
  eventually(async () =>
    expect(stringAt(await replica(namespace, name), 'status', 'compliant')).toBe(compliance),
  );
const isTainted = (name: string, key: string) =>
  eventually(async () =>
    expect(valueAt(await hub.client.get(MANAGED_CLUSTERS, { name }), 'spec', 'taints')).toEqual([
      { key, effect: 'NoSelectIfNew', timeAdded: expect.any(String) },
    ]),
  );

async function storedKubeconfig(server: Hub, namespace: string, name: string): Promise<string> {
  return atob(stringAt(await server.client.get(SECRETS, { namespace, name }), 'data', 'kubeconfig') ?? '');
}

async function allowed(token: string, ...permissions: Permission[]): Promise<boolean[]> {
  const client = hub.client.withCredentials(bearerCredentials(() => token));
  return Promise.all(permissions.map((permission) => isAllowed(client, permission))).finally(() =>
    client.close(),
  );
}

/** Stands in for the controller manager, which the sandbox lacks. */
async function finishRemoval(name: string): Promise<void> {
  await eventually(async () => expect(await hub.client.get(MANAGED_CLUSTERS, { name })).toBeUndefined());
  const namespace = await hub.client.get(NAMESPACES, { name });
  expect(stringAt(namespace, 'status', 'phase')).toBe('Terminating');
  await hub.kubectl(['delete', 'policies,secrets,leases,serviceaccounts,roles', '--all', '-n', name]);
  const body = JSON.stringify({ ...namespace, spec: { finalizers: [] } });
  await hub.client.request({ method: 'PUT', path: `/api/v1/namespaces/${name}/finalize`, body });
}

function scenario(name: string, steps: () => Promise<void>): void {
  it(name, () => {
    onTestFailed(() => console.error(processes.map((child) => child.logs().slice(-3000)).join('\n')));
    return steps();
  });
}

beforeAll(async () => {
  const own = async (starting: Promise<Hub>) => {
    const server = await starting;
    servers.push(server);
    return server;
  };
  [hub, east, west] = await Promise.all([
    own(startHub({ crds: false })),
    own(startMember()),
    own(startMember()),
  ]);
  await hub.kubectl(['apply', '-k', projectPath('config/standalone')]);
  await hub.kubectl(['wait', '--for=condition=Established', 'crds', '--all']);
  const token = await tokenOf(hub, USUAL_NAMESPACE, 'governance-policy-propagator');
  operatorKubeconfig = hub.writeKubeconfig('operator', { token });
  await startOperator();
  await hub.client.create(NAMESPACES, { metadata: { name: POLICY_NAMESPACE } });
  await eventually(async () => expect(await hub.client.get(CLUSTER_SETS, { name: 'global' })).toBeDefined());
  await create(manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }));
});

afterAll(async () => {
  await Promise.all(processes.map((child) => child.stop()));
  await Promise.all(servers.map((server) => server.stop()));
});

scenario('joins clusters with accounts of their own, and describes them', async () => {
  await Promise.all([
    cluster(
      'join',
      'east',
      '--member-kubeconfig',
      east.kubeconfigPath,
      '--label',
      'env=prod',
      '--heartbeat-seconds',
      '1',
    ),
    join('west', west),
  ]);
  await Promise.all([reaches('east', 'Ready'), reaches('west', 'Ready')]);
  expect(await storedKubeconfig(hub, USUAL_NAMESPACE, 'east-kubeconfig')).not.toContain(east.token);
  expect(await cluster('list')).toMatch(/^east +Push +Ready +Open +v1\.\S+ +\S+Z +env=prod$/m);
  expect(await hub.client.get(MANAGED_CLUSTERS, { name: 'east' })).toMatchObject({
    metadata: { labels: { env: 'prod' } },
    status: { version: { kubernetes: expect.stringMatching(/^v1\./) } },
  });
});

scenario('publishes a plan with the rights of config/standalone', async () => {
  await create(policy('planned', { remediationAction: 'inform', ...wanting('planned') }));
  await create(manifest(PLACEMENTS, 'planned', { spec: {} }));
  await create(binding('planned', 'planned', ['planned']));
  const plans = () => hub.client.list(POLICY_PLANS, { namespace: 'east' });
  await eventually(async () => expect(await plans()).toHaveLength(1));
  await hub.kubectl(['delete', 'policy,placement,placementbinding', 'planned', '-n', POLICY_NAMESPACE]);
  await eventually(async () => expect(await plans()).toEqual([]));
});

scenario('refuses a taken name, bad cells and a kubeconfig with a plug-in', async () => {
  await expect(join(POLICY_NAMESPACE, east)).rejects.toThrow('no SyncTarget made');
  await expect(createTarget('a.b', { mode: 'Agent' })).rejects.toThrow('valid for a namespace');
  await expect(createTarget('a', { mode: 'Agent', cells: { [SET_LABEL]: 'x' } })).rejects.toThrow(
    'cluster-set label',
  );
  await expect(createTarget('a', { mode: 'Agent', cells: { 'a b': 'x' } })).rejects.toThrow(
    'valid label key',
  );

  await createTarget(POLICY_NAMESPACE, { mode: 'Agent' });
  await reaches(POLICY_NAMESPACE, 'NameTaken');
  expect(await hub.client.get(MANAGED_CLUSTERS, { name: POLICY_NAMESPACE })).toBeUndefined();

  const marker = joinPath(hub.folder.path, 'ran');
  const file = east.writeKubeconfig('plug-in', { exec: { command: 'touch', args: [marker] } });
  await hub.kubectl([
    'create',
    'secret',
    'generic',
    'plug-in',
    '-n',
    USUAL_NAMESPACE,
    `--from-file=kubeconfig=${file}`,
  ]);
  await createTarget('plug-in', { kubeconfigSecretRef: { name: 'plug-in' } });
  await reaches('plug-in', 'InvalidKubeconfig');
  expect(existsSync(marker)).toBe(false);

  for (const name of [POLICY_NAMESPACE, 'plug-in']) await hub.client.delete(SYNC_TARGETS, { name });
  await eventually(async () =>
    expect(await hub.client.get(MANAGED_CLUSTERS, { name: 'plug-in' })).toBeUndefined(),
  );
  expect(stringAt(await hub.client.get(NAMESPACES, { name: POLICY_NAMESPACE }), 'status', 'phase')).toBe(
    'Active',
  );
});

scenario('places a policy and enforces it', async () => {
  await place('first');
  await Promise.all([reports('east', 'first', 'Compliant'), reports('west', 'first', 'Compliant')]);
  expect(await settings(east, 'first')).toBeDefined();
  await eventually(async () =>
    expect(valueAt(await hub.client.get(SYNC_TARGETS, { name: 'east' }), 'status', 'apis')).toContainEqual({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      state: 'Accepted',
    }),
  );
});

scenario(
  'lends the key for as long as a passed-through policy needs it, and deletes only its own copy',
  async () => {
    const key = (server: Hub, namespace: string) =>
      server.client.get(SECRETS, { namespace, name: KEY_SECRET_NAME });
    const hasKey = (member: Hub, name: string) =>
      eventually(async () =>
        expect((await key(member, name))?.data).toEqual((await key(hub, name))?.data ?? 'a key'),
      );
    const applied = (name: string) => east.client.get(CERTIFICATE_POLICIES, { namespace: 'east', name });
    const isForgotten = (member: Hub, name: string) =>
      eventually(async () =>
        expect(
          JSON.stringify(await member.client.list(CONFIG_MAPS, { labelSelector: LABELS.inventory })),
        ).not.toContain(name),
      );
    const root = (name: string) => ({ namespace: POLICY_NAMESPACE, name });
    await Promise.all([east, west].map(({ client }) => serveCertificatePolicies(client)));
    await west.client.create(NAMESPACES, { metadata: { name: 'west' } });
    await west.client.create(SECRETS, { metadata: { namespace: 'west', name: KEY_SECRET_NAME } });
    const names = ['sealed-a', 'sealed-b'];
    for (const name of names)
      await create(policy(name, templates(certificatePolicy({ value: '{{hub "x" | protect hub}}' }, name))));
    await create(binding('sealed', 'first', names));
    await Promise.all([hasKey(east, 'east'), hasKey(west, 'west')]);
    await eventually(async () => expect(await Promise.all(names.map(applied))).not.toContain(undefined));

    const first = await key(east, 'east');
    const rotate = { metadata: { annotations: { [ANNOTATIONS.lastRotated]: null } } };
    await hub.client.patch(SECRETS, { namespace: 'east', name: KEY_SECRET_NAME }, rotate);
    await eventually(async () => expect((await key(east, 'east'))?.data).toHaveProperty('previousKey'));

    // One policy stops needing the key, and the object of the other outlives its policy.
    const hold = (finalizers: string[]) =>
      east.client.patch(
        CERTIFICATE_POLICIES,
        { namespace: 'east', name: 'sealed-a' },
        { metadata: { finalizers } },
      );
    await hold(['example.com/hold']);
    await hub.client.delete(POLICIES, root('sealed-a'));
    await eventually(async () =>
      expect(await applied('sealed-a')).toHaveProperty('metadata.deletionTimestamp'),
    );
    await hub.client.patch(POLICIES, root('sealed-b'), {
      spec: templates(certificatePolicy({ value: 'x' }, 'sealed-b')),
    });
    await eventually(async () => expect(await applied('sealed-b')).toHaveProperty('spec.value', 'x'));
    await operator.stop();
    expect(await key(east, 'east')).toHaveProperty('metadata.uid', valueAt(first, 'metadata', 'uid'));

    await hold([]);
    await startOperator();
    await isForgotten(east, KEY_SECRET_NAME);
    expect(await key(east, 'east')).toBeUndefined();
    await hub.client.delete(POLICIES, root('sealed-b'));
    await Promise.all([isForgotten(east, 'sealed'), isForgotten(west, 'sealed')]);
    expect(await key(west, 'west')).toBeDefined();
  },
);

scenario('halts a bad change at the canary, and leaves the other member alone', async () => {
  const id = { namespace: POLICY_NAMESPACE, name: 'staged' };
  const shows = (status: object) =>
    eventually(async () => expect(await hub.client.get(POLICY_ROLLOUTS, id)).toMatchObject({ status }));
  // The replica's status may still be catching up with the first delivery.
  const onWest = async () => [
    valueAt(await replica('west', 'staged'), 'metadata', 'generation'),
    await settings(west, 'staged'),
  ];
  await create(
    rollout('staged', { waves: [{ name: 'canary', clusterSelector: { matchLabels: { env: 'prod' } } }] }),
  );
  await place('staged');
  await reports('west', 'staged', 'Compliant');
  await shows({ phase: 'Complete' });
  const before = await onWest();

  await hub.client.patch(POLICIES, id, { spec: wanting('staged', 'no-such-namespace') });
  await shows({ phase: 'Halted', failures: [{ cluster: 'east', reason: 'NonCompliant' }] });
  await hub.client.patch(POLICIES, id, { spec: wanting('staged') });
  await shows({ phase: 'Complete' });
  expect(await settings(east, 'staged')).toBeDefined();
  expect(await onWest()).toEqual(before);
});

scenario('takes a silent member for unknown, prunes nothing, and serves the other meanwhile', async () => {
  const before = await settings(west, 'first');
  await west.stopApiServer();
  await Promise.all([reports('west', 'first', 'Pending'), isTainted('west', TAINTS.unreachable)]);
  await place('second');
  await reports('east', 'second', 'Compliant');
  expect(await replica('west', 'second')).toBeUndefined();

  await west.startApiServer();
  await Promise.all([reports('west', 'first', 'Compliant'), reports('west', 'second', 'Compliant')]);
  expect(await settings(west, 'first')).toEqual(before);
});

scenario('takes up a rotated credential', async () => {
  const before = await storedKubeconfig(hub, USUAL_NAMESPACE, 'east-kubeconfig');
  await east.kubectl(['delete', 'clusterrolebinding', 'policy-propagator-hub-east']);
  await Promise.all([reaches('east', 'Unauthorized'), reports('east', 'first', 'Pending')]);
  await join('east', east);
  await Promise.all([reaches('east', 'Ready'), reports('east', 'first', 'Compliant')]);
  expect(await storedKubeconfig(hub, USUAL_NAMESPACE, 'east-kubeconfig')).not.toBe(before);
  expect(await east.client.list(SECRETS, { namespace: MEMBER_NAMESPACE })).toHaveLength(1);
});

scenario('gives a cordoned cluster nothing new, and withdraws all from a drained one', async () => {
  await cluster('cordon', 'east');
  await isTainted('east', TAINTS.cordoned);
  await place('third');
  await reports('west', 'third', 'Compliant');
  expect(await replica('east', 'third')).toBeUndefined();
  expect(await replica('east', 'first')).toBeDefined();

  await cluster('drain', 'east', '--after', '1s');
  await eventually(async () => expect(await settings(east, 'first')).toBeUndefined());
  await uncordonCluster(hub.client, 'east');
  await reports('east', 'third', 'Compliant');
});

scenario('removes a cluster while the operator is down, and joins it again with an agent', async () => {
  const before = await settings(west, 'first');
  await operator.stop();
  await cluster('remove', 'west');
  await startOperator();
  await finishRemoval('west');
  expect(await settings(west, 'first')).toEqual(before);

  await cluster(
    'join',
    'west',
    '--agent',
    '--member-kubeconfig',
    west.kubeconfigPath,
    '--heartbeat-seconds',
    '1',
  );
  await west.kubectl(['apply', '-k', projectPath('config/agent')]);
  const kubeconfig = await storedKubeconfig(west, MEMBER_NAMESPACE, AGENT_SECRET);
  const own = west.writeKubeconfig('agent', { token: await tokenOf(west, MEMBER_NAMESPACE, AGENT_ACCOUNT) });
  const agent = start(
    'agent',
    '--cluster',
    'west',
    '--hub-kubeconfig',
    west.folder.write('hub', kubeconfig),
    '--kubeconfig',
    own,
  );
  await Promise.all([reaches('west', 'Ready'), reports('west', 'first', 'Compliant')]);
  expect.soft(await settings(west, 'first')).toEqual(before);
  expect(
    await allowed(
      parseStoredKubeconfig(kubeconfig).token ?? '',
      { verb: 'list', resource: POLICIES, namespace: 'west' },
      { verb: 'list', resource: POLICIES, namespace: 'east' },
      { verb: 'get', resource: SECRETS, namespace: USUAL_NAMESPACE },
    ),
  ).toEqual([true, false, false]);

  expect((await agent.stop()).code).toBe(0);
  await Promise.all([reaches('west', 'HeartbeatLost'), reports('west', 'first', 'Pending')]);
});

scenario('lets editors write Placements, and nothing that decides', async () => {
  await hub.client.create(SERVICE_ACCOUNTS, { metadata: { namespace: POLICY_NAMESPACE, name: 'editor' } });
  await hub.kubectl([
    'create',
    'rolebinding',
    'editor',
    '-n',
    POLICY_NAMESPACE,
    '--clusterrole=governance-policy-propagator-editor',
    `--serviceaccount=${POLICY_NAMESPACE}:editor`,
  ]);
  const token = await tokenOf(hub, POLICY_NAMESPACE, 'editor');
  const patch = (resource: Resource, subresource?: string) => ({
    verb: 'patch',
    resource,
    subresource,
    namespace: POLICY_NAMESPACE,
  });
  const asked = [
    patch(PLACEMENTS),
    patch(PLACEMENT_DECISIONS),
    patch(PLACEMENT_DECISIONS, 'status'),
    patch(PLACEMENT_RULES, 'status'),
  ];
  await eventually(async () => expect(await allowed(token, ...asked)).toEqual([true, false, false, false]));
});

scenario('keeps the CRDs until the last cluster is removed', async () => {
  const uninstall = () => hub.kubectl(['delete', '-k', projectPath('config/standalone'), '--dry-run=server']);
  await eventually(() => expect(uninstall()).rejects.toThrow('Clusters are still joined'));
  const crds = (await hub.kubectl(['get', '-k', projectPath('crds'), '--output=name'])).trim().split('\n');
  expect(crds).toContain('customresourcedefinition.apiextensions.k8s.io/policyrollouts.policy-propagator.io');
  for (const crd of crds)
    await expect(hub.kubectl(['delete', crd, '--dry-run=server'])).rejects.toThrow(
      'Clusters are still joined',
    );
  await hub.kubectl(['delete', 'synctargets', '--all']);
  await eventually(async () => expect(await hub.client.list(MANAGED_CLUSTERS)).toEqual([]));
  await eventually(uninstall);
  expect(await settings(east, 'third')).toBeDefined();
});
