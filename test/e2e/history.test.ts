import { beforeAll, expect, test } from 'vitest';
import { stringAt, valueAt } from '../../src/api/json.js';
import { MANAGED_CLUSTERS, POLICIES, SECRETS } from '../../src/api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { formatMicros } from '../../src/history/micros.js';
import { Agent } from '../support/agent.js';
import { historyIs, idsAreIn, idsOn, REMOVED } from '../support/history.js';
import { definition, policy, secret, templates } from '../support/objects.js';
import { usePostgres } from '../support/postgres.js';
import { valueOf } from '../support/rendered.js';
import { holding, rollout, RolloutDriver } from '../support/rollout.js';
import { eventually, useWorld } from '../support/world.js';

const postgres = usePostgres();
const history = { secretNamespace: USUAL_NAMESPACE, api: { address: { host: '127.0.0.1', port: 0 } } };
const world = useWorld({ operator: { history } });
const DATABASE_SECRET = { namespace: USUAL_NAMESPACE, name: 'governance-policy-database' };

function switchOn() {
  const url = new URL(postgres.url);
  url.searchParams.set('sslmode', 'disable');
  return world.client.create(SECRETS, { metadata: DATABASE_SECRET, stringData: { connectionURL: url.href } });
}

beforeAll(async () => {
  await world.hub.kubectl(['create', 'namespace', USUAL_NAMESPACE]);
  await switchOn();
  await eventually(async () => expect(await world.metric('policy_propagator_history_database_up')).toBe(1));
});

test('a report is stored once through a new spec, a finer time, a posting agent and a restart', async () => {
  const scene = await world.scene(1);
  await scene.place(policy('p', templates(definition({ version: 1 }))));
  const first = await idsAreIn(postgres.url, scene, 'p');
  const agent = new Agent(scene, 'p');
  const nanos = await agent.report('NonCompliant; first');
  await historyIs(postgres.url, scene, ['NonCompliant: first']);

  await scene.patch(POLICIES, 'p', { spec: templates(definition({ version: 2 })) });
  await eventually(async () => expect((await idsOn(scene, 'p')).templates).not.toEqual(first.templates));
  await agent.write('settings', []);
  await agent.report('NonCompliant; first', { nanos: nanos + 900n });
  const post = (event: object, parent: object | null = { id: Number(first.parent) }) =>
    fetch(`http://127.0.0.1:${world.operator.historyApiPort}/api/v1/compliance-events`, {
      method: 'POST',
      headers: { authorization: `Bearer ${world.hub.token}` },
      body: JSON.stringify({
        cluster: { name: scene.a, cluster_id: 'claimed' },
        parent_policy: parent,
        policy: { id: Number(first.templates[0]) },
        event,
      }),
    }).then(({ status }) => status);
  const same = { compliance: 'NonCompliant', message: 'first', timestamp: formatMicros(nanos / 1000n + 3n) };
  expect([await post(same), await post(same, null)]).toEqual([409, 409]);

  await world.restart();
  await agent.report('Compliant; second');
  await historyIs(postgres.url, scene, ['NonCompliant: first', 'Compliant: second']);
  const specs = await postgres.query('SELECT spec FROM compliance_history WHERE cluster = $1 ORDER BY time', [
    scene.a,
  ]);
  expect(specs).toEqual([{ spec: { version: 1 } }, { spec: { version: 2 } }]);

  await scene.delete(POLICIES, 'p');
  await historyIs(postgres.url, scene, ['NonCompliant: first', 'Compliant: second', REMOVED]);
  expect(
    await post({
      compliance: 'Disabled',
      message: REMOVED.slice('Disabled: '.length),
      timestamp: new Date(Date.now() + 3_600_000).toISOString(),
    }),
  ).toBe(409);
});

test('a template that goes away is Disabled, even if its cluster is ahead of our clock', async () => {
  const scene = await world.scene(1);
  await scene.place(policy('p', templates(definition(), definition({}, 'extra'))));
  const agent = new Agent(scene, 'p');
  await agent.report('Compliant; stays');
  await agent.report('NonCompliant; goes', {
    template: 'extra',
    nanos: BigInt(Date.now() + 3_600_000) * 1_000_000n,
  });
  await scene.patch(POLICIES, 'p', { spec: templates(definition()) });
  await historyIs(postgres.url, scene, [
    'Compliant: stays',
    'NonCompliant: goes',
    'Disabled: The policy was removed from the parent policy',
  ]);
});

