import { createServer as createHttpServer, request as forward } from 'node:http';
import { connect, createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { SET_BINDINGS } from '../../src/api/cluster-resources.js';
import { conditionsOf } from '../../src/api/conditions.js';
import { stringAt, type JsonObject } from '../../src/api/json.js';
import {
  CONFIG_MAPS,
  LEASES,
  NAMESPACES,
  PLACEMENTS,
  POLICIES,
  SECRETS,
  SYNC_TARGETS,
} from '../../src/api/resources.js';
import { AGENT_SECRET, OWNER_LABEL } from '../../src/api/sync-target-names.js';
import { MEMBER_NAMESPACE, STOCK_TAINTS, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { KubeClient } from '../../src/kube/client.js';
import { connectionFromToken, type Endpoint } from '../../src/kube/connection.js';
import { startAgent } from '../../src/operator/agent.js';
import { systemClock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { freePort, LOOPBACK } from '../../src/sandbox/loopback.js';
import { startMember } from '../../src/sandbox/member.js';
import { joinLockOf } from '../../src/standalone/membership/join-lock.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import {
  formatStoredKubeconfig,
  kubeconfigData,
  parseStoredKubeconfig,
} from '../../src/standalone/sync-target/stored-kubeconfig.js';
import { forThisTest, idOf, listen, madeByJoins, runCluster } from '../support/fleet.js';
import { binding, definition, manifest, policy, templates } from '../support/objects.js';
import { HubProxy } from '../support/proxy.js';
import { borrowMember } from '../support/shared-servers.js';
import { eventually, World, type Scene, type WorldOptions } from '../support/world.js';

type JoinOptions = Partial<Parameters<typeof joinCluster>[0]>;

let world: World, scene: Scene, east: Hub, west: Hub;

async function setUp(options: WorldOptions = {}): Promise<void> {
  world = new World({
    ...options,
    operator: { standalone: { namespace: USUAL_NAMESPACE, pruneDelayMs: 0 } },
  });
  east = await forThisTest(borrowMember());
  west = await forThisTest(borrowMember());
  onTestFinished(() => world.stop());
  await world.start();
  scene = await world.scene(0);
  await world.client.create(NAMESPACES, { metadata: { name: USUAL_NAMESPACE } });
  await scene.create(manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }));
}

const join = (name: string, member: Hub, options: JoinOptions = {}) =>
  joinCluster({ name, hub: world.client, member: member.client, heartbeatSeconds: 1, ...options });
const joinCommand = (name: string, member: Hub, ...flags: string[]) =>
  runCluster(world.hub, 'join', name, '--member-kubeconfig', member.kubeconfigPath, ...flags);
const target = (name: string) => world.client.get(SYNC_TARGETS, { name });
const secretOf = (name: string) => ({ namespace: USUAL_NAMESPACE, name: `${name}-kubeconfig` });
const placed = (member: Hub, name: string) => member.client.get(CONFIG_MAPS, { namespace: 'default', name });
const arrives = (member: Hub, name: string) =>
  eventually(async () => expect(await placed(member, name)).toBeDefined());

function clientAt(endpoint: Endpoint, { token }: Hub): KubeClient {
  const client = new KubeClient(connectionFromToken({ ...endpoint, token }));
  onTestFinished(() => client.close());
  return client;
}

async function stored(server: Hub, secret: { namespace: string; name: string }): Promise<string> {
  return atob(stringAt(await server.client.get(SECRETS, secret), 'data', 'kubeconfig')!);
}

/** Waits for the reasons of the conditions Ready and Duplicate. */
const shows = (name: string, Ready: string, Duplicate: string) =>
  eventually(async () =>
    expect(
      Object.fromEntries(conditionsOf(await target(name)).map(({ type, reason }) => [type, reason])),
    ).toMatchObject({ Ready, Duplicate }),
  );

async function beats(name: string, count = 2): Promise<void> {
  const seen = new Set<string | undefined>();
  await eventually(async () =>
    expect(seen.add(stringAt(await target(name), 'status', 'lastHeartbeatTime')).size).toBeGreaterThan(count),
  );
}

