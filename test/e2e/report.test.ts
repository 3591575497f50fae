import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { projectPath } from '../../src/api/project-path.js';
import { MANAGED_CLUSTERS, POLICIES, POLICY_OVERRIDES } from '../../src/api/resources.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { Agent } from '../support/agent.js';
import { definition, manifest, policy, templates } from '../support/objects.js';
import { usePostgres, withRealPostgres } from '../support/postgres.js';
import { lists, seedHistory } from '../support/report-history.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const database = usePostgres();
const world = useWorld();
const home = new ScratchFolder();
afterAll(() => home.remove());

const start = () => world.restart({ history: { secretNamespace: 'unused', databaseUrl: database.url } });
beforeAll(async () => {
  await start();
  await eventually(async () =>
    expect(await world.metric('policy_propagator_history_database_writable')).toBe(1),
  );
});

async function run(...args: string[]) {
  const child = spawn(process.execPath, [projectPath('bin/policy-propagator.js'), ...args], {
    env: { HOME: home.path, DATABASE_URL: database.url, TZ: 'Asia/Tokyo' },
  });
  const [out, err, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { out, err, status };
}
const reportOf = async (...args: string[]) => JSON.parse((await run('report', '-o', 'json', ...args)).out);

const override = (name: string, spec: object) =>
  manifest(POLICY_OVERRIDES, name, {
    spec: { policyName: 'p', reason: 'accepted', clusterSelector: { matchLabels: { env: 'dev' } }, ...spec },
  });
const label = (name: string, env: string) =>
  world.client.patch(MANAGED_CLUSTERS, { name }, { metadata: { labels: { env } } });
const setAvailable = (name: string, status: string) =>
  world.client.patch(
    MANAGED_CLUSTERS,
    { name, subresource: 'status' },
    {
      status: {
        conditions: [
          {
            type: 'ManagedClusterConditionAvailable',
            status,
            reason: 'Test',
            message: '',
            lastTransitionTime: '2020-01-01T00:00:00Z',
          },
        ],
      },
    },
  );
const rowsAre = (sql: string, scene: Scene, expected: unknown[][]) =>
  eventually(async () =>
    expect((await database.query(sql, [scene.namespace])).map(Object.values)).toEqual(expected),
  );
const overridesAre = (scene: Scene, expected: unknown[][]) =>
  rowsAre(
    'SELECT cluster, effect, reason, ended_as FROM compliance_overrides WHERE policy_namespace = $1 ORDER BY cluster, started_at',
    scene,
    expected,
  );
const statesAre = (scene: Scene, expected: unknown[][]) =>
  rowsAre(
    'SELECT cluster, state FROM compliance_states WHERE policy_namespace = $1 AND ended_at IS NULL ORDER BY 1',
    scene,
    expected,
  );

describe('what is recorded', () => {
  test('an exemption ends a violation, and is reported with its reason under the control', async () => {
    const scene = await world.scene();
    await scene.place(policy('p'));
    await label(scene.a, 'dev');
    await new Agent(scene, 'p').report('NonCompliant; too wide');
    await new Agent(scene, 'p', scene.b).report('Compliant; fine');
    await statesAre(scene, [
      [scene.a, 'violating'],
      [scene.b, 'compliant'],
    ]);

    // No report follows this edit, so only the recorded classification can tell of it.
    await scene.patch(POLICIES, 'p', {
      metadata: { annotations: { [ANNOTATIONS.controls]: 'AC-6 Least Privilege' } },
    });
    await rowsAre(
      'SELECT controls FROM compliance_classifications WHERE policy_namespace = $1 ORDER BY started_at',
      scene,
      [[[]], [['AC-6 Least Privilege']]],
    );
    await scene.create(override('waiver', { exempt: true, expiresAt: '2099-01-01T00:00:00Z' }));
    await overridesAre(scene, [[scene.a, 'Exempt', 'accepted', null]]);
    await rowsAre('SELECT ended_as FROM compliance_violations WHERE policy_namespace = $1', scene, [
      ['Disabled'],
    ]);

    expect(await reportOf('--control', 'AC-6', '--policy', `${scene.namespace}/p`)).toMatchObject({
      total: { clusters: 2, violatingClusters: 1, exemptClusters: 1 },
      violations: [{ cluster: scene.a, endedAs: 'Exempt', message: 'too wide' }],
      exemptions: [
        { clusters: [scene.a], reason: 'accepted', expiresAt: '2099-01-01T00:00:00Z', endedAt: null },
      ],
    });
  });

  test("an override's period ends with its reason, its clusters and its expiry, and not with a restart", async () => {
    const scene = await world.scene();
    await scene.place(policy('p'));
    await Promise.all(scene.clusters.map((name) => label(name, 'dev')));
    const patches = [
      { template: 'settings', patch: [{ op: 'add', path: '/spec/password', value: 'hunter2' }] },
    ];
    await scene.create(override('lenient', { patches }));
    await overridesAre(
      scene,
      scene.clusters.map((name) => [name, 'Patch', 'accepted', null]),
    );
    await start();
    await label(scene.b, 'prod');
    const removed = [scene.b, 'Patch', 'accepted', 'Removed'];
    await overridesAre(scene, [[scene.a, 'Patch', 'accepted', null], removed]);

    const expiresAt = new Date(Date.now() + 3000);
    await scene.patch(POLICY_OVERRIDES, 'lenient', {
      spec: { reason: 'shortened', expiresAt: expiresAt.toISOString() },
    });
    await overridesAre(scene, [
      [scene.a, 'Patch', 'accepted', 'Changed'],
      [scene.a, 'Patch', 'shortened', 'Expired'],
      removed,
    ]);
    await rowsAre(
      "SELECT ended_at FROM compliance_periods WHERE policy_namespace = $1 AND ended_as = 'Expired'",
      scene,
      [[expiresAt]],
    );
    expect(JSON.stringify(await database.query('TABLE compliance_periods'))).not.toContain('hunter2');
  });

  test('a silent cluster and an unreachable one are unknown, also if that began while no operator ran', async () => {
    const scene = await world.scene();
    await scene.place(policy('p'));
    await new Agent(scene, 'p').report('Compliant; fine');
    await statesAre(scene, [
      [scene.a, 'compliant'],
      [scene.b, 'unknown'],
    ]);
    await setAvailable(scene.a, 'Unknown');
    await statesAre(scene, [
      [scene.a, 'unknown'],
      [scene.b, 'unknown'],
    ]);

    await world.stopOperator();
    await setAvailable(scene.a, 'True');
    await setAvailable(scene.b, 'False');
    await new Agent(scene, 'p', scene.b).report('Compliant; fine');
    await start();
    await rowsAre(
      `SELECT cluster, cause FROM compliance_gaps WHERE cluster LIKE $1 || '-%' AND ended_at IS NULL AND started_at > now() - interval '1 hour'`,
      scene,
      [[scene.b, 'Unreachable']],
    );
    await statesAre(scene, [
      [scene.a, 'compliant'],
      [scene.b, 'unknown'],
    ]);
  });

  test('a template that has yet to report makes its policy unknown, whatever the old verdict', async () => {
    const scene = await world.scene(1);
    await scene.place(policy('p'));
    await new Agent(scene, 'p').report('Compliant; fine');
    await scene.report('p', scene.a, 'Compliant');
    await statesAre(scene, [[scene.a, 'compliant']]);
    await scene.patch(POLICIES, 'p', { spec: templates(definition(), definition({}, 'added')) });
    await statesAre(scene, [[scene.a, 'unknown']]);
  });

  test('a deleted cluster is unknown for as long as its replica stays', async () => {
    const scene = await world.scene(1);
    await scene.place(policy('p'));
    await new Agent(scene, 'p').report('Compliant; fine');
    await statesAre(scene, [[scene.a, 'compliant']]);
    await world.client.delete(MANAGED_CLUSTERS, { name: scene.a });
    await statesAre(scene, [[scene.a, 'unknown']]);
    await scene.delete(POLICIES, 'p');
    await scene.delete(POLICIES, scene.replicaName('p'), scene.a);
    await rowsAre(
      `SELECT cause FROM compliance_gaps WHERE cluster LIKE $1 || '-%' AND ended_at IS NULL`,
      scene,
      [],
    );
  });

  test("a reason loses the policy's secret values", async () => {
    const scene = await world.scene(1);
    const objectDefinition = { apiVersion: 'v1', kind: 'Secret', stringData: { key: 'hunter2-typed' } };
    await scene.place(policy('p', templates(definition({ 'object-templates': [{ objectDefinition }] }))));
    await scene.create(
      override('waiver', { exempt: true, clusterSelector: {}, reason: 'lacks hunter2-typed' }),
    );
    await overridesAre(scene, [[scene.a, 'Exempt', 'lacks [redacted]', null]]);
  });

  test('the time between two operators is unknown, and no more than that', async () => {
    const stopping = new Date();
    await world.stopOperator();
    const stopped = new Date();
    await start();
    const sql = `SELECT FROM compliance_gaps WHERE cause = 'NotRecording' AND started_at BETWEEN $1 AND $2 AND ended_at >= $2`;
    await eventually(async () => expect(await database.query(sql, [stopping, stopped])).toHaveLength(1));
  });

  test('the periods of a policy that was deleted while no operator ran are ended', async () => {
    const scene = await world.scene();
    await scene.place(policy('p'));
    await label(scene.a, 'dev');
    await scene.create(override('waiver', { exempt: true }));
    await statesAre(scene, [
      [scene.a, 'exempt'],
      [scene.b, 'unknown'],
    ]);
    await world.stopOperator();
    await scene.delete(POLICIES, 'p');
    await start();
    await rowsAre(
      'SELECT kind FROM compliance_periods WHERE policy_namespace = $1 AND ended_at IS NULL',
      scene,
      [],
    );
  });

  withRealPostgres(
    'an exemption that comes and goes while the database is down keeps its times',
    async () => {
      const scene = await world.scene(1);
      await scene.place(policy('p'));
      await label(scene.a, 'dev');
      await statesAre(scene, [[scene.a, 'unknown']]);
      await database.server.kill();
      await scene.create(override('waiver', { exempt: true }));
      await scene.placedOn('p', []);
      await scene.delete(POLICY_OVERRIDES, 'waiver');
      await scene.placedOn('p', [scene.a]);
      const before = new Date();
      await database.server.start();
      await overridesAre(scene, [[scene.a, 'Exempt', 'accepted', 'Removed']]);
      await rowsAre(
        `SELECT ended_at <= '${before.toISOString()}' FROM compliance_overrides WHERE policy_namespace = $1`,
        scene,
        [[true]],
      );
    },
  );

  withRealPostgres(
    'an exemption that a restored dump lacks is recorded again, from when it began',
    async () => {
      const scene = await world.scene(1);
      await scene.place(policy('p'));
      await label(scene.a, 'dev');
      const dump = await database.server.dump(database.url);
      await scene.create(override('waiver', { exempt: true }));
      await overridesAre(scene, [[scene.a, 'Exempt', 'accepted', null]]);
      const sql = 'SELECT started_at FROM compliance_overrides WHERE policy_namespace = $1';
      const [began] = await database.query(sql, [scene.namespace]);
      await database.server.restore(database.url, dump);
      await rowsAre(sql, scene, [[began!.started_at]]);
    },
  );
});

describe('the command', () => {
  const day = (number: number) => Date.UTC(2024, 0, number);
  const PERIOD = ['--since', '2024-01-01', '--until', '2024-01-11'];
  beforeAll(() => {
    const event = (cluster: string, name: string, compliance: string, time: number, rest: object) => ({
      cluster,
      policy: `audit/${name}`,
      template: name,
      compliance,
      time,
      ...rest,
    });
    const six = { lists: lists(['NIST SP 800-53'], ['AC Access Control'], ['AC-6 Least Privilege']) };
    const sixty = { lists: lists(['NIST SP 800-53'], ['AC Access Control'], ['AC-60']) };
    const secret = {
      'object-templates': [
        { objectDefinition: { apiVersion: 'v1', kind: 'Secret', stringData: { key: 'hunter2-typed' } } },
      ],
    };
    return seedHistory(database, {
      events: [
        event('east', 'six', 'Compliant', day(-30), six),
        event('east', 'six', 'NonCompliant', day(3), { ...six, message: '=cmd|"x",\n\u001b[31m\u009b' }),
        event('east', 'six', 'Compliant', day(5), six),
        event('west', 'sixty', 'NonCompliant', day(10), {
          ...sixty,
          spec: secret,
          message: 'has hunter2-typed',
        }),
      ],
      periods: [{ kind: 'Unreachable', cluster: 'east', start: day(8), end: day(9) }],
    });
  });

  test('writes a table for bare dates in UTC, in which no control character is left', async () => {
    const { out, status } = await run('report', ...PERIOD, '--control', 'ac-6');
    expect(status).toBe(0);
    expect(out).toContain(
      'Compliance from 2024-01-01T00:00:00Z until 2024-01-11T00:00:00Z, for control ac-6',
    );
    expect(out).toMatch(/ AC-6 Least Privilege +1 +70\.00% +20\.00% +0% +0% +10\.00%\n/);
    expect(out).toMatch(
      /east +audit\/six +six +2024-01-03T00:00:00Z +2024-01-05T00:00:00Z \(Compliant\) +2d /,
    );
    expect(out).not.toContain('AC-60');
    expect(out.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  });

  test('writes a CSV in which a message is no formula, and no form has a secret that an old row holds', async () => {
    const [csv, ...others] = await Promise.all(
      ['csv', 'json', 'table'].map((form) => run('report', ...PERIOD, '-o', form)),
    );
    expect(csv!.out).toContain(`,"'=cmd|""x"",\n`);
    expect(csv!.out).toContain(
      '\ncontrol,NIST SP 800-53,AC Access Control,AC-6 Least Privilege,audit/six,,1,1,0,0.7,604800,172800,0,0,86400,',
    );
    for (const { out } of [csv!, ...others]) expect(out).toContain('has [redacted]');
  });

  test('says when a filter matches nothing', async () => {
    const { notes, total } = await reportOf(...PERIOD, '--cluster', 'east,esat');
    expect(total.clusters).toBe(1);
    expect(notes).toContain('Nothing in this report matches the cluster esat.');
  });

  test.each([
    [['--since', '2024-02-30'], 'a date such as 2025-01-31'],
    [['--since', '2024-01-01', '--until', '2024-01-01'], 'must begin before it ends'],
    [['--since', '2999-01-01'], 'must begin in the past'],
    [['--control', ''], 'at least one name'],
  ])('refuses %j', async (args, message) => {
    expect(await run('report', ...args)).toEqual({
      status: 1,
      out: '',
      err: expect.stringContaining(message),
    });
  });

  test('history takes bare dates too', async () => {
    const { out } = await run('history', '--since', '2024-01-03', '--until', '2024-01-05', '-o', 'json');
    expect(
      out
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).event.timestamp),
    ).toEqual(['2024-01-03T00:00:00Z']);
  });
});
