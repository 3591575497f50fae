import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { CLUSTER_CLAIMS, CLUSTER_ID_CLAIM, VERSION_CLAIM } from '../../src/api/cluster-claims.js';
import { SET_BINDINGS } from '../../src/api/cluster-resources.js';
import { conditionsOf } from '../../src/api/conditions.js';
import { stringAt, valueAt, type JsonObject } from '../../src/api/json.js';
import { versionOf, type ObjectName } from '../../src/api/object.js';
import {
  CLUSTER_GROUP,
  CONFIG_MAPS,
  LEASES,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENTS,
  POLICIES,
  POLICY_ROLLOUTS,
  SECRETS,
  SERVICE_ACCOUNTS,
  SYNC_TARGETS,
} from '../../src/api/resources.js';
import { AGENT_SECRET, HEARTBEAT_LEASE, OWNER_LABEL } from '../../src/api/sync-target-names.js';
import { LABELS, MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { isAllowed } from '../../src/kube/access.js';
import { bearerCredentials, connectionFromToken } from '../../src/kube/connection.js';
import { startAgent, type Agent } from '../../src/operator/agent.js';
import { systemClock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Teardown } from '../../src/runtime/teardown.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import {
  formatStoredKubeconfig,
  kubeconfigData,
  parseStoredKubeconfig,
} from '../../src/standalone/sync-target/stored-kubeconfig.js';
import { dueRenewal } from '../../src/token/stored-token.js';
import { binding, definition, manifest, policy, templates } from '../support/objects.js';
import { HubProxy, isWrite } from '../support/proxy.js';
import { rollout, RolloutDriver } from '../support/rollout.js';
import { borrowMember } from '../support/shared-servers.js';
import { step } from '../support/step.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

/** The shortest that an API server grants. */
const SHORT_LIFETIME_SECONDS = 600;

let aheadMs = 0;
const clock = { ...systemClock, now: () => Date.now() + aheadMs };
const world = useWorld({ clock, operator: { standalone: { namespace: USUAL_NAMESPACE, pruneDelayMs: 0 } } });
const teardown = new Teardown();
let member: Hub, memberId: string, scene: Scene;

beforeAll(async () => {
  member = teardown.own(await borrowMember());
  scene = await world.scene(0);
  memberId = await eventually(
    async () => versionOf((await member.client.get(NAMESPACES, { name: 'kube-system' }))!).uid,
  );
});
afterAll(() => teardown.run());

