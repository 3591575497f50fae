import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ANSIBLE_JOBS, JOB_NAME_LABEL, POLICY_AUTOMATIONS } from '../../src/api/automation.js';
import { decodeObject } from '../../src/api/json-codec.js';
import { stringAt, type JsonObject } from '../../src/api/json.js';
import {
  LEASES,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_ROLLOUTS,
  POLICY_SETS,
  SECRETS,
} from '../../src/api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME } from '../../src/api/well-known.js';
import { shardCountOf } from '../../src/hub/sharding/shard-count.js';
import { LEASE_NAME, leaseNameOf } from '../../src/hub/sharding/shard-lease.js';
import { shardOf } from '../../src/hub/sharding/shard.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { startOperator } from '../../src/operator/operator.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import type { Operator } from '../../src/operator/running-operator.js';
import type { LeaseTimings } from '../../src/runtime/leader-election.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Agent } from '../support/agent.js';
import { ANSIBLE_JOB_CRD, automation } from '../support/ansible.js';
import { historyIs, REMOVED } from '../support/history.js';
import { binding, policy, policySet, secret, selecting, setSubject } from '../support/objects.js';
import { usePostgres, withRealPostgres } from '../support/postgres.js';
import { rendersAs, valued } from '../support/rendered.js';
import { labelByName, override, rollout, RolloutDriver, wave } from '../support/rollout.js';
import { eventually, World, type Scene } from '../support/world.js';

const TIMINGS: LeaseTimings = { durationMs: 6000, renewDeadlineMs: 5000, retryMs: 200 };
const WAITING = 'Waiting until shard 0 runs with the same --shards';

const world = new World();
beforeAll(async () => {
  await world.start();
  await world.stopOperator();
});
afterAll(() => world.stop());

interface Shard extends Operator {
  readonly logged: (message: string) => JsonObject[];
}

async function startShard(scene: Scene, shard: number, shards: number, databaseUrl?: string): Promise<Shard> {
  const logs: JsonObject[] = [];
  const destination = { write: (line: string): void => void logs.push(decodeObject(line)) };
  const operator = await startOperator(
    {
      connection: connectionFromToken({ server: world.proxy.url, token: world.hub.token }),
      log: createLogger({ level: 'info', encoder: 'json', destination }),
    },
    {
      ...DEFAULT_OPTIONS,
      sharding: { shards, shard },
      history: { ...DEFAULT_OPTIONS.history, databaseUrl },
      leaderElection: { namespace: scene.namespace, timings: TIMINGS },
    },
  );
  onTestFinished(() => operator.stop());
  return {
    ...operator,
    logged: (message) => logs.filter((record) => Object.values(record).includes(message)),
  };
}

const leads = async ({ metrics }: Shard): Promise<boolean> =>
  /^leader_election_master_status\{.*\} 1$/m.test(await metrics.text());

/** The root of each compliance series of this type. */
async function reported({ metrics }: Shard, scene: Scene, type: string): Promise<string[]> {
  const series = new RegExp(`policy="([^"]+)",policy_namespace="${scene.namespace}",type="${type}"`, 'g');
  return [...(await metrics.text()).matchAll(series)].map(([, name = '']) => name).sort();
}