test('a status without details is recorded when it changes, also while the operator is away', async () => {
  const scene = await world.scene(2);
  await scene.place(policy('p'));
  const line = (verdict: string) => `${verdict}: The policy's status is ${verdict}`;
  for (const cluster of scene.clusters) await scene.report('p', cluster, 'NonCompliant');
  for (const cluster of scene.clusters) await historyIs(postgres.url, scene, [line('NonCompliant')], cluster);

  await world.stopOperator();
  await scene.report('p', scene.a, 'Compliant');
  await scene.decide('p', [scene.a]);
  await scene.delete(POLICIES, scene.replicaName('p'), scene.b);
  await world.restart();
  await historyIs(postgres.url, scene, [line('NonCompliant'), line('Compliant')]);
  await historyIs(postgres.url, scene, [line('NonCompliant'), REMOVED], scene.b);
  const clusters = await postgres.query('SELECT cluster_id FROM clusters WHERE name = ANY ($1)', [
    scene.clusters,
  ]);
  expect(clusters).toEqual([{ cluster_id: 'unknown' }, { cluster_id: 'unknown' }]);
});

const identify = (name: string, value?: string) =>
  world.client.patch(
    MANAGED_CLUSTERS,
    { name, subresource: 'status' },
    { status: { clusterClaims: value === undefined ? null : [{ name: 'id.k8s.io', value }] } },
  );
const filedAs = (cluster: string, expected: readonly string[]) =>
  eventually(async () => {
    const sql = `SELECT cluster_id || ' ' || message AS line FROM compliance_history WHERE cluster = $1 ORDER BY time, id`;
    expect((await postgres.query(sql, [cluster])).map(({ line }) => line)).toEqual(expected);
  });

test("a cluster that gets an id keeps its earlier events, and takes no other cluster's", async () => {
  const scene = await world.scene(4);
  const [twin, otherTwin, late, nameless] = scene.clusters as [string, string, string, string];
  await scene.place(policy('p'));
  const agents = new Map(scene.clusters.map((name) => [name, new Agent(scene, 'p', name)]));
  for (const [name, agent] of agents) await agent.report(`NonCompliant; ${name}`);
  for (const name of scene.clusters) await filedAs(name, [`unknown ${name}`]);
  const rows = () =>
    postgres.query('SELECT id, name FROM clusters WHERE name = ANY ($1) ORDER BY id', [scene.clusters]);
  const before = await rows();

  await Promise.all([identify(twin, 'shared'), identify(otherTwin, 'shared')]);
  for (const name of [twin, otherTwin]) await filedAs(name, [`shared ${name}`]);
  await world.stopOperator();
  await identify(late, 'own');
  await world.restart();
  await filedAs(late, [`own ${late}`]);
  for (const agent of agents.values()) await agent.report('Compliant; next');
  for (const name of [twin, otherTwin]) await filedAs(name, [`shared ${name}`, 'shared next']);
  await filedAs(late, [`own ${late}`, 'own next']);
  await filedAs(nameless, [`unknown ${nameless}`, 'unknown next']);
  expect(await rows()).toEqual(before);
});

test('events from a gap in the id join the others, and those of an earlier id keep it', async () => {
  const scene = await world.scene(1);
  await scene.place(policy('p'));
  const agent = new Agent(scene, 'p');
  await agent.report('Compliant; one');
  await filedAs(scene.a, ['unknown one']);
  await identify(scene.a, 'first');
  await filedAs(scene.a, ['first one']);

  await identify(scene.a);
  await world.settle();
  await agent.report('Compliant; two');
  await filedAs(scene.a, ['first one', 'unknown two']);
  await identify(scene.a, 'first');
  await filedAs(scene.a, ['first one', 'first two']);

  await identify(scene.a, 'second');
  await world.settle();
  await agent.report('Compliant; three');
  await filedAs(scene.a, ['first one', 'first two', 'second three']);
});