const apply = (server: Hub, ...items: object[]) =>
  server.kubectl([
    'apply',
    '-f',
    server.folder.write('objects.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
  ]);

/** The server refuses every write that is made with this token from then on. */
async function refuse(server: Hub, name: string, token: string): Promise<void> {
  const { jti } = JSON.parse(Buffer.from(token.split('.')[1]!, 'base64url').toString());
  const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
  const rule = { apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'] };
  const expression = `!has(request.userInfo.extra) || !request.userInfo.extra.exists(key, 'JTI=${jti}' in request.userInfo.extra[key])`;
  await apply(
    server,
    {
      ...common,
      kind: 'ValidatingAdmissionPolicy',
      spec: {
        matchConstraints: { resourceRules: [rule] },
        validations: [{ expression, message: 'old token' }],
      },
    },
    {
      ...common,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  );
  const client = server.client.withCredentials(bearerCredentials(() => token));
  const { account } = dueRenewal(token, Infinity)!;
  await eventually(() =>
    expect(
      client.createAt(SERVICE_ACCOUNTS, { ...account, subresource: 'token' }, { spec: {} }),
    ).rejects.toThrow('old token'),
  ).finally(() => client.close());
}

function enforcing(template: string, name: string, value: string) {
  const metadata = { namespace: 'default', name };
  const objectDefinition = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { value } };
  const spec = {
    pruneObjectBehavior: 'DeleteAll',
    'object-templates': [{ complianceType: 'musthave', objectDefinition }],
  };
  return { remediationAction: 'enforce', ...templates(definition(spec, template)) };
}

/** One member is joined in both modes, under two names. Each reaches it through a proxy of its own. */
class Joined {
  proxy!: HubProxy;
  #agent: Agent | undefined;

  constructor(readonly name: 'push' | 'agent' | 'restricted') {}

  /** The server that holds the stored kubeconfig, and the one that its token is for. */
  get credential(): { holder: Hub; secret: ObjectName; issuer: Hub } {
    return this.name !== 'agent'
      ? {
          holder: world.hub,
          secret: { namespace: USUAL_NAMESPACE, name: `${this.name}-kubeconfig` },
          issuer: member,
        }
      : { holder: member, secret: { namespace: MEMBER_NAMESPACE, name: AGENT_SECRET }, issuer: world.hub };
  }

  async storedToken(): Promise<string> {
    const { holder, secret } = this.credential;
    const data = stringAt(await holder.client.get(SECRETS, secret), 'data', 'kubeconfig');
    return parseStoredKubeconfig(atob(data!)).token!;
  }

  /** Joins, and replaces the token with one that is soon due for renewal. */
  async join(): Promise<void> {
    const { name } = this;
    const { holder, secret, issuer } = this.credential;
    await this.stopAgent();
    await joinCluster({
      name,
      hub: world.client,
      member: member.client,
      agent: name === 'agent',
      heartbeatSeconds: 1,
      allowDuplicate: true,
    });
    const { account, anchor } = dueRenewal(await this.storedToken(), Infinity)!;
    const boundObjectRef = { apiVersion: 'v1', kind: 'Secret', ...anchor };
    const answer = await issuer.client.createAt(
      SERVICE_ACCOUNTS,
      { ...account, subresource: 'token' },
      { spec: { expirationSeconds: SHORT_LIFETIME_SECONDS, boundObjectRef } },
    );
    const token = stringAt(answer, 'status', 'token')!;
    const endpoint = name === 'push' ? { server: this.proxy.url } : { server: issuer.server, ca: issuer.ca };
    await holder.client.patch(SECRETS, secret, { data: kubeconfigData(endpoint, token) });
    await this.startAgent();
    await this.beats(2);
  }

  async startAgent(): Promise<void> {
    if (this.name !== 'agent') return;
    const kubeconfig = formatStoredKubeconfig(
      { server: world.hub.server, ca: world.hub.ca },
      await this.storedToken(),
    );
    this.#agent = await startAgent({
      cluster: this.name,
      hubKubeconfig: member.folder.write('hub.kubeconfig', kubeconfig),
      member: connectionFromToken({ server: this.proxy.url, token: member.token }),
      log: createLogger({ level: 'warn', encoder: 'json', destination: { write: () => undefined } }),
      clock,
      pruneDelayMs: 0,
    });
  }

  async stopAgent(): Promise<void> {
    await this.#agent?.stop();
    this.#agent = undefined;
  }

  /** Restarts the process that runs the syncer. */
  async restart(): Promise<void> {
    await this.stopAgent();
    await (this.name === 'push' ? world.restart() : this.startAgent());
  }

  /** Waits for this many more probes of the member. */
  async beats(count: number): Promise<void> {
    const wanted = this.proxy.count({ url: '/livez' }) + count;
    await eventually(() => expect(this.proxy.count({ url: '/livez' })).toBeGreaterThanOrEqual(wanted));
  }

  /** Makes the Placement that its policies are bound to. */
  async select(): Promise<void> {
    const labelSelector = { matchLabels: { [OWNER_LABEL]: this.name } };
    const predicates = [{ requiredClusterSelector: { labelSelector } }];
    await scene.create(manifest(PLACEMENTS, this.name, { spec: { predicates } }));
  }

  /** Enforces a ConfigMap that has this value. */
  async place(suffix: string, value: string): Promise<string> {
    const name = `${this.name}-${suffix}`;
    await scene.create(policy(name, enforcing(name, name, value)), binding(name, this.name, [name]));
    return name;
  }

  /** Waits until the records say which template keeps this ConfigMap from being pruned. */
  isHeld(name: string, holder: string): Promise<void> {
    return eventually(async () => {
      const maps = await member.client.list(CONFIG_MAPS, {
        labelSelector: `${LABELS.inventory}=${this.name}`,
      });
      const released = maps.flatMap(({ data }) => JSON.parse(data['record.json']).released ?? []);
      expect(released.find(({ object }) => object.name === name)?.heldBy).toBe(holder);
    });
  }

  replica(root: string): Promise<JsonObject | undefined> {
    return world.client.get(POLICIES, { namespace: this.name, name: scene.replicaName(root) });
  }

  reports(root: string, text: string): Promise<void> {
    return eventually(async () => expect((await this.messages(root))[0]).toContain(text));
  }

  async messages(root: string): Promise<string[]> {
    const details = valueAt(await this.replica(root), 'status', 'details') as
      { history?: { message: string }[] }[] | undefined;
    return details?.[0]?.history?.map(({ message }) => message) ?? [];
  }

  async claims(): Promise<Record<string, string>> {
    return Object.fromEntries((await this.#claimList()).map(({ name, value }) => [name, value]));
  }

  hasClaims(expected: Record<string, unknown>): Promise<void> {
    return eventually(async () =>
      expect(await this.claims()).toEqual({
        [CLUSTER_ID_CLAIM]: memberId,
        [VERSION_CLAIM]: expect.any(String),
        ...expected,
      }),
    );
  }

  /** As an administrator would. It replaces the whole list, and so also takes away the member's claims. */
  async setClaims(claims: Record<string, string>): Promise<void> {
    const clusterClaims = Object.entries(claims).map(([name, value]) => ({ name, value }));
    await world.client.patch(
      MANAGED_CLUSTERS,
      { name: this.name, subresource: 'status' },
      { status: { clusterClaims } },
    );
  }

  async #claimList(): Promise<{ name: string; value: string }[]> {
    const cluster = await world.client.get(MANAGED_CLUSTERS, { name: this.name });
    return (valueAt(cluster, 'status', 'clusterClaims') ?? []) as { name: string; value: string }[];
  }
}

const configMap = (name: string) => member.client.get(CONFIG_MAPS, { namespace: 'default', name });
const holds = (name: string, value: unknown) =>
  eventually(async () => expect(stringAt(await configMap(name), 'data', 'value')).toEqual(value));
const BOTH = [new Joined('push'), new Joined('agent')];

beforeAll(async () => {
  await scene.create(manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }));
  for (const joined of BOTH) {
    await joined.select();
    joined.proxy = teardown.own(await HubProxy.start(member));
    teardown.add(() => joined.stopAgent());
  }
  await Promise.all(BOTH.map((joined) => joined.join()));
});