test('shards split the roots, and a change of their number loses and rewrites nothing', async () => {
  const scene = await world.scene(2);
  const candidates = Array.from({ length: 40 }, (_, index) => `p${index}`);
  const shares = [0, 1, 2].map((shard) =>
    candidates
      .filter((name) => shardOf({ namespace: scene.namespace, name }, 3) === shard)
      .slice(0, 2)
      .sort(),
  );
  const roots = shares.flat();
  await scene.create(
    selecting('all', scene.clusters),
    policySet('all', roots),
    binding('all', 'all', [setSubject('all')]),
    roots.map((name) => policy(name, valued('protect "hunter2"'))),
  );
  const [first, second, third] = await Promise.all([
    startShard(scene, 0, 3),
    startShard(scene, 1, 3),
    startShard(scene, 2, 3),
  ]);

  // Together they place and roll up everything, and each holds only its share.
  for (const name of roots)
    for (const cluster of scene.clusters) await scene.report(name, cluster, 'Compliant');
  await eventually(async () =>
    expect(await scene.statusOf(POLICY_SETS, 'all')).toMatchObject({ compliant: 'Compliant' }),
  );
  for (const [index, shard] of [first, second, third].entries()) {
    const share = shares[index] ?? [];
    expect(await shard.metrics.text()).toMatch(/^policy_propagator_shards 3$/m);
    expect(await reported(shard, scene, 'root')).toEqual(share);
    expect(await reported(shard, scene, 'propagated')).toEqual([...share, ...share].sort());
  }

  // One cause gives one rotation, which every shard follows and announces.
  const specOf = async (name: string): Promise<string> =>
    JSON.stringify((await scene.replica(name, scene.a)).spec);
  const specs = await Promise.all(roots.map(specOf));
  await scene.patch(
    SECRETS,
    KEY_SECRET_NAME,
    { metadata: { annotations: { [ANNOTATIONS.lastRotated]: null } } },
    scene.a,
  );
  for (const name of roots) {
    await eventually(async () => {
      expect(specs).not.toContain(await specOf(name));
      const trigger = stringAt(
        await scene.get(POLICIES, name),
        'metadata',
        'annotations',
        ANNOTATIONS.triggerUpdate,
      );
      expect(trigger).toContain(`rotate-key-${scene.a}-`);
    });
  }
  expect([first, second, third].map(({ logged }) => logged('Rotated an encryption key').length)).toEqual([
    1, 0, 0,
  ]);

  const namespaces = [scene.namespace, ...scene.clusters];
  const versions = await world.versions(namespaces);
  /** A new root for each of these shards, placed and rolled up, shows that they have met all earlier changes. */
  const expectUnchanged = async (working: readonly number[], shards: number): Promise<void> => {
    const probe = await world.scene(1);
    for (const shard of working) {
      const name =
        candidates.find((name) => shardOf({ namespace: probe.namespace, name }, shards) === shard) ?? '';
      await probe.place(policy(name));
      await probe.report(name, probe.a, 'Compliant');
      await eventually(async () =>
        expect(await probe.statusOf(POLICIES, name)).toMatchObject({ compliant: 'Compliant' }),
      );
    }
    expect(await world.versions(namespaces)).toEqual(versions);
  };

  // The others go on without shard 0, and leave its replicas alone. A shard of another count waits.
  await first.stop();
  const secondOfTwo = await startShard(scene, 1, 2);
  await expectUnchanged([1, 2], 3);
  await second.stop();
  await expectUnchanged([2], 3);
  expect(await leads(secondOfTwo)).toBe(false);

  // From three to two: the shard that is still running gives way first.
  const firstOfTwo = await startShard(scene, 0, 2);
  await eventually(async () => expect(await leads(firstOfTwo)).toBe(true));
  expect(stringAt(await scene.get(LEASES, leaseNameOf(2)), 'spec', 'holderIdentity') ?? '').toBe('');
  expect([await third.ended, await leads(third)]).toEqual(['shards-changed', false]);
  await expectUnchanged([0, 1], 2);
  expect(secondOfTwo.logged(WAITING)).toMatchObject([{ shards: 2, published: 3 }]);

  // From two to one, past a holder that never releases its Lease.
  await Promise.all([firstOfTwo.stop(), secondOfTwo.stop()]);
  await scene.patch(LEASES, leaseNameOf(1), { spec: { holderIdentity: 'killed', leaseDurationSeconds: 2 } });
  const startedAt = performance.now();
  const only = await startShard(scene, 0, 1);
  await eventually(async () => expect(await leads(only)).toBe(true));
  expect(performance.now() - startedAt).toBeGreaterThan(2000);
  await expectUnchanged([0], 1);
  expect(await reported(only, scene, 'root')).toEqual(roots.toSorted());
  await eventually(async () => expect(shardCountOf(await scene.get(LEASES, LEASE_NAME))).toBeUndefined());
}, 90_000);