/** Enforces a ConfigMap under one name. The Placement does not even wait for the cluster to be ready. */
async function place(cluster: string, name = `for-${cluster}`): Promise<void> {
  const objectDefinition = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'default', name } };
  const spec = {
    pruneObjectBehavior: 'DeleteAll',
    'object-templates': [{ complianceType: 'musthave', objectDefinition }],
  };
  const predicates = [
    { requiredClusterSelector: { labelSelector: { matchLabels: { [OWNER_LABEL]: cluster } } } },
  ];
  const tolerations = [{ key: STOCK_TAINTS.unreachable, operator: 'Exists' }];
  await scene.create(
    manifest(PLACEMENTS, name, { spec: { predicates, tolerations } }),
    policy(name, { remediationAction: 'enforce', ...templates(definition(spec, name)) }),
    binding(name, name, [name]),
  );
  await eventually(async () => expect(await replica(cluster, name)).toBeDefined());
}

const replica = (cluster: string, name: string) =>
  world.client.get(POLICIES, { namespace: cluster, name: scene.replicaName(name) });
const dataFor = (member: Hub, endpoint: Endpoint = { server: member.server, ca: member.ca }) =>
  kubeconfigData(endpoint, member.token);

/** As a GitOps tool would, with no command of ours. */
async function applyByHand(name: string, data: JsonObject, spec: JsonObject = {}): Promise<void> {
  await world.client.create(SECRETS, { metadata: secretOf(name), data });
  const access = { kubeconfigSecretRef: { name: secretOf(name).name }, heartbeatSeconds: 1 };
  await world.client.create(SYNC_TARGETS, { metadata: { name }, spec: { ...access, ...spec } });
}

function runAgent(cluster: string, member: Hub, kubeconfig: string) {
  return forThisTest(
    startAgent({
      cluster,
      hubKubeconfig: member.folder.write(`${cluster}.kubeconfig`, kubeconfig),
      member: connectionFromToken(member),
      log: createLogger({ level: 'warn', encoder: 'json', destination: { write: () => undefined } }),
    }),
  );
}

const warnedAbout = (name: string, reason = 'DuplicateCluster') =>
  eventually(async () =>
    expect(
      await world.hub.kubectl(['get', 'events', '-A', '--field-selector', `reason=${reason},type=Warning`]),
    ).toContain(`synctarget/${name}`),
  );