it.each(BOTH)('a member without the ClusterClaim API, in $name mode', async (joined) => {
  await joined.setClaims({});
  await step('has an id and a version, and the claims that an administrator gives it', async () => {
    await joined.hasClaims({});
    const id = await joined.place(
      'id',
      `{{ fromClusterClaim "${CLUSTER_ID_CLAIM}" }} {{ lookupClusterClaim "${VERSION_CLAIM}" }}`,
    );
    const needed = await joined.place('needed', '{{ fromClusterClaim "region" }}');
    const optional = await joined.place('optional', 'in {{ lookupClusterClaim "region" }}.');
    await holds(id, `${memberId} ${(await joined.claims())[VERSION_CLAIM]}`);
    await holds(optional, 'in .');
    await joined.reports(needed, `clusterclaims.${CLUSTER_GROUP} "region" not found`);

    for (const region of ['north', 'south']) {
      await joined.setClaims({ region });
      await Promise.all([
        holds(needed, region),
        holds(optional, `in ${region}.`),
        joined.hasClaims({ region }),
      ]);
    }
    expect((await joined.messages(id)).join()).not.toMatch(/claim/i);
  });

  await step('changes nothing while its claims cannot be read, and keeps its id', async () => {
    const root = `${joined.name}-optional`;
    const [object, id] = [await configMap(root), await configMap(`${joined.name}-id`)];
    const systemRead = { plural: 'namespaces', name: 'kube-system' };
    const lift = joined.proxy.fail(systemRead, 500);
    await joined.restart();
    const waiting = await joined.place('waiting', 'in {{ lookupClusterClaim "region" }}.');
    await joined.reports(await joined.place('plain', 'plain'), 'Compliant; notification');
    await joined.beats(2);
    expect(await configMap(waiting)).toBeUndefined();
    await joined.hasClaims({ region: 'south' });

    const liftRefusal = joined.proxy.fail(systemRead, 403);
    lift();
    await holds(waiting, 'in south.');
    await joined.beats(2);
    await joined.hasClaims({ region: 'south' });
    liftRefusal();
    expect([await configMap(root), await configMap(`${joined.name}-id`)]).toEqual([object, id]);
    expect((await joined.messages(`${joined.name}-id`)).join()).not.toMatch(/claim/i);
  });

  await step('keeps its claims when it joins again', async () => {
    await joined.join();
    await joined.hasClaims({ region: 'south' });
  });
});