withRealPostgres.describe('with history', () => {
  const postgres = usePostgres();

  test("shard 0 stages a set whose policies are other shards', and hands them back", async () => {
    const scene = await world.scene(2);
    const { namespace, a, b } = scene;
    const candidates = Array.from({ length: 60 }, (_, index) => `p${index}`);
    const roots = [1, 2].map(
      (shard) => candidates.find((name) => shardOf({ namespace, name }, 3) === shard) ?? '',
    );
    const [one = '', other = ''] = roots;
    const all = new RolloutDriver(scene, 'all');
    const setPassword = (password: string): Promise<unknown> =>
      scene.patch(SECRETS, 'db', { stringData: { password } });
    const reach = async (value: string, cluster: string): Promise<void> => {
      for (const root of roots) await rendersAs(scene, root, value, cluster);
    };
    await labelByName(scene);
    await scene.create(
      secret('db', { password: 'hunter-one' }),
      roots.map((name) => policy(name, valued('(lookup "v1" "Secret" "" "db").data.password | base64dec'))),
      selecting('all', scene.clusters),
      policySet('all', roots),
      binding('all', 'all', [setSubject('all')]),
    );
    const shards = await Promise.all([0, 1, 2].map((shard) => startShard(scene, shard, 3, postgres.url)));
    for (const cluster of scene.clusters) await reach('hunter-one', cluster);

    const targetRef = { kind: 'PolicySet', name: 'all' };
    await scene.create(rollout('all', { targetRef, waves: [wave('canary', [a])], maxRemovals: 0 }));
    await setPassword('hunter-two');
    await reach('hunter-two', a);
    await all.report(a, 'Compliant; first', one);
    await all.shows({ currentWave: 'canary', progress: '0/2', policies: roots.toSorted() });
    await historyIs(postgres.url, scene, ['Compliant: first']);
    await reach('hunter-one', b);
    await all.report(a, 'Compliant; second', other);
    await reach('hunter-two', b);
    for (const root of roots) await all.report(b, undefined, root);
    await all.shows({ phase: 'Complete' });

    // Shard 0 now also reports and records these roots.
    await eventually(async () =>
      expect(await scene.statusOf(POLICIES, one)).toMatchObject({ compliant: 'Compliant' }),
    );
    const series = await Promise.all(shards.map((shard) => reported(shard, scene, 'propagated')));
    expect(series).toEqual([[one, one, other, other].sort(), [], []]);
    await historyIs(postgres.url, scene, ['Compliant: first', 'Compliant: second']);
    expect(JSON.stringify(await postgres.query('SELECT spec FROM specs'))).not.toContain('hunter-');

    await scene.create(override('o', [a], { policyName: one, exempt: true }));
    await all.shows({ removals: { held: true, sample: [a] } });
    await eventually(async () =>
      expect(await scene.statusOf(POLICY_OVERRIDES, 'o')).toMatchObject({ matched: 1 }),
    );
    await scene.placedOn(one, [a, b]);

    await shards[0]?.stop();
    await scene.delete(POLICY_ROLLOUTS, 'all');
    await scene.placedOn(one, [b]);
    await setPassword('hunter-three');
    await reach('hunter-three', b);
  }, 90_000);

  test('random values survive a hand-off to shard 0 and back', async () => {
    const scene = await world.scene(1);
    const name =
      [...'abcdefghijklmnop'].find((one) => shardOf({ namespace: scene.namespace, name: one }, 2) === 1) ??
      '';
    await scene.create(policySet('all', [name]));
    await scene.place(policy(name, valued('randAlpha 16')));
    const shards = await Promise.all([0, 1].map((shard) => startShard(scene, shard, 2)));
    await scene.report(name, scene.a, 'Compliant');
    const before = await scene.replica(name, scene.a);
    const isReportedBy = async (owner: number, compliant: 'Compliant' | 'NonCompliant'): Promise<void> => {
      await eventually(async () =>
        expect(await Promise.all(shards.map((shard) => reported(shard, scene, 'root')))).toEqual(
          shards.map((_, shard) => (shard === owner ? [name] : [])),
        ),
      );
      await scene.report(name, scene.a, compliant);
      await eventually(async () => expect(await scene.statusOf(POLICIES, name)).toMatchObject({ compliant }));
    };
    await scene.create(rollout('all', { targetRef: { kind: 'PolicySet', name: 'all' }, maxRemovals: 0 }));
    await new RolloutDriver(scene, 'all').shows({ phase: 'Complete' });
    await isReportedBy(0, 'NonCompliant');
    await scene.delete(POLICY_ROLLOUTS, 'all');
    await isReportedBy(1, 'Compliant');
    expect((await scene.replica(name, scene.a)).spec).toEqual(before.spec);
  });

  test('each event is recorded once and each automation fires once, through a change of number', async () => {
    const scene = await world.scene(1);
    const { namespace } = scene;
    const candidates = Array.from({ length: 60 }, (_, index) => `p${index}`);
    const roots = [0, 1, 2].map(
      (shard) => candidates.find((name) => shardOf({ namespace, name }, 3) === shard) ?? '',
    );
    await scene.create(ANSIBLE_JOB_CRD);
    await eventually(() => world.client.list(ANSIBLE_JOBS));
    for (const name of roots) {
      await scene.place(policy(name));
      await scene.create(automation(name, name, 'once'));
    }
    const start = (shards: number): Promise<Shard[]> =>
      Promise.all(
        Array.from({ length: shards }, (_, shard) => startShard(scene, shard, shards, postgres.url)),
      );
    const agents = roots.map((name) => new Agent(scene, name));
    const events: string[] = [];
    const reportAll = async (when: string): Promise<void> => {
      for (const agent of agents) {
        await agent.report(`NonCompliant; ${agent.root} ${when}`);
        events.push(`NonCompliant: ${agent.root} ${when}`);
      }
    };

    const three = await start(3);
    await reportAll('under three');
    await historyIs(postgres.url, scene, events);
    for (const name of roots) {
      await scene.report(name, scene.a, 'NonCompliant');
      await eventually(async () =>
        expect(stringAt(await scene.get(POLICY_AUTOMATIONS, name), 'spec', 'mode')).toBe('disabled'),
      );
    }

    // Only a sweep finds these. It must not take the replicas that its shard does not cache for removed.
    await Promise.all(three.map((shard) => shard.stop()));
    await reportAll('under none');
    await start(2);
    await historyIs(postgres.url, scene, events);
    for (const name of roots) await scene.delete(POLICIES, name);
    await historyIs(postgres.url, scene, [...events, ...roots.map(() => REMOVED)]);

    const jobs = await world.client.list(ANSIBLE_JOBS, { namespace });
    const firedBy = jobs.map((job) => stringAt(job, 'metadata', 'labels', JOB_NAME_LABEL));
    expect(firedBy.sort()).toEqual(roots.toSorted());
    expect(world.proxy.count({ verb: 'create', plural: ANSIBLE_JOBS.plural })).toBe(roots.length);
  }, 90_000);
});