describe('the token of a join', () => {
  /** Stands for a proxy that takes only its own users' tokens. */
  async function refusingTokens(server: Hub): Promise<KubeClient> {
    const proxy = await forThisTest(HubProxy.start(server));
    proxy.fail({ plural: 'selfsubjectaccessreviews' }, 401, 'unknown token');
    return clientAt({ server: proxy.url }, server);
  }

  it('is not stored if it does not work, and leaves no account', async () => {
    await setUp();
    await expect(join('east', east, { member: await refusingTokens(east) })).rejects.toThrow(
      /does not work at .* unknown token/,
    );
    expect(await madeByJoins(world.hub, east)).toEqual([]);
  });

  it('leaves a working join as it was, whichever way the next one fails', async () => {
    await setUp();
    await join('east', east);
    await join('west', west, { agent: true });
    const before = await madeByJoins(world.hub, east, west);
    const refusingWrites = await forThisTest(HubProxy.start(world.hub));
    refusingWrites.fail({ verb: 'patch', plural: 'secrets' }, 403);
    const hub = await refusingTokens(world.hub);
    const failures: [string, Hub, JoinOptions, string][] = [
      ['east', east, { member: await refusingTokens(east) }, 'does not work'],
      ['east', east, { agent: true, hub }, 'does not work'],
      ['east', east, { heartbeatSeconds: 9999 }, 'heartbeatSeconds'],
      ['east', east, { hub: clientAt({ server: refusingWrites.url }, world.hub) }, 'staged failure'],
      ['west', west, { hub }, 'does not work'],
      ['west', west, { agent: false, member: await refusingTokens(west) }, 'does not work'],
      ['west', west, { agent: false, heartbeatSeconds: 9999 }, 'heartbeatSeconds'],
    ];
    for (const [name, member, options, message] of failures) {
      await expect(join(name, member, options)).rejects.toThrow(message);
      expect(await madeByJoins(world.hub, east, west)).toEqual(before);
    }
    await place('east');
    await arrives(east, 'for-east');
  });

  it('is tried at --server, unless only the operator can reach that', async () => {
    await setUp();
    const direct = await joinCommand('east', east, '--server', east.server.replace(LOOPBACK, 'localhost'));
    expect(direct).toMatchObject({ code: 0, stderr: '' });
    const away = await joinCommand('east', east, '--server', `https://${LOOPBACK}:${await freePort()}`);
    expect(away).toMatchObject({ code: 0, stderr: expect.stringContaining('valid, but could not be tried') });
    await expect(join('east', east, { server: west.server })).rejects.toThrow(/does not work.*certificate/);
    const member = clientAt({ server: east.server, ca: east.ca + west.ca }, east);
    await expect(join('east', east, { member, server: west.server })).rejects.toThrow('does not work');
  });

  it('is reported when the server shortens its life, and renewed in time', async () => {
    let aheadMs = 0;
    await setUp({ clock: { ...systemClock, now: () => Date.now() + aheadMs } });
    const short = await forThisTest(
      startMember({ apiServerFlags: ['--service-account-max-token-expiration=24h'] }),
    );
    const { code, stderr } = await joinCommand('short', short, '--heartbeat-seconds', '1');
    expect(code).toBe(0);
    expect(stderr).toContain('from 30 days to 24 hours. The operator renews it every 12 hours');
    const first = await stored(world.hub, secretOf('short'));
    aheadMs = 11 * 3_600_000;
    await beats('short');
    expect(await stored(world.hub, secretOf('short'))).toBe(first);
    aheadMs = 13 * 3_600_000;
    await eventually(async () => expect(await stored(world.hub, secretOf('short'))).not.toBe(first));
    aheadMs = 0;
    await place('short');
    await arrives(short, 'for-short');
  });

  it("is refused if an agent's heartbeats are too rare to renew it", async () => {
    await setUp({ hub: { apiServerFlags: ['--service-account-max-token-expiration=1h'] } });
    await expect(join('west', west, { agent: true, heartbeatSeconds: 3600 })).rejects.toThrow(
      '--heartbeat-seconds 600 or less',
    );
    expect((await join('west', west, { agent: true })).notes).toEqual([
      expect.stringContaining('to 60 minutes. The agent renews it every 30 minutes'),
    ]);
  });
});