describe.each(BOTH)('an object that an undelivered policy names, in $name mode', (joined) => {
  const uidOf = async (name: string) => stringAt(await configMap(name), 'metadata', 'uid');

  it('stays while a renamed policy waits for its rollout', async () => {
    const old = await joined.place('old', 'old');
    await holds(old, 'old');
    const [uid, renamed] = [await uidOf(old), `${joined.name}-renamed`];
    const requiring = (value: string) => ({ annotations: { 'policy-propagator.io/require-rollout': value } });
    await scene.create(
      policy(renamed, enforcing(renamed, old, 'new'), requiring('true')),
      binding(renamed, joined.name, [renamed]),
    );
    await scene.delete(POLICIES, old);
    await joined.isHeld(old, `${scene.replicaName(renamed)}/(undelivered)`);

    await scene.patch(POLICIES, renamed, { metadata: requiring('false') });
    await holds(old, 'new');
    expect(await uidOf(old)).toBe(uid);
    await scene.delete(POLICIES, renamed);
    await holds(old, undefined);
  });

  it('stays while a renamed policy is set aside', async () => {
    const old = await joined.place('shallow', 'old');
    await holds(old, 'old');
    const [uid, renamed] = [await uidOf(old), `${joined.name}-deep`];
    const deep = JSON.parse(`${'['.repeat(600)}${']'.repeat(600)}`);
    await scene.create(
      policy(renamed, templates(definition({ deep }))),
      binding(renamed, joined.name, [renamed]),
    );
    await scene.delete(POLICIES, old);
    await joined.isHeld(old, `${scene.replicaName(renamed)}/(undelivered)`);

    await scene.patch(POLICIES, renamed, { spec: enforcing(renamed, old, 'new') });
    await holds(old, 'new');
    expect(await uidOf(old)).toBe(uid);
  });

  it('stays while the hub refuses the replica of the policy that it has moved to', async () => {
    const [from, to] = [await joined.place('from', 'from'), await joined.place('to', 'to')];
    await Promise.all([holds(from, 'from'), holds(to, 'to')]);
    const uid = await uidOf(from);
    const lift = world.proxy.fail(
      (request) => isWrite(request) && request.name === scene.replicaName(to) && !request.subresource,
    );
    await scene.patch(POLICIES, to, { spec: enforcing(to, from, 'moved') });
    await scene.delete(POLICIES, from);
    await joined.isHeld(from, `${scene.replicaName(to)}/(undelivered)`);

    lift();
    await holds(from, 'moved');
    await holds(to, undefined);
    expect(await uidOf(from)).toBe(uid);
  });
});

it.each(BOTH)('a member in $name mode that hangs under an evaluation loses its verdicts', async (joined) => {
  const root = await joined.place('hanging', 'wanted');
  await joined.reports(root, 'Compliant; notification');
  // Nothing but the server's own limit of a minute ends a request for discovery.
  const discovery = { url: '/apis/batch/v1' };
  const lifts = [joined.proxy.holdRequests(discovery)];
  onTestFinished(() => lifts.forEach((lift) => lift()));
  const looking = await joined.place('looking', '{{ empty (lookup "batch/v1" "Job" "default" "none") }}');
  await eventually(() => expect(joined.proxy.count(discovery)).toBeGreaterThan(0));
  lifts.push(joined.proxy.freeze());
  await joined.reports(root, 'The cluster cannot be reached');
  for (const lift of lifts) lift();
  await Promise.all([holds(looking, 'true'), joined.reports(root, 'Compliant; notification')]);
});

