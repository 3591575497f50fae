import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/history/database/connect.js';
import { migrate } from '../../src/history/database/migrate.js';
import { settingsFromUrl } from '../../src/history/database/url-settings.js';
import { freePort, LOOPBACK } from '../../src/sandbox/loopback.js';
import { projectPath } from '../../src/api/project-path.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { eventually } from '../support/eventually.js';
import { usePostgres, withRealPostgres } from '../support/postgres.js';

const database = usePostgres();
const home = new ScratchFolder();
afterAll(() => home.remove());

const CLUSTERS = { east: 1, west: 2, busy: 3, live: 4, other: 5 };

const store = (
  cluster: keyof typeof CLUSTERS,
  policy: number,
  compliance: string,
  message: string,
  time: string,
  copies = 1,
) =>
  database.query(
    `INSERT INTO compliance_events (cluster_id, policy_id, parent_policy_id, compliance, message, timestamp, message_hash)
     SELECT $1, $2, $2, $3, $4, $5::timestamp + n * interval '1 second', md5($4) FROM generate_series(0, $6 - 1) n`,
    [CLUSTERS[cluster], policy, compliance, message, time, copies],
  );

beforeAll(async () => {
  const { client } = await connect(settingsFromUrl(database.url));
  await migrate(client).finally(() => client.end());
  await database.query(`
    INSERT INTO clusters (name, cluster_id) SELECT unnest('{east,west,busy,live,other}'::text[]), 'unknown';
    INSERT INTO parent_policies (name, namespace) VALUES ('baseline', 'policies'), ('baseline', 'team');
    INSERT INTO specs (spec) VALUES ('{"limit": 9007199254740993}');
    INSERT INTO policies (kind, api_group, name, spec_id) VALUES ('K', 'v1', 'config', 1), ('K', 'v1', 'quota', 1);
    SELECT setval('compliance_events_id_seq', 9007199254740992)`);
  await store('east', 1, 'Compliant', 'mended', '2024-05-02T00:00:00');
  await store('east', 1, 'NonCompliant', 'broken', '2024-05-01T10:00:00.25');
  await store('west', 2, 'Pending', '=red\u001b[31m\n\u009b', '2024-05-03T00:00:00');
  await store('busy', 2, 'Compliant', 'again', '2023-01-01T00:00:00', 3000);
});

