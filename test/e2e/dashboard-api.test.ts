import { beforeAll, expect, it, onTestFinished } from 'vitest';
import {
  clusterScoped,
  groupOf,
  MANAGED_CLUSTERS,
  POLICIES,
  type Resource,
} from '../../src/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, RBAC_GROUP } from '../../src/api/sync-target-names.js';
import type { CellDetail } from '../../src/dashboard/cell/wire.js';
import type { LiveMessage } from '../../src/dashboard/fleet/wire.js';
import type { Trend } from '../../src/dashboard/trend/wire.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import { requestToken } from '../../src/token/stored-token.js';
import { manifest, policy, ROLE_BINDINGS, serviceAccount } from '../support/objects.js';
import { queryAt, usePostgres } from '../support/postgres.js';
import { step } from '../support/step.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const CLUSTER_ROLES = clusterScoped(`${RBAC_GROUP}/v1`, 'ClusterRole', 'clusterroles');
const postgres = usePostgres();
const world = useWorld({ operator: { dashboard: { address: { host: '127.0.0.1', port: 0 } } } });
let scene: Scene;
let token: string;
let [admin, limited] = ['', ''];

const call = (path: string, init?: RequestInit) =>
  fetch(`http://127.0.0.1:${world.operator.dashboardPort}/${path}`, init);
const get = (path: string, cookie: string) => call(path, { headers: { cookie } });
const json = async <T>(path: string, cookie: string) => (await (await get(path, cookie)).json()) as T;
const post = (body: string, headers = {}) =>
  call('api/session', { method: 'POST', body, headers: { 'content-type': 'application/json', ...headers } });
const cookieFor = async (token: string) =>
  (await post(JSON.stringify({ token }))).headers.get('set-cookie')!.split(';')[0]!;
const cellPath = (name: string, cluster: string) =>
  `api/cell?policy=${scene.namespace}/${name}&cluster=${cluster}`;

async function signIn(): Promise<void> {
  [admin, limited] = await Promise.all([cookieFor(world.hub.token), cookieFor(token)]);
}

function mayGet(resource: Resource, name: string) {
  const rules = [
    { apiGroups: [groupOf(resource)], resources: [resource.plural], verbs: ['get'], resourceNames: [name] },
  ];
  return [
    manifest(CLUSTER_ROLES, name, { rules }),
    manifest(resource.namespaced ? ROLE_BINDINGS : CLUSTER_ROLE_BINDINGS, name, {
      roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', namespace: scene.namespace, name: 'viewer' }],
    }),
  ];
}

beforeAll(async () => {
  scene = await world.scene(2);
  await scene.create(serviceAccount('viewer'), mayGet(MANAGED_CLUSTERS, scene.a), mayGet(POLICIES, 'open'));
  await Promise.all([scene.place(policy('open')), scene.place(policy('hidden'))]);
  await Promise.all([scene.placedOn('open', scene.clusters), scene.placedOn('hidden', scene.clusters)]);
  token = await requestToken(world.client, { account: { namespace: scene.namespace, name: 'viewer' } });
  await signIn();
  await eventually(async () =>
    expect((await (await get('api/export.csv', admin)).text()).match(/Awaiting/g)).toHaveLength(4),
  );
});

it('serves the page under a strict policy, and no other file', async () => {
  for (const path of ['', 'app.css', 'js/filter.js']) {
    const { status, headers } = await call(path);
    expect(status).toBe(200);
    expect(headers.get('content-security-policy')).toMatch(
      /default-src 'none'.*require-trusted-types-for 'script'/,
    );
    expect(headers.get('x-content-type-options')).toBe('nosniff');
  }
  expect((await call('js/..%2fserver.js')).status).toBe(404);
});

