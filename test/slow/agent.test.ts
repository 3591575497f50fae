import { afterAll, beforeAll, expect, it, onTestFailed, onTestFinished } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { CONFIG_MAPS, LEASES, POLICIES, SECRETS, SYNC_TARGETS } from '../../src/api/resources.js';
import { AGENT_ACCOUNT, AGENT_SECRET } from '../../src/api/sync-target-names.js';
import { MEMBER_NAMESPACE } from '../../src/api/well-known.js';
import { KubeClient } from '../../src/kube/client.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { hasStatus } from '../../src/kube/errors.js';
import { createAuthority, issueCertificate } from '../../src/runtime/pki/certificates.js';
import { Teardown } from '../../src/runtime/teardown.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { launch, toFlags, type Launched } from '../../src/sandbox/launch.js';
import { answersOk, freePort, LOOPBACK, requestText } from '../../src/sandbox/loopback.js';
import { startMember } from '../../src/sandbox/member.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import { requestToken } from '../../src/token/stored-token.js';
import { binding, definition, placementRule, policy, ruleRef, templates } from '../support/objects.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const [PULLED, PUSHED] = ['pulled', 'pushed'];
const LEASE = { namespace: MEMBER_NAMESPACE, name: `${AGENT_ACCOUNT}-${PULLED}` };
const world = useWorld({ operator: { standalone: { namespace: 'default' } } });
const teardown = new Teardown();
let member: Hub, scene: Scene, hubKubeconfig: string, ownKubeconfig: string;

const kubeconfigOf = async (name: string) =>
  member.writeKubeconfig(name, {
    token: await requestToken(member.client, { account: { namespace: MEMBER_NAMESPACE, name } }),
  });

beforeAll(async () => {
  member = teardown.own(await startMember());
  scene = await world.scene(0);
  const joining = { hub: world.client, namespace: 'default', heartbeatSeconds: 1 };
  await joinCluster({ ...joining, name: PULLED, member: member.client, agent: true });
  // The hub is its own second member, which saves a server.
  await joinCluster({ ...joining, name: PUSHED, member: world.client });
  await member.kubectl(['apply', '-k', projectPath('config/agent')]);
  const stored = await member.client.get(SECRETS, { namespace: MEMBER_NAMESPACE, name: AGENT_SECRET });
  hubKubeconfig = member.folder.write('hub', atob(stringAt(stored, 'data', 'kubeconfig') ?? ''));
  ownKubeconfig = await kubeconfigOf(AGENT_ACCOUNT);
});
afterAll(() => teardown.run());

function startAgent(flags: Readonly<Record<string, string | boolean>> = {}): Launched {
  const all = toFlags({
    cluster: PULLED,
    'hub-kubeconfig': hubKubeconfig,
    kubeconfig: ownKubeconfig,
    ...flags,
  });
  const agent = launch(process.execPath, [projectPath('bin/policy-propagator.js'), 'agent', ...all]);
  onTestFailed(() => console.error(agent.logs()));
  onTestFinished(async () => void (await agent.stop()));
  return agent;
}

async function startListening(flags: Readonly<Record<string, string | boolean>> = {}) {
  const [probes, metrics] = [`${LOOPBACK}:${await freePort()}`, `${LOOPBACK}:${await freePort()}`];
  const agent = startAgent({
    'health-probe-bind-address': probes,
    'metrics-bind-address': metrics,
    ...flags,
  });
  const passes = (path: string) => answersOk(`http://${probes}${path}`);
  await eventually(async () => expect(await passes('/readyz')).toBe(true));
  return {
    ...agent,
    passes,
    metricsAddress: metrics,
    metrics: () => requestText(`http://${metrics}/metrics`),
  };
}

/** Enforces a ConfigMap of this name on the cluster, and waits for the verdict. */
async function enforce(name: string, cluster = PULLED): Promise<void> {
  const objectDefinition = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'default', name } };
  const template = definition(
    { 'object-templates': [{ complianceType: 'musthave', objectDefinition }] },
    name,
  );
  await scene.create(
    policy(name, { remediationAction: 'enforce', ...templates(template) }),
    placementRule(name, [cluster]),
    binding(name, name, [name], { placementRef: ruleRef(name) }),
  );
  await eventually(async () =>
    expect(await scene.statusOf(POLICIES, name)).toMatchObject({ compliant: 'Compliant' }),
  );
}

const created = (cluster: string) =>
  `policy_propagator_enforcement_writes_total{cluster="${cluster}",result="success",verb="create"} 1\n`;