/** With nothing of the user's environment. */
function start(args: string[], env: NodeJS.ProcessEnv = { DATABASE_URL: database.url }) {
  const child = spawn(process.execPath, [projectPath('bin/policy-propagator.js'), 'history', ...args], {
    env: { HOME: home.path, ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const seen = { out: '', err: '' };
  child.stdout.on('data', (chunk) => (seen.out += chunk));
  child.stderr.on('data', (chunk) => (seen.err += chunk));
  return { child, seen, ended: once(child, 'close').then(([status]) => ({ status, ...seen })) };
}

const run = (...args: Parameters<typeof start>) => start(...args).ended;
const lines = (text: string) => text.split('\n').slice(0, -1);
const messages = (json: string): string[] => lines(json).map((line) => JSON.parse(line).event.message);
const failure = (pattern: RegExp) => ({ status: 1, out: '', err: expect.stringMatching(pattern) });

test('a table shows events oldest first, and no control character', async () => {
  const { status, out, err } = await run(['--cluster', 'east,west']);
  expect({ status, err }).toEqual({ status: 0, err: '' });
  expect(lines(out)).toEqual([
    'TIME                  CLUSTER  POLICY             TEMPLATE  COMPLIANCE    MESSAGE',
    '2024-05-01T10:00:00Z  east     policies/baseline  config    NonCompliant  broken',
    '2024-05-02T00:00:00Z  east     policies/baseline  config    Compliant     mended',
    '2024-05-03T00:00:00Z  west     team/baseline      quota     Pending       =red\\u001b[31m\\u000a\\u009b',
  ]);
});

test.each([
  ['--policy policies/baseline --limit 1', ['mended']],
  ['--policy baseline --template config --compliance compliant,Pending', ['mended']],
  ['--since 2024-05-01T12:00:00.25+02:00 --until 2024-05-02T00:00:00Z', ['broken']],
  ['--cluster nowhere', []],
])('%s', async (args, expected) => {
  const { status, out } = await run([...args.split(' '), '-o', 'json']);
  expect([status, messages(out)]).toEqual([0, expected]);
});

test('JSON keeps 64-bit integers, and says when it shows only the newest', async () => {
  const { out, err } = await run(['-o', 'json', '--include-spec']);
  expect(lines(out)).toHaveLength(50);
  expect(lines(out).at(-2)).toMatch(
    /^\{"cluster".*"id":9007199254740993,.*"spec":\{"limit":9007199254740993\}/,
  );
  expect(err).toMatch(/^Showing the newest 50 events/);
});

test('a CSV report is whole, and a closed pipe is quiet', async () => {
  expect(lines((await run(['-o', 'csv', '--cluster', 'busy'])).out)).toHaveLength(3001);
  const { child, ended } = start(['-o', 'csv', '--follow']);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ status: 0, err: '' });
});

withRealPostgres('--follow shows each event once, across a crash of the database', async () => {
  await store('live', 2, 'Compliant', 'first', '2022-01-03T00:00:00');
  const { child, seen, ended } = start(['--cluster', 'live', '--follow', '-o', 'json']);
  await eventually(() => expect(messages(seen.out)).toEqual(['first']));
  await store('live', 2, 'Compliant', 'late', '2022-01-01T00:00:00');
  await eventually(() => expect(messages(seen.out)).toEqual(['first', 'late']));
  await database.server.kill();
  await eventually(() => expect(seen.err).toContain('Lost the database'));
  await database.server.start();
  await store('other', 2, 'Compliant', 'elsewhere', '2022-01-02T00:00:00');
  await store('live', 2, 'Compliant', 'after', '2022-01-02T00:00:00');
  await eventually(() => expect(messages(seen.out)).toEqual(['first', 'late', 'after']));
  await database.server.freeze();
  onTestFinished(() => database.server.thaw());
  child.kill('SIGINT');
  expect(await ended).toMatchObject({
    status: 0,
    err: expect.stringMatching(/^Lost .*\nConnected again\.\n$/),
  });
});

test("without a URL, the database is the one in the hub's Secret", async () => {
  const connectionURL = Buffer.from(`${database.url.split('?')[0]}?sslmode=disable`).toString('base64');
  const hub = createServer(({ url }, response) => {
    const found = url === '/api/v1/namespaces/open-cluster-management/secrets/governance-policy-database';
    response.writeHead(found ? 200 : 404).end(JSON.stringify(found ? { data: { connectionURL } } : {}));
  });
  await once(hub.listen(0, LOOPBACK), 'listening');
  onTestFinished(() => void hub.close());
  const server = `http://${LOOPBACK}:${(hub.address() as AddressInfo).port}`;
  const kubeconfig = home.write(
    'kubeconfig',
    JSON.stringify({
      clusters: [{ name: 'hub', cluster: { server, 'insecure-skip-tls-verify': true } }],
      users: [{ name: 'me', user: { token: 'token' } }],
      contexts: [{ name: 'hub', context: { cluster: 'hub', user: 'me' } }],
    }),
  );
  const args = ['--kubeconfig', kubeconfig, '--context', 'hub', '--cluster', 'east', '-o', 'json'];
  const [found, missing] = await Promise.all([run(args, {}), run([...args, '-n', 'other'], {})]);
  expect(messages(found.out), found.err).toEqual(['broken', 'mended']);
  expect(missing).toEqual(failure(/^error: The hub has no Secret other\/governance-policy-database\. .*\n$/));
});

test.each<[string, () => Promise<string> | string, RegExp]>([
  [
    'an unreachable database',
    async () => `--database-url=postgres://me:hunter2@${LOOPBACK}:${await freePort()}/db`,
    /^error: Cannot connect .*ECONNREFUSED.*\n$/,
  ],
  [
    'a URL of another kind',
    () => `--database-url=mysql://me:hunter2@${LOOPBACK}/db`,
    /^error: --database-url is not usable: .*\n$/,
  ],
  ['an empty name', () => '--cluster=', /^error: .*Give at least one name\.\n$/],
])('%s is one plain error', async (_, flag, pattern) => {
  const result = await run([await flag()]);
  expect(result).toEqual(failure(pattern));
  expect(result.err).not.toContain('hunter2');
});

withRealPostgres('an empty database is explained, and left empty', async () => {
  const url = await database.server.createDatabase();
  expect(await run(['--database-url', url])).toEqual(
    failure(/^error: This database lacks the history's tables\..*\n$/),
  );
  expect(
    await database.server.psql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"),
  ).not.toMatch(/compliance|migrations/);
});