test('a long past moves to an id that has events already, past a duplicate and an id that cannot be stored', async () => {
  const scene = await world.scene(2);
  await identify(scene.a, 'known');
  await world.settle();
  await scene.place(policy('p'));
  await new Agent(scene, 'p').report('Compliant; one');
  await new Agent(scene, 'p', scene.b).report('Compliant; other');
  await Promise.all([filedAs(scene.a, ['known one']), filedAs(scene.b, ['unknown other'])]);
  await world.stopOperator();
  // The first of these is the same event as the one that is stored.
  await postgres.query(
    `WITH earlier AS (INSERT INTO clusters (name, cluster_id) VALUES ($1, 'unknown') RETURNING id)
     INSERT INTO compliance_events (cluster_id, policy_id, parent_policy_id, compliance, message, message_hash, timestamp)
     SELECT earlier.id, policy_id, parent_policy_id, compliance, message, message_hash, timestamp + n * interval '1 ms'
     FROM earlier, generate_series(0, 4500) n, compliance_events WHERE cluster_id = (SELECT id FROM clusters WHERE name = $1)`,
    [scene.a],
  );
  const wide = crypto.getRandomValues(new Uint16Array(1024));
  await identify(scene.b, String.fromCodePoint(...Array.from(wide, (code) => 0x20000 + (code % 40_000))));
  await world.restart();
  const sql =
    'SELECT cluster_id, count(*)::int FROM compliance_history WHERE cluster = $1 GROUP BY 1 ORDER BY 1';
  await eventually(async () =>
    expect(await postgres.query(sql, [scene.a])).toEqual([
      { cluster_id: 'known', count: 4501 },
      { cluster_id: 'unknown', count: 1 },
    ]),
  );
  // The tests that follow count lost events from zero.
  await identify(scene.b);
  await world.restart();
});

test('awkward reports block no other, and a long one is stored once', async () => {
  const scene = await world.scene(1);
  await scene.place(policy('p'));
  const agent = new Agent(scene, 'p');
  const long = Buffer.from(crypto.getRandomValues(new Uint8Array(50_000))).toString('hex');
  await agent.write('settings', [{ eventName: 'no-time', message: 'Compliant; undated' }]);
  await agent.report('Compliant; unstorable name', { template: long });
  await agent.report('NonCompliant; a\0b');
  await agent.report(`NonCompliant; ${long}`);
  await eventually(async () =>
    expect(await world.metric('policy_propagator_history_lost_events_total{reason="unstorable"}')).toBe(2),
  );
  await world.restart();
  await agent.report('Terminating; last');
  await historyIs(postgres.url, scene, [
    'NonCompliant: a\ufffdb',
    `NonCompliant: ${long}`,
    'NonCompliant: Terminating; last',
  ]);
});

test('no secret reaches a stored spec, and a new key makes no new version', async () => {
  const scene = await world.scene(1);
  await scene.create(secret('db', { password: 'hunter2-history' }));
  const spec = {
    value: '<<hub fromSecret "" "db" "password" hub>>',
    clear: 'pw=<<hub (lookup "v1" "Secret" "" "db").data.password | base64dec hub>>',
  };
  await scene.place(policy('p', templates(definition(spec))));
  const before = await idsAreIn(postgres.url, scene, 'p');
  expect(before.spec).toEqual({ value: '[redacted]', clear: 'pw=[redacted]' });

  const ciphertext = valueOf(await scene.replica('p', scene.a));
  await scene.patch(
    SECRETS,
    KEY_SECRET_NAME,
    { metadata: { annotations: { [ANNOTATIONS.lastRotated]: '2020-01-01T00:00:00Z' } } },
    scene.a,
  );
  await eventually(async () => expect(valueOf(await scene.replica('p', scene.a))).not.toBe(ciphertext));
  expect(await idsAreIn(postgres.url, scene, 'p')).toEqual(before);

  // A new process has never seen the old value, which is still in the replica when it goes.
  await world.stopOperator();
  await new Agent(scene, 'p').report('Compliant; unseen');
  await scene.delete(POLICIES, 'p');
  await world.restart();
  await historyIs(postgres.url, scene, ['Compliant: unseen', REMOVED]);
  expect(
    await postgres.query('SELECT DISTINCT spec FROM compliance_history WHERE cluster = $1', [scene.a]),
  ).toEqual([{ spec: before.spec }]);
  expect(JSON.stringify(await postgres.query('SELECT spec FROM specs'))).not.toMatch(
    /hunter2|aHVudGVyMi|ocm_encrypted/,
  );
});