it('refuses those who are not signed in, bad input and other origins', async () => {
  for (const path of ['api/live', 'api/trend', 'api/export.csv', cellPath('open', scene.a)])
    expect((await call(path)).status).toBe(401);
  const answers = await Promise.all([
    post('{"token":"wrong"}'),
    post('{"token":" "}'),
    post(`{"token":${token}`),
    post(JSON.stringify({ token: 'x'.repeat(5000) })),
    post(JSON.stringify({ token }), { origin: 'http://elsewhere.invalid' }),
    call('api/session', { method: 'DELETE', headers: { origin: 'http://elsewhere.invalid' } }),
    get('api/trend?hours=-1', admin),
    get('api/cell?policy=open', admin),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([401, 400, 400, 413, 403, 403, 400, 400]);
  expect(answers.filter(({ headers }) => headers.has('set-cookie'))).toEqual([]);
  expect((await call('api/session', { method: 'DELETE' })).headers.get('set-cookie')).toContain('Max-Age=0');
});

it('keeps a viewer to their own cells, without a database and with one', async () => {
  await step('every route shows only those cells', async () => {
    const leaving = new AbortController();
    onTestFinished(() => leaving.abort());
    const { body } = await call('api/live', { headers: { cookie: limited }, signal: leaving.signal });
    let text = '';
    const collect = new WritableStream({ write: (chunk) => void (text += Buffer.from(chunk).toString()) });
    body!.pipeTo(collect).catch(() => undefined);
    const messages = () =>
      [...text.matchAll(/^data: (.*)\n\n/gm)].map(([, data]): LiveMessage => JSON.parse(data!));

    await scene.report('hidden', scene.a, 'Compliant');
    await scene.report('open', scene.b, 'Compliant');
    const history = [{ message: 'NonCompliant; private words', lastTimestamp: '2020-01-01T00:00:00Z' }];
    const details = [{ templateMeta: { name: 'settings' }, compliant: 'NonCompliant', history }];
    await scene.patchStatus(
      POLICIES,
      scene.replicaName('open'),
      { compliant: 'NonCompliant', details },
      scene.a,
    );
    await eventually(() =>
      expect(messages()).toMatchObject([
        {
          user: `system:serviceaccount:${scene.namespace}:viewer`,
          clusters: [{ name: scene.a }],
          policies: [{ key: `${scene.namespace}/open`, cells: 'w' }],
        },
        { kind: 'cells', cells: [[0, 0, 'n']] },
      ]),
    );

    expect(await (await get('api/export.csv', limited)).text()).toBe(
      `policy_namespace,policy,cluster,state,held,rolled_back,exempt,unreachable\n${scene.namespace},open,${scene.a},NonCompliant,false,false,false,false\n`,
    );
    const trend = await json<Trend>('api/trend', limited);
    expect([trend.source, trend.points.at(-1)]).toMatchObject([
      'memory',
      { compliant: 0, nonCompliant: 1, other: 0 },
    ]);

    expect(await (await get(cellPath('open', scene.a), admin)).text()).toContain('private words');
    const cell = await json<CellDetail>(cellPath('open', scene.a), limited);
    expect(cell.explanation.cluster).toBe(scene.a);
    expect(JSON.stringify(cell)).not.toContain('private words');
    const missing = await json(cellPath('none', scene.a), admin);
    for (const path of [cellPath('hidden', scene.a), cellPath('open', scene.b), cellPath('open', 'none')]) {
      const answer = await get(path, limited);
      expect([answer.status, await answer.json()]).toEqual([404, missing]);
    }
  });

  await step('the trend and the history come from the database', async () => {
    await world.restart({ history: { ...DEFAULT_OPTIONS.history, databaseUrl: postgres.url } });
    expect((await get('api/trend', admin)).status).toBe(401);
    await signIn();
    await eventually(async () =>
      expect((await json<CellDetail>(cellPath('open', scene.a), admin)).history).toMatchObject([
        { time: '2020-01-01T00:00:00.000Z', template: 'settings', compliance: 'NonCompliant' },
      ]),
    );
    expect(await json(cellPath('open', scene.a), limited)).not.toHaveProperty('history');

    const pageStatus = async (name: string, before: string, cookie: string) => {
      const path = cellPath(name, scene.a).replace('?', '/violations?');
      return (await get(`${path}&template=settings%00&before=${before}`, cookie)).status;
    };
    const id = `2021-01-01T00:00:00.000000Z_${'1'.repeat(19)}`;
    expect([
      await pageStatus('open', id, admin),
      await pageStatus('open', id, ''),
      await pageStatus('open', id, limited),
      await pageStatus('hidden', id, limited),
      await pageStatus('open', id.replace('01-01', '02-30'), admin),
      await pageStatus('open', id.replace(/1{19}/, '9'.repeat(19)), admin),
    ]).toEqual([200, 401, 403, 404, 400, 400]);

    await queryAt(
      postgres.url,
      `INSERT INTO clusters (name, cluster_id) VALUES ('${scene.b}', 'another');
     INSERT INTO compliance_events (cluster_id, policy_id, parent_policy_id, compliance, message, message_hash, timestamp)
     SELECT (SELECT min(id) FROM clusters WHERE name = v.cluster), policy_id, parent_policy_id, v.compliance, '', '',
       now() AT TIME ZONE 'UTC' - v.hours * interval '1 hour'
     FROM (SELECT * FROM compliance_events ORDER BY timestamp LIMIT 1) e,
       (VALUES ('${scene.a}', 'Compliant', 12), ('${scene.b}', 'Pending', 18), ('${scene.b}', 'Disabled', 6))
       v (cluster, compliance, hours)`,
    );
    const phases = async (cookie: string) => {
      const { source, points } = await json<Trend>('api/trend?hours=24', cookie);
      // The last point also has what this test's operator has just recorded.
      const counts = points
        .slice(0, -1)
        .map(({ compliant, nonCompliant, other }) => `${compliant}${nonCompliant}${other}`);
      return [source, ...counts.filter((count, index) => count !== counts[index - 1])];
    };
    expect(await phases(admin)).toEqual(['database', '010', '011', '101', '100']);
    expect(await phases(limited)).toEqual(['database', '010', '100']);

    for (const secret of [token, world.hub.token]) expect(JSON.stringify(world.logs)).not.toContain(secret);
  });
});
