import { expect, onTestFinished } from 'vitest';
import { POLICIES } from '../../src/api/resources.js';
import { startOperatorProcess } from '../../src/sandbox/operator-process.js';
import { Agent } from '../support/agent.js';
import { historyIs, idsAreIn, idsOn, REMOVED } from '../support/history.js';
import { definition, policy, templates } from '../support/objects.js';
import { queryAt, usePostgres, withRealPostgres } from '../support/postgres.js';
import { eventually, useWorld } from '../support/world.js';

const postgres = usePostgres();
const world = useWorld();

async function start(clusters = 1) {
  await world.restart({ history: { secretNamespace: 'unused', databaseUrl: await postgres.fresh() } });
  const scene = await world.scene(clusters);
  await scene.place(policy('p'));
  await idsAreIn(postgres.url, scene, 'p');
  return scene;
}

const isUp = (up: 0 | 1) =>
  eventually(async () => expect(await world.metric('policy_propagator_history_database_up')).toBe(up));
const lines = (count: number) => Array.from({ length: count }, (_, index) => `Compliant: r${index}`);

async function reportMany(agent: Agent, from: number, to: number) {
  for (let index = from; index < to; index++) await agent.report(`Compliant; r${index}`);
}

withRealPostgres(
  'a database killed in mid-write loses and doubles nothing, though the status has rolled over',
  async () => {
    const scene = await start(3);
    const agents = scene.clusters.map((cluster) => new Agent(scene, 'p', cluster));
    await Promise.all(agents.map((agent) => reportMany(agent, 0, 3)));
    await Promise.all([postgres.server.kill(), ...agents.map((agent) => reportMany(agent, 3, 25))]);
    await scene.delete(POLICIES, 'p');
    await scene.placedOn('p', []);
    await postgres.server.start();
    for (const cluster of scene.clusters)
      await historyIs(postgres.url, scene, [...lines(25), REMOVED], cluster);
    expect(await world.metrics()).not.toMatch(/lost_events_total\{.*\} [1-9]/);
  },
);

withRealPostgres('a killed operator loses and doubles nothing, also with the database down', async () => {
  const scene = await start();
  await world.stopOperator();
  const run = async () => {
    const operator = await startOperatorProcess({
      kubeconfigPath: world.hub.kubeconfigPath,
      args: [`--database-url=${postgres.url}`],
    });
    onTestFinished(async () => void (await operator.stop('SIGKILL')));
    return operator;
  };
  const agent = new Agent(scene, 'p');
  const first = await run();
  await reportMany(agent, 0, 2);
  await Promise.all([first.stop('SIGKILL'), reportMany(agent, 2, 5)]);
  const second = await run();
  await historyIs(postgres.url, scene, lines(5));

  await postgres.server.kill();
  await reportMany(agent, 5, 12);
  await second.stop('SIGKILL');
  await run();
  await postgres.server.start();
  await historyIs(postgres.url, scene, lines(12));
});

withRealPostgres('after a restored dump, ids are looked up again and the events come back', async () => {
  const scene = await start();
  const agent = new Agent(scene, 'p');
  await reportMany(agent, 0, 2);
  await historyIs(postgres.url, scene, lines(2));
  const dump = await postgres.server.dump(postgres.url);

  await postgres.query(`SELECT setval('policies_id_seq', 5000)`);
  await scene.patch(POLICIES, 'p', { spec: templates(definition({ later: true })) });
  await eventually(async () => expect((await idsOn(scene, 'p')).templates).toEqual(['5001']));
  await reportMany(agent, 2, 5);
  await historyIs(postgres.url, scene, lines(5));

  await postgres.server.restore(postgres.url, dump);
  await historyIs(postgres.url, scene, lines(5));
  const { templates: ids, spec } = await idsAreIn(postgres.url, scene, 'p');
  expect(spec).toEqual({ later: true });
  expect(ids).not.toEqual(['5001']);
});

const setReadOnly = (value: string) => (url: string) =>
  queryAt(url, `ALTER SYSTEM SET default_transaction_read_only = ${value}`).then(() =>
    queryAt(url, 'SELECT pg_reload_conf()'),
  );
const NO_WRITES = {
  'is read-only': { begin: setReadOnly('on'), end: setReadOnly('off') },
  'has lost the right to write': {
    begin: (url: string) =>
      queryAt(url, 'REVOKE INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public FROM recorder'),
    end: (url: string) => queryAt(url, 'GRANT ALL ON ALL TABLES IN SCHEMA public TO recorder'),
  },
};