describe('joining a cluster again', () => {
  it('is refused under another name in either mode, with no operator, unless it is allowed', async () => {
    await setUp();
    await world.stopOperator();
    await join('staging', east);
    await join('edge', west, { agent: true });
    const before = await madeByJoins(world.hub, east, west);
    expect(await joinCommand('prod', east)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/already joined as staging.*--allow-duplicate/),
    });
    await expect(join('prod', east, { agent: true })).rejects.toThrow('already joined as staging');
    await expect(join('prod', west)).rejects.toThrow('already joined as edge');
    await expect(join('edge', east, { agent: false })).rejects.toThrow('already joined as staging');
    expect(await madeByJoins(world.hub, east, west)).toEqual(before);

    expect(await joinCommand('prod', east, '--allow-duplicate')).toMatchObject({ code: 0 });
    await world.restart();
    await Promise.all([shows('staging', 'Ready', 'Allowed'), shows('prod', 'Ready', 'Allowed')]);
    expect(await runCluster(world.hub, 'list')).toMatchObject({ code: 0, stderr: '' });
    for (const name of ['staging', 'prod']) expect((await join(name, east)).mode).toBe('Push');
  });

  it('is refused also where an earlier release has recorded no id', async () => {
    await setUp();
    await world.stopOperator();
    await join('staging', east);
    await join('edge', west, { agent: true });
    for (const name of ['staging', 'edge'])
      await world.client.patch(SYNC_TARGETS, { name, subresource: 'status' }, { status: { memberId: null } });
    await expect(join('prod', east)).rejects.toThrow('already joined as staging:');
    await expect(join('prod', west)).rejects.toThrow('already joined as edge:');
    expect((await join('staging', east)).notes).toEqual([]);
  });

  it('lets one of several names win at once, and keeps a working token for one name', async () => {
    await setUp();
    const results = await Promise.allSettled(['a', 'b', 'c'].map((name) => join(name, east)));
    expect(
      results.flatMap((result) => (result.status === 'rejected' ? [result.reason.message] : [])),
    ).toEqual(Array(2).fill(expect.stringContaining('already joined as')));
    expect(await world.client.list(SYNC_TARGETS)).toHaveLength(1);

    await Promise.all([1, 2, 3].map(() => join('west', west)));
    const { token } = parseStoredKubeconfig(await stored(world.hub, secretOf('west')));
    const anchors = await west.client.list(SECRETS, { namespace: MEMBER_NAMESPACE });
    expect(anchors).toHaveLength(1);
    expect(Buffer.from(token!.split('.')[1]!, 'base64url').toString()).toContain(
      stringAt(anchors[0], 'metadata', 'uid'),
    );
  });

  it('takes over the lock of a join that was killed', async () => {
    await setUp();
    const lock = joinLockOf(USUAL_NAMESPACE, await idOf(east));
    await world.client.create(LEASES, { metadata: { ...lock }, spec: { leaseDurationSeconds: 1 } });
    await join('east', east);
    expect(await world.client.get(LEASES, lock)).toBeUndefined();
  });

  it('takes a cluster that was rebuilt at the same address for a new one', async () => {
    await setUp();
    let behind = east;
    const address = await listen(
      createServer((socket) => {
        const upstream = connect(Number(new URL(behind.server).port), LOOPBACK);
        socket.on('close', () => upstream.destroy());
        socket.pipe(upstream.on('error', () => socket.destroy())).pipe(socket);
      }),
    );
    const joinThere = () =>
      join('prod', behind, { member: clientAt({ server: `https://${address}`, ca: behind.ca }, behind) });
    await joinThere();
    await place('prod');
    await arrives(east, 'for-prod');

    behind = west;
    expect((await joinThere()).notes).toEqual([expect.stringContaining('was another cluster before')]);
    await arrives(west, 'for-prod');
    expect(await placed(east, 'for-prod')).toBeDefined();
    await eventually(async () =>
      expect(await target('prod')).toHaveProperty('status.memberId', await idOf(west)),
    );
    expect((await join('old', east)).notes).toEqual([]);
  });

  it('goes by what a restored hub knows', async () => {
    await setUp({ hub: {} });
    await join('east', east);
    const snapshot = await world.hub.snapshot();
    await join('west', west);
    await place('west');
    await arrives(west, 'for-west');
    await world.hub.restore(snapshot);

    await expect(join('other', east)).rejects.toThrow('already joined as east');
    await join('renamed', west);
    await Promise.all([shows('east', 'Ready', 'Unique'), shows('renamed', 'Ready', 'Unique')]);
    expect(await placed(west, 'for-west')).toBeDefined();
  });
});