const compliant = (cluster: string) =>
  new RegExp(
    `^policy_propagator_evaluations_total{cluster="${cluster}",kind="ConfigurationPolicy",result="compliant"} [1-9]`,
    'm',
  );
const leads = (value: number) => `leader_election_master_status{name="${LEASE.name}"} ${value}\n`;

it('takes no Lease and no port without the flags for them, so two run on one machine', async () => {
  const agents = [startAgent(), startAgent()];
  await enforce('plain');
  for (const agent of agents) await eventually(() => expect(agent.logs()).toContain('Started'));
  expect(await member.client.list(LEASES, { namespace: MEMBER_NAMESPACE })).toEqual([]);
  for (const agent of agents) expect(await agent.stop()).toMatchObject({ code: 0 });
});

it('lets only the leader work, hands over when it stops, and ends when it loses the Lease', async () => {
  const first = await startListening({ 'leader-elect': true });
  await eventually(async () => expect(await first.metrics()).toContain(leads(1)));
  const second = await startListening({ 'leader-elect': true });
  await enforce('before');
  expect(await first.metrics()).toContain(created(PULLED));
  expect(await first.metrics()).toMatch(compliant(PULLED));
  await eventually(async () =>
    expect(await first.metrics()).toContain('policy_propagator_agent_heartbeat_up 1\n'),
  );
  const standby = await second.metrics();
  expect(standby).toContain(leads(0));
  expect(standby).not.toMatch(/policy_propagator_evaluations_total|method="(PATCH|PUT)"/);

  expect(await first.stop()).toMatchObject({ code: 0 });
  await enforce('after');
  expect(await second.metrics()).toContain(created(PULLED));
  expect(await member.client.get(CONFIG_MAPS, { namespace: 'default', name: 'after' })).toBeDefined();

  await member.client.patch(LEASES, LEASE, { spec: { holderIdentity: 'another' } });
  expect(await second.exit).toMatchObject({ code: 1 });
  expect(second.logs()).toContain('Lost the Lease');
});

it('names the rights that its flags need and its account lacks', async () => {
  await member.kubectl(['create', 'serviceaccount', 'bare', '-n', MEMBER_NAMESPACE]);
  const agent = startAgent({
    kubeconfig: await kubeconfigOf('bare'),
    'leader-elect': true,
    'secure-metrics': true,
  });
  expect(await agent.exit).toMatchObject({ code: 1 });
  expect(agent.logs()).toContain(`get, update on leases.coordination.k8s.io named ${LEASE.name}`);
  expect(agent.logs()).toContain('create on tokenreviews');
});

it('serves secure metrics only to those whom the member allows', async () => {
  const validity = { now: Date.now(), validForMs: 3_600_000, commonName: 'test' };
  const authority = await createAuthority(validity);
  const pair = await issueCertificate(authority, { ...validity, usages: ['server'], hosts: [LOOPBACK] });
  member.folder.write('tls.crt', pair.cert);
  member.folder.write('tls.key', pair.key);
  const { metricsAddress } = await startListening({
    'secure-metrics': true,
    'metrics-cert-dir': member.folder.path,
  });
  const scrape = (token: string) => {
    const server = `https://${metricsAddress}`;
    const client = new KubeClient(connectionFromToken({ server, ca: authority.cert, token }));
    return client.text('/metrics').finally(() => client.close());
  };
  expect(await scrape(member.token)).toContain('process_resident_memory_bytes');
  await expect(scrape(world.hub.token)).rejects.toSatisfy((error) => hasStatus(error, 401));
});

it('stays alive while its member is away, and is not ready', async () => {
  const agent = await startListening();
  await member.stopApiServer();
  onTestFinished(() => member.startApiServer());
  await eventually(async () => expect(await agent.passes('/readyz')).toBe(false));
  expect(await agent.passes('/healthz')).toBe(true);
  await member.startApiServer();
  await eventually(async () => expect(await agent.passes('/readyz')).toBe(true));
});

it("counts a pushed member's evaluations in the operator, until the member leaves", async () => {
  await enforce('pushed', PUSHED);
  expect(await world.metrics()).toContain(created(PUSHED));
  expect(await world.metrics()).toMatch(compliant(PUSHED));
  await world.client.delete(SYNC_TARGETS, { name: PUSHED });
  await eventually(async () => expect(await world.metrics()).not.toContain(`cluster="${PUSHED}"`));
});