for (const [state, { begin, end }] of Object.entries(NO_WRITES)) {
  withRealPostgres(
    `a database that ${state} serves every read, in one steady state, also after a restart`,
    async () => {
      const url = await postgres.fresh();
      await postgres.query(
        `DO $$ BEGIN CREATE USER recorder PASSWORD 'p'; EXCEPTION WHEN duplicate_object THEN END $$; GRANT ALL ON SCHEMA public TO recorder`,
      );
      const databaseUrl = url.replace(/\/\/.*@/, '//recorder:p@');
      const history = {
        secretNamespace: 'unused',
        databaseUrl,
        api: { address: { host: '127.0.0.1', port: 0 } },
      };
      await world.restart({ history });
      const scene = await world.scene(1);
      await scene.place(policy('p'));
      await idsAreIn(url, scene, 'p');
      const agent = new Agent(scene, 'p');
      await reportMany(agent, 0, 1);
      await historyIs(url, scene, lines(1));

      const call = (init?: RequestInit) =>
        fetch(
          `http://127.0.0.1:${world.operator.historyApiPort}/api/v1/compliance-events${init ? '' : `?cluster.name=${scene.a}`}`,
          {
            headers: { authorization: `Bearer ${world.hub.token}` },
            ...init,
          },
        );
      const gauge = (name: string) => world.metric(`policy_propagator_history_database_${name}`);
      const look = async () => [(await (await call()).json()).metadata?.total, await gauge('up')];
      const sessions = async () =>
        Number(
          (
            await postgres.query('SELECT sessions FROM pg_stat_database WHERE datname = current_database()')
          )[0].sessions,
        );
      const warnings = () => world.logs.filter(({ msg }) => String(msg).includes('takes no writes')).length;

      const before = warnings();
      await begin(url);
      onTestFinished(async () => void (await end(url)));
      await reportMany(agent, 1, 4);
      do expect(await look()).toEqual([1, 1]);
      while ((await gauge('writable')) === 1);
      // Each attempt to write again opens a session, as does each count of them.
      for (let first = await sessions(), counts = 1; (await sessions()) - first - counts < 3; counts++)
        expect([...(await look()), await gauge('writable')]).toEqual([1, 1, 0]);
      expect(warnings() - before).toBe(1);

      await world.restart({ history });
      await eventually(async () => expect([...(await look()), await gauge('writable')]).toEqual([1, 1, 0]));
      const posted = await call({
        method: 'POST',
        body: JSON.stringify({
          cluster: { name: 'other', cluster_id: 'other' },
          policy: { apiGroup: 'a', kind: 'K', name: 'n', spec: { a: 1 } },
          event: { compliance: 'Compliant', message: 'm', timestamp: '2024-05-01T10:00:00Z' },
        }),
      });
      expect([posted.status, await posted.json()]).toEqual([500, { message: 'The database is unavailable' }]);

      await end(url);
      await historyIs(url, scene, lines(4));
      expect(await gauge('writable')).toBe(1);
    },
  );
}

withRealPostgres('a hung database holds up no replica, and their ids follow', async () => {
  const scene = await start(5);
  await postgres.server.freeze();
  onTestFinished(() => postgres.server.thaw());
  await scene.place(policy('during', templates(definition({ site: '<<hub ManagedClusterName hub>>' }))));
  await scene.placedOn('during', scene.clusters);
  await new Agent(scene, 'during').report('Compliant; r0');
  expect(await idsOn(scene, 'during')).toEqual({ templates: [undefined] });

  await postgres.server.thaw();
  for (const cluster of scene.clusters)
    expect((await idsAreIn(postgres.url, scene, 'during', cluster)).spec).toEqual({ site: cluster });
  await historyIs(postgres.url, scene, lines(1));
});

withRealPostgres(
  'past a full buffer, what the status still has is recovered and the rest is counted',
  async () => {
    const scene = await start();
    await world.stopOperator();
    await postgres.server.kill();
    await world.restart({
      history: { secretNamespace: 'unused', databaseUrl: postgres.url, bufferBytes: 1 },
    });
    await world.settle();
    await isUp(0);
    await reportMany(new Agent(scene, 'p'), 0, 14);
    await eventually(async () =>
      expect(await world.metric('policy_propagator_history_lost_events_total{reason="overflow"}')).toBe(4),
    );

    await postgres.server.start();
    await historyIs(postgres.url, scene, lines(14).slice(4));
    expect(world.logs).toContainEqual(
      expect.objectContaining({ level: 'warn', replica: `${scene.a}/${scene.replicaName('p')}` }),
    );
  },
);

withRealPostgres('reports that rolled off while no operator ran are counted as a gap', async () => {
  const scene = await start();
  const agent = new Agent(scene, 'p');
  await reportMany(agent, 0, 1);
  await historyIs(postgres.url, scene, lines(1));
  await world.stopOperator();
  await reportMany(agent, 1, 13);
  await world.restart({ history: { secretNamespace: 'unused', databaseUrl: postgres.url } });
  await historyIs(postgres.url, scene, [...lines(1), ...lines(13).slice(3)]);
  await eventually(async () =>
    expect(await world.metric('policy_propagator_history_lost_events_total{reason="gap"}')).toBe(1),
  );
});