describe('a SyncTarget that is applied by hand', () => {
  it('gets nothing while its cluster has another name, also after a restart, until it is allowed', async () => {
    await setUp();
    await join('staging', east);
    const proxy = await forThisTest(HubProxy.start(east));
    await applyByHand('prod', dataFor(east, { server: proxy.url }));
    await Promise.all([place('prod'), place('staging')]);
    await Promise.all([
      shows('prod', 'Duplicate', 'Held'),
      warnedAbout('prod'),
      arrives(east, 'for-staging'),
    ]);
    const { stdout, stderr } = await runCluster(world.hub, 'list');
    expect(stdout).toMatch(/^prod +Push +Duplicate/m);
    expect(stderr).toMatch(/^warning: prod: This cluster has already joined as staging.*\n$/);

    const lift = proxy.fail({ name: 'kube-system' }, 403);
    await world.restart();
    await beats('prod', 3);
    await Promise.all([shows('prod', 'Duplicate', 'Held'), shows('staging', 'Ready', 'Unique')]);
    expect(proxy.seen({ plural: 'configmaps' })).toEqual([]);
    expect(await placed(east, 'for-prod')).toBeUndefined();

    lift();
    await world.client.patch(SYNC_TARGETS, { name: 'prod' }, { spec: { allowDuplicate: true } });
    await Promise.all([arrives(east, 'for-prod'), shows('prod', 'Ready', 'Allowed')]);
  });

  it('is admitted alone of several that appear at once, and the next once it is removed', async () => {
    await setUp();
    await world.stopOperator();
    const names = ['a', 'b', 'c', 'd'];
    for (const name of names) await applyByHand(name, dataFor(east));
    await world.restart();
    const winnerOf = (left: string[]) =>
      eventually(async () => {
        const states = await Promise.all(
          left.map(async (name) => conditionsOf(await target(name))[0]?.reason),
        );
        expect(states.toSorted()).toEqual([...Array(left.length - 1).fill('Duplicate'), 'Ready']);
        return left[states.indexOf('Ready')]!;
      });
    const first = await winnerOf(names);
    await world.client.delete(SYNC_TARGETS, { name: first });
    await winnerOf(names.filter((name) => name !== first));
  });

  it('waits while the id of a new member cannot be read', async () => {
    await setUp();
    const proxy = await forThisTest(HubProxy.start(east));
    const lift = proxy.fail({ name: 'kube-system' }, 500);
    await applyByHand('east', dataFor(east, { server: proxy.url }));
    await place('east');
    await beats('east');
    await shows('east', 'Connecting', 'Unidentified');
    expect(proxy.seen({ plural: 'configmaps' })).toEqual([]);
    lift();
    await arrives(east, 'for-east');
  });

  it("is held, and loses nothing, when its Secret turns to another name's cluster", async () => {
    await setUp();
    await Promise.all([applyByHand('prod', dataFor(east)), applyByHand('staging', dataFor(west))]);
    await Promise.all([place('prod'), shows('staging', 'Ready', 'Unique')]);
    const reports = (verdict: string) =>
      eventually(async () =>
        expect(await replica('prod', 'for-prod')).toHaveProperty('status.compliant', verdict),
      );
    await reports('Compliant');
    const uids = async () =>
      [await placed(east, 'for-prod'), await replica('prod', 'for-prod')].map((each) =>
        stringAt(each, 'metadata', 'uid'),
      );
    const before = await uids();

    await world.client.patch(SECRETS, secretOf('prod'), { data: dataFor(west) });
    await Promise.all([shows('prod', 'Duplicate', 'Held'), reports('Pending')]);
    await beats('prod');
    await world.client.patch(SECRETS, secretOf('prod'), { data: dataFor(east) });
    await Promise.all([shows('prod', 'Ready', 'Unique'), reports('Compliant')]);
    expect(await uids()).toEqual(before);
    expect(await placed(west, 'for-prod')).toBeUndefined();
  });

  it('holds an agent too, which applies nothing until the other name is removed', async () => {
    await setUp();
    await join('staging', east);
    const spec = { mode: 'Agent', heartbeatSeconds: 1 };
    await world.client.create(SYNC_TARGETS, { metadata: { name: 'prod' }, spec });
    await place('prod');
    await runAgent('prod', east, formatStoredKubeconfig(world.hub, world.hub.token));
    await shows('prod', 'Duplicate', 'Held');
    await beats('prod', 3);
    expect(await placed(east, 'for-prod')).toBeUndefined();

    await world.client.delete(SYNC_TARGETS, { name: 'staging' });
    await Promise.all([shows('prod', 'Ready', 'Unique'), arrives(east, 'for-prod')]);
  });
});