it.each(BOTH)('a soak ends after a restart only once a canary in $name mode is evaluated', async (canary) => {
  const later = BOTH.find((joined) => joined !== canary);
  const name = `soaked-${canary.name}`;
  const driver = new RolloutDriver(scene, name);
  const clusterSelector = { matchLabels: { [OWNER_LABEL]: canary.name } };
  await scene.create(rollout(name, { waves: [{ name: 'canary', clusterSelector, minSuccessTime: '1h' }] }));
  await scene.create(
    manifest(PLACEMENTS, name, { spec: {} }),
    policy(name, enforcing(name, `${name}-{{hub .ManagedClusterName hub}}`, 'wanted')),
    binding(name, name, [name]),
  );
  const restartAfterSoak = async (meanwhile?: () => Promise<unknown>) => {
    await driver.shows({ waves: [{ phase: 'Soaking' }, { waiting: 1 }] });
    await Promise.all([world.stopOperator(), canary.stopAgent()]);
    const [first, ...others] = (await driver.status()).waves;
    const waves = [{ ...first, soakingSince: '2020-01-01T00:00:00.000000Z' }, ...others];
    await scene.patchStatus(POLICY_ROLLOUTS, name, { waves });
    await meanwhile?.();
    const lift = canary.proxy.holdRequests({ plural: 'configmaps' });
    await world.restart();
    await canary.startAgent();
    await canary.beats(6);
    const early = await later.replica(name);
    lift();
    expect(early).toBeUndefined();
  };

  await step('begins the soak again if the canary has drifted meanwhile', async () => {
    const object = { namespace: 'default', name: `${name}-${canary.name}` };
    await restartAfterSoak(() => member.client.patch(CONFIG_MAPS, object, { data: { value: 'drifted' } }));
    await holds(object.name, 'wanted');
    await driver.shows({
      waves: [{ phase: 'Soaking', soakingSince: expect.not.stringMatching(/^2020/) }, {}],
    });
    expect(await later.replica(name)).toBeUndefined();
  });

  await step('goes on if it has not', async () => {
    await restartAfterSoak();
    await holds(`${name}-${later.name}`, 'wanted');
    await driver.shows({ phase: 'Complete' });
  });
  await scene.delete(POLICY_ROLLOUTS, name);
  await scene.delete(POLICIES, name);
});

it('gives an agent its claims with no right to read its ManagedCluster or its Lease', async () => {
  const token = await BOTH[1]!.storedToken();
  const client = world.client.withCredentials(bearerCredentials(() => token));
  const asked = [
    { verb: 'get', resource: MANAGED_CLUSTERS, name: 'agent' },
    { verb: 'get', resource: LEASES, namespace: 'agent', name: HEARTBEAT_LEASE },
  ];
  expect(await Promise.all(asked.map((permission) => isAllowed(client, permission)))).toEqual([false, false]);
  await client.close();
});

it('reports an id that it may not read as unknown, and not as empty', async () => {
  const joined = new Joined('restricted');
  joined.proxy = teardown.own(await HubProxy.start(member));
  const lift = joined.proxy.fail({ plural: 'namespaces', name: 'kube-system' }, 403);
  const { secret } = joined.credential;
  await world.client.create(SECRETS, {
    metadata: secret,
    data: kubeconfigData({ server: joined.proxy.url }, member.token),
  });
  const spec = { kubeconfigSecretRef: { name: secret.name }, heartbeatSeconds: 1 };
  await world.client.create(SYNC_TARGETS, { metadata: { name: joined.name }, spec });
  await joined.select();
  const root = await joined.place('id', `id {{ lookupClusterClaim "${CLUSTER_ID_CLAIM}" }}`);
  await joined.reports(root, 'the namespace kube-system cannot be read');
  expect(await configMap(root)).toBeUndefined();
  lift();
  await holds(root, `id ${memberId}`);
});