test('without its database a replica keeps the ids of what has not changed, and gets the rest later', async () => {
  const scene = await world.scene(2);
  const definitions = (n: number) =>
    templates(definition({ n: 0 }), definition({ n }, 'changing'), { kind: 'Incomplete' });
  await scene.place(policy('p', definitions(1)));
  const { parent, templates: ids } = await idsAreIn(postgres.url, scene, 'p');
  expect(ids).toEqual([expect.any(String), expect.any(String), undefined]);
  expect((await idsAreIn(postgres.url, scene, 'p', scene.b)).templates).toEqual(ids);

  await world.client.delete(SECRETS, DATABASE_SECRET);
  await eventually(async () =>
    expect(await world.metric('policy_propagator_history_database_configured')).toBe(0),
  );
  await scene.patch(POLICIES, 'p', { spec: definitions(2) });
  await eventually(async () =>
    expect(await idsOn(scene, 'p')).toEqual({ parent, templates: [ids[0], undefined, undefined] }),
  );

  await switchOn();
  await eventually(async () => expect((await idsOn(scene, 'p')).templates[1]).toMatch(/^\d+$/));
  await scene.patch(POLICIES, 'p', { spec: definitions(1) });
  await eventually(async () => expect(await idsOn(scene, 'p')).toEqual({ parent, templates: ids }));
});

test('a replica that a rollout holds gets its ids, and not the change', async () => {
  const scene = await world.scene(1);
  const p = new RolloutDriver(scene);
  await world.client.delete(SECRETS, DATABASE_SECRET);
  await eventually(async () =>
    expect(await world.metric('policy_propagator_history_database_configured')).toBe(0),
  );
  await scene.place(policy('p', holding('v1')));
  await p.reaches('v1', scene.a);
  await scene.create(rollout('p', { paused: true }));
  await p.edit('v2');
  const { revision } = await p.shows({ phase: 'Paused', observedPolicies: [{ generation: 2 }] });
  expect(await idsOn(scene, 'p')).toEqual({ templates: [undefined] });

  await switchOn();
  expect((await idsAreIn(postgres.url, scene, 'p')).spec).toEqual({ value: 'v1' });
  expect(valueOf(await scene.replica('p', scene.a))).toBe('v1');
  await p.shows({ phase: 'Paused', revision });
});

test('a replica whose ids are known is written once', async () => {
  const scene = await world.scene(2);
  await scene.place(policy('p'), [scene.a]);
  await idsAreIn(postgres.url, scene, 'p');
  await scene.decide('p', scene.clusters);
  await idsAreIn(postgres.url, scene, 'p', scene.b);
  const replica = await scene.replica('p', scene.b);
  expect([valueAt(replica, 'metadata', 'generation'), stringAt(replica, 'metadata', 'namespace')]).toEqual([
    1,
    scene.b,
  ]);
  expect(world.proxy.count({ verb: 'update', namespace: scene.b })).toBe(0);
});

test('retention prunes old events but the current state, and they do not come back', async () => {
  const scene = await world.scene(1);
  await scene.place(policy('p', templates(definition(), definition({}, 'quiet'))));
  const agent = new Agent(scene, 'p');
  const daysAgo = (days: number) => BigInt(Date.now() - days * 86_400_000) * 1_000_000n;
  await agent.report('NonCompliant; old and current', { template: 'quiet', nanos: daysAgo(50) });
  await agent.report('NonCompliant; old', { nanos: daysAgo(40) });
  await agent.report('Compliant; recent', { nanos: daysAgo(2) });
  await historyIs(postgres.url, scene, [
    'NonCompliant: old and current',
    'NonCompliant: old',
    'Compliant: recent',
  ]);

  await world.restart({ history: { ...history, retentionMs: 30 * 86_400_000 } });
  await agent.report('Compliant; new');
  await historyIs(postgres.url, scene, [
    'NonCompliant: old and current',
    'Compliant: recent',
    'Compliant: new',
  ]);
});