describe('a name that has its cluster', () => {
  it('warns when its Secret moves it, and may not turn to a cluster that was renamed', async () => {
    await setUp();
    await applyByHand('dev', dataFor(east));
    await shows('dev', 'Ready', 'Unique');
    await world.client.patch(SECRETS, secretOf('dev'), { data: dataFor(west) });
    await warnedAbout('dev', 'MemberChanged');

    await join('old', east);
    await join('new', east, { allowDuplicate: true });
    await runCluster(world.hub, 'remove', 'old');
    await world.client.patch(SECRETS, secretOf('dev'), { data: dataFor(east) });
    await Promise.all([shows('dev', 'Duplicate', 'Held'), shows('new', 'Ready', 'Unique')]);
  });

  it('gives nothing to an agent on another cluster, which does not stand in for its own', async () => {
    await setUp();
    await join('edge', west, { agent: true });
    const kubeconfig = await stored(west, { namespace: MEMBER_NAMESPACE, name: AGENT_SECRET });
    await place('edge');
    const stray = await runAgent('edge', east, kubeconfig);
    await Promise.all([warnedAbout('edge'), shows('edge', 'HeartbeatLost', 'AgentOnOtherCluster')]);
    await stray.stop();

    await runAgent('edge', west, kubeconfig);
    await Promise.all([arrives(west, 'for-edge'), shows('edge', 'Ready', 'Unique')]);
    const again = await runAgent('edge', east, kubeconfig);
    await beats('edge', 3);
    await again.stop();
    await shows('edge', 'Ready', 'Unique');
    expect(await target('edge')).toHaveProperty('status.memberId', await idOf(west));
    expect(await placed(east, 'for-edge')).toBeUndefined();
  });

  it("prunes nothing that the cluster's other name wants", async () => {
    await setUp();
    await join('old', east);
    await join('new', east, { allowDuplicate: true });
    await Promise.all([place('old', 'shared'), place('old', 'only-old')]);
    await scene.patch(PLACEMENTS, 'shared', { spec: { predicates: null } });
    await Promise.all([arrives(east, 'shared'), arrives(east, 'only-old')]);
    await eventually(async () =>
      expect(await replica('new', 'shared')).toHaveProperty('status.compliant', 'Compliant'),
    );
    const before = await placed(east, 'shared');

    await runCluster(world.hub, 'drain', 'old');
    await eventually(async () => expect(await placed(east, 'only-old')).toBeUndefined());
    await eventually(() =>
      expect(world.logs).toContainEqual(
        expect.objectContaining({ cluster: 'old', object: 'default/shared', wantedBy: expect.any(String) }),
      ),
    );
    expect(await placed(east, 'shared')).toEqual(before);
  });

  it('leaves its Secret to another name that uses it', async () => {
    await setUp();
    await join('old', east);
    const spec = { kubeconfigSecretRef: { name: secretOf('old').name }, heartbeatSeconds: 1 };
    await world.client.create(SYNC_TARGETS, { metadata: { name: 'new' }, spec });
    await shows('new', 'Duplicate', 'Held');
    await runCluster(world.hub, 'remove', 'old');
    await shows('new', 'Ready', 'Unique');
    expect(await world.client.get(SECRETS, secretOf('old'))).not.toHaveProperty('metadata.ownerReferences');
  });
});

it('says so when the operator is installed in another namespace', async () => {
  await setUp();
  const name = 'governance-policy-propagator-standalone';
  await world.hub.kubectl([
    'create',
    'clusterrolebinding',
    name,
    `--clusterrole=${name}`,
    '--serviceaccount=gov:operator',
  ]);
  expect((await join('east', east)).notes).toEqual([expect.stringContaining('--operator-namespace gov')]);
});