it('renews both tokens without disturbing a replica, and goes on with the new ones', async () => {
  const roots = await Promise.all(BOTH.map((joined) => joined.place('steady', 'steady')));
  await Promise.all(BOTH.map((joined, index) => joined.reports(roots[index]!, 'Compliant; notification')));
  await Promise.all(BOTH.map((joined) => joined.beats(3)));
  const observe = () =>
    Promise.all(
      BOTH.map(async (joined, index) => ({
        replica: await joined.replica(roots[index]!),
        object: await configMap(roots[index]!),
        conditions: conditionsOf(await world.client.get(SYNC_TARGETS, { name: joined.name })),
        cluster: await world.client.get(MANAGED_CLUSTERS, { name: joined.name }),
        watches: joined.proxy.count({ verb: 'watch' }),
      })),
    );
  const before = await observe();
  expect(before.map(({ conditions }) => conditions[0]?.reason)).toEqual(['Ready', 'Ready']);
  const oldTokens = await Promise.all(BOTH.map((joined) => joined.storedToken()));

  aheadMs = (SHORT_LIFETIME_SECONDS / 2 + 1) * 1000;
  const newTokens = await Promise.all(
    BOTH.map(async (joined, index) => {
      await eventually(async () => expect(await joined.storedToken()).not.toBe(oldTokens[index]));
      const token = await joined.storedToken();
      await joined.beats(1);
      await refuse(joined.credential.issuer, joined.name, oldTokens[index]!);
      await joined.beats(4);
      return token;
    }),
  );
  expect(await observe()).toEqual(before);

  for (const [index, joined] of BOTH.entries()) {
    await member.client.patch(
      CONFIG_MAPS,
      { namespace: 'default', name: roots[index]! },
      { data: { value: 'x' } },
    );
    await holds(roots[index]!, 'steady');
    await joined.reports(await joined.place('later', 'later'), 'Compliant; notification');
    expect(await joined.storedToken()).toBe(newTokens[index]);
  }
});

it('prefers ClusterClaims once the member has the API, and forgets one that is deleted', async () => {
  const { apiVersion, kind, plural } = CLUSTER_CLAIMS;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await apply(member, {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${CLUSTER_GROUP}` },
    spec: {
      group: CLUSTER_GROUP,
      scope: 'Cluster',
      names: { kind, plural },
      versions: [{ name: 'v1alpha1', served: true, storage: true, schema }],
    },
  });
  const state = (name: string, value: string) =>
    member.client.create(CLUSTER_CLAIMS, { metadata: { name }, spec: { value } });
  const everywhere = (check: (joined: Joined) => Promise<unknown>) => Promise.all(BOTH.map(check));
  onTestFinished(async () => {
    await member.kubectl(['delete', 'crd', `${plural}.${CLUSTER_GROUP}`]);
    await everywhere((joined) => joined.hasClaims({ region: 'south' }));
  });
  await everywhere((joined) => joined.setClaims({ region: 'south' }));
  await eventually(() => state('zone', 'z'));
  await everywhere((joined) => joined.hasClaims({ region: 'south', zone: 'z' }));
  await everywhere(async (joined) => {
    const claims = `{{ fromClusterClaim "zone" }} {{ fromClusterClaim "region" }} {{ fromClusterClaim "${CLUSTER_ID_CLAIM}" }}`;
    const object = `{{ empty (lookup "${apiVersion}" "${kind}" "" "${CLUSTER_ID_CLAIM}") }}`;
    await holds(await joined.place('mixed', `${claims} ${object}`), `z south ${memberId} true`);
  });

  await state(CLUSTER_ID_CLAIM, 'chosen');
  await everywhere((joined) => holds(`${joined.name}-mixed`, 'z south chosen false'));
  await member.client.delete(CLUSTER_CLAIMS, { name: 'zone' });
  await everywhere((joined) => joined.reports(`${joined.name}-mixed`, '"zone" not found'));
  await everywhere((joined) => joined.hasClaims({ [CLUSTER_ID_CLAIM]: 'chosen', region: 'south' }));
});