it('keeps running the duplicates that an earlier release has joined, and warns', async () => {
  await setUp();
  await world.stopOperator();
  const names = ['prod', 'staging'];
  for (const name of names) {
    await join(name, east, { allowDuplicate: true });
    const ready = {
      type: 'Ready',
      status: 'True',
      reason: 'Ready',
      message: '',
      lastTransitionTime: '2026-01-01T00:00:00Z',
    };
    const status = { memberId: null, version: 'v1.34.0', conditions: [ready] };
    await world.client.patch(SYNC_TARGETS, { name }, { spec: { allowDuplicate: null } });
    await world.client.patch(SYNC_TARGETS, { name, subresource: 'status' }, { status });
  }
  await world.restart();
  for (const name of names) {
    await place(name);
    await Promise.all([arrives(east, `for-${name}`), shows(name, 'Ready', 'JoinedTwice'), warnedAbout(name)]);
  }
  expect((await runCluster(world.hub, 'list')).stderr).toContain(
    'warning: prod: This cluster has also joined as staging',
  );
  expect((await join('prod', east)).notes).toEqual([expect.stringContaining('also joined as staging')]);
  await expect(join('third', east)).rejects.toThrow('already joined as prod, staging');
});

it('works with the CRD of an earlier release, which drops the recorded id', async () => {
  await setUp({ hub: {} });
  const schema = '/spec/versions/0/schema/openAPIV3Schema/properties';
  const patch = ['spec/properties/allowDuplicate', 'status/properties/memberId'].map((field) => ({
    op: 'remove',
    path: `${schema}/${field}`,
  }));
  await world.hub.kubectl([
    'patch',
    'crd',
    'synctargets.policy-propagator.io',
    '--type=json',
    '-p',
    JSON.stringify(patch),
  ]);
  const allowed = { metadata: { name: 'x' }, spec: { mode: 'Agent', allowDuplicate: true } };
  await eventually(() =>
    expect(world.client.create(SYNC_TARGETS, allowed, { dryRun: true, strict: true })).rejects.toThrow(
      'unknown field',
    ),
  );
  await join('staging', east);
  await place('staging');
  await arrives(east, 'for-staging');
  await expect(join('prod', east)).rejects.toThrow('already joined as staging');
  await expect(join('prod', east, { allowDuplicate: true })).rejects.toThrow('spec.allowDuplicate');
  await applyByHand('prod', dataFor(east));
  await shows('prod', 'Duplicate', 'Held');
});

it.each(['Push', 'Agent'])("holds only the member that turns to another's id, in %s mode", async (mode) => {
  await setUp();
  const proxy = await forThisTest(HubProxy.start(west));
  let id = await idOf(west);
  const address = await listen(
    createHttpServer((request, response) => {
      const { url = '', method, headers } = request;
      if (url.endsWith('/namespaces/kube-system'))
        return void response.end(JSON.stringify({ metadata: { uid: id } }));
      const outgoing = forward(proxy.url + url, { method, headers }, (answer) => {
        response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
        answer.on('error', () => response.destroy()).pipe(response);
      });
      response.on('close', () => outgoing.destroy());
      request.pipe(outgoing.on('error', () => response.destroy()));
    }),
  );
  const liar = { ...west, server: `http://${address}` };
  await join('a-liar', west, { member: clientAt({ server: liar.server }, west), agent: mode === 'Agent' });
  if (mode === 'Agent')
    await runAgent('a-liar', liar, await stored(west, { namespace: MEMBER_NAMESPACE, name: AGENT_SECRET }));
  await join('victim', east);
  await shows('a-liar', 'Ready', 'Unique');

  id = await idOf(east);
  const isHeld = () =>
    mode === 'Agent'
      ? shows('a-liar', 'HeartbeatLost', 'AgentOnOtherCluster')
      : shows('a-liar', 'Duplicate', 'Held');
  await isHeld();
  await world.restart();
  await join('victim', east);
  await place('victim');
  await Promise.all([arrives(east, 'for-victim'), shows('victim', 'Ready', 'Unique')]);
  await isHeld();
});
