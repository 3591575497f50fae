import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { get, request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { encodeJson } from '../../src/api/json-codec.js';
import { stringAt, type JsonObject } from '../../src/api/json.js';
import { SERVICE_ACCOUNTS, type Resource } from '../../src/api/resources.js';
import { eventListSchema, eventSchema } from '../../src/history/api/openapi.js';
import { MAX_BODY_BYTES } from '../../src/history/api/read-body.js';
import { startHistoryApi } from '../../src/history/api/server.js';
import { FIELDS } from '../../src/history/query/fields.js';
import { CERTIFICATE_POLL_MS } from '../../src/runtime/http/serving-certificate.js';
import { DEFAULT_TLS_POLICY } from '../../src/runtime/http/tls-policy.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { createAuthority, issueCertificate } from '../../src/runtime/pki/certificates.js';
import { FakeClock } from '../support/fake-clock.js';
import { manifest, namespace, ROLE_BINDINGS, ROLES, serviceAccount } from '../support/objects.js';
import { usePostgres, withRealPostgres } from '../support/postgres.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const postgres = usePostgres();
const world = useWorld();

const EVENTS = '/api/v1/compliance-events';
const REPORT = '/api/v1/reports/compliance-events';
const LOOPBACK = { host: '127.0.0.1', port: 0 };
const CLUSTER_ROLES: Resource = { ...ROLES, kind: 'ClusterRole', plural: 'clusterroles', namespaced: false };
const CLUSTER_BINDINGS: Resource = {
  ...CLUSTER_ROLES,
  kind: 'ClusterRoleBinding',
  plural: 'clusterrolebindings',
};
const READ = {
  apiGroups: ['cluster.open-cluster-management.io'],
  resources: ['managedclusters'],
  verbs: ['get'],
};
const RECORD = {
  apiGroups: ['policy.open-cluster-management.io'],
  resources: ['policies/status'],
  verbs: ['patch'],
};
const POLICY = {
  apiGroup: 'policy.open-cluster-management.io/v1',
  kind: 'ConfigurationPolicy',
  name: 'app',
  spec: { a: 1 },
};
const PARENT = { name: 'baseline', namespace: 'policies', categories: ['CM', 'AC'], standards: ['NIST'] };
const ARGS =
  'an invalid query argument was provided, choose from: cluster.cluster_id, cluster.name, direction, event.compliance, event.message, event.message_includes, event.message_like, event.reported_by, event.timestamp, event.timestamp_after, event.timestamp_before, id, include_spec, page, parent_policy.categories, parent_policy.controls, parent_policy.id, parent_policy.name, parent_policy.namespace, parent_policy.standards, per_page, policy.apiGroup, policy.id, policy.kind, policy.name, policy.namespace, policy.severity, sort';
const HEADER =
  'compliance_events_id,compliance_events_compliance,compliance_events_message,compliance_events_metadata,compliance_events_reported_by,compliance_events_timestamp,clusters_cluster_id,clusters_name,parent_policies_id,parent_policies_name,parent_policies_namespace,parent_policies_categories,parent_policies_controls,parent_policies_standards,policies_id,policies_api_group,policies_kind,policies_name,policies_namespace,policies_severity';
const BAD_JSON = 'Incorrectly formatted request body, must be valid JSON';

type Who =
  'admin' | 'all' | 'seeded' | 'east' | 'none' | 'inDefault' | 'lister' | 'agent' | 'rejected' | 'nobody';
const tokens: Partial<Record<Who, string>> = { rejected: 'not-a-token' };
/** Of the four events that the `seeded` reader sees, which these tests call 0 to 3. */
const seeded: number[] = [];

const urlOf = (path: string) => `http://127.0.0.1:${world.operator.historyApiPort}${path}`;
const headersOf = (who: Who): Record<string, string> =>
  tokens[who] ? { authorization: `Bearer ${tokens[who]}` } : {};
const call = (path: string, who: Who = 'admin', init: RequestInit = {}) =>
  fetch(urlOf(path), { headers: headersOf(who), ...init });
const post = (body: JsonObject | string, who: Who = 'admin') =>
  call(EVENTS, who, { method: 'POST', body: typeof body === 'string' ? body : encodeJson(body) });

const event = (name: string, fields: JsonObject = {}, rest: JsonObject = {}): JsonObject => ({
  cluster: { name, cluster_id: `${name}-id` },
  policy: POLICY,
  event: { compliance: 'Compliant', message: 'fine', timestamp: '2024-05-01T10:00:00Z', ...fields },
  ...rest,
});

async function record(body: JsonObject, who?: Who) {
  const response = await post(body, who);
  const answer: unknown = await response.json();
  expect(response.status, JSON.stringify(answer)).toBe(201);
  return eventSchema.parse(answer);
}

async function list(query: string, who: Who = 'seeded') {
  return eventListSchema.parse(await (await call(`${EVENTS}?${query}`, who)).json());
}

const found = async (query: string, who?: Who) =>
  (await list(query, who)).data.map(({ id }) => seeded.indexOf(id));

async function expectError(answer: Promise<Response>, status: number, message: unknown) {
  const response = await answer;
  expect([response.status, await response.json()]).toEqual([status, { message }]);
  expect(response.headers.get('content-type')).toBe('application/json');
}

async function addAccount(scene: Scene, who: Who, rule?: JsonObject, inNamespace?: string) {
  const name = who.toLowerCase();
  const account = { namespace: scene.namespace, name };
  await scene.create(serviceAccount(name));
  if (rule) {
    const role = manifest(CLUSTER_ROLES, `history-${name}`, { rules: [rule] });
    const body = {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role.metadata.name },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    };
    const kind = inNamespace ? ROLE_BINDINGS : CLUSTER_BINDINGS;
    await scene.create(role, manifest(kind, role.metadata.name, body, { namespace: inNamespace }));
  }
  const answer = await world.client.createAt(
    SERVICE_ACCOUNTS,
    { ...account, subresource: 'token' },
    { spec: {} },
  );
  tokens[who] = stringAt(answer, 'status', 'token');
}

beforeAll(async () => {
  tokens.admin = world.hub.token;
  const scene = await world.scene(0);
  await scene.create(namespace('south'));
  await world.restart({
    history: { databaseUrl: postgres.url, secretNamespace: scene.namespace, api: { address: LOOPBACK } },
  });
  await addAccount(scene, 'none');
  await addAccount(scene, 'inDefault', READ, 'default');
  await addAccount(scene, 'lister', { ...READ, verbs: ['list', 'watch'] });
  await addAccount(scene, 'all', READ);
  await addAccount(scene, 'agent', RECORD, 'south');
  await addAccount(scene, 'east', { ...READ, resourceNames: ['east'] });
  await addAccount(scene, 'seeded', { ...READ, resourceNames: ['east', 'west'] });
  await eventually(async () =>
    expect((await call(`${EVENTS}?cluster.name=west`, 'seeded')).status).toBe(200),
  );

  const full = {
    parent_policy: PARENT,
    policy: { ...POLICY, name: 'rich', namespace: 'web', severity: 'low' },
  };
  const first = {
    compliance: 'NonCompliant',
    message: 'a, "b"',
    metadata: { k: '<v>' },
    reported_by: 'agent',
  };
  for (const body of [
    event('east', { ...first, timestamp: '2024-05-01T01:00:00.25Z' }, full),
    event('west', { message: '=100% done', timestamp: '2024-05-01T04:00:00+02:00' }),
    event(
      'east',
      { compliance: 'Pending', message: 'c:\\dir' },
      { cluster: { name: 'east', cluster_id: 'unknown' } },
    ),
    event('west', { compliance: 'Disabled' }, { cluster: { name: 'west', cluster_id: 'unknown' } }),
  ])
    seeded.push((await record(body)).id);
});

describe('recording', () => {
  it("does not let a cluster's agent cite a policy that only another cluster has", async () => {
    const policy = {
      apiGroup: 'example.com/v1',
      kind: 'Private',
      name: 'elsewhere',
      spec: { private: true },
    };
    const { id } = (await record(event('uncited', {}, { policy }))).policy;
    await expect(record(event('south', { message: 'cites' }, { policy: { id } }), 'agent')).rejects.toThrow();
    expect((await record(event('uncited', { message: 'cites' }, { policy: { id } }))).policy.id).toBe(id);
  });

  it('answers with the new ids, which a later event can cite', async () => {
    const stored = await record(event('south', {}, { parent_policy: PARENT }), 'agent');
    const read = eventSchema.parse(await (await call(`${EVENTS}/${stored.id}?ignored`)).json());
    expect(stored).toEqual({
      id: read.id,
      cluster: { name: 'south', cluster_id: 'south-id' },
      event: {
        compliance: 'Compliant',
        message: 'fine',
        timestamp: '2024-05-01T10:00:00Z',
        metadata: null,
        reported_by: null,
      },
      parent_policy: { ...PARENT, id: read.parent_policy?.id, controls: null },
      policy: { ...POLICY, id: read.policy.id, namespace: null, severity: null, spec: undefined },
    });
    expect(read.policy.spec).toEqual(POLICY.spec);

    const ids = { policy: { id: stored.policy.id }, parent_policy: { id: stored.parent_policy?.id } };
    await expectError(
      post(event('south', { reported_by: 'other' }, ids), 'agent'),
      409,
      'The compliance event already exists',
    );
    const cited = await record(event('south', { message: 'later' }, ids), 'agent');
    expect(cited.policy).toEqual({
      ...ids.policy,
      kind: '',
      apiGroup: '',
      name: '',
      namespace: null,
      severity: null,
    });
  });

  it('stores each of many concurrent events once', async () => {
    const bodies = Array.from({ length: 20 }, (_, index) =>
      event('busy', { message: `m${index % 10}` }, { policy: { ...POLICY, name: 'busy' } }),
    );
    const statuses = await Promise.all(bodies.map(async (body) => (await post(body)).status));
    expect(statuses.sort()).toEqual([...Array<number>(10).fill(201), ...Array<number>(10).fill(409)]);
    const { data } = await list('cluster.name=busy', 'all');
    expect([data.length, new Set(data.map(({ policy }) => policy.id)).size]).toEqual([10, 1]);
  });

  it('keeps long text and 64-bit integers, but no ciphertext, whatever the content type', async () => {
    const long = '語'.repeat(100_000);
    const spec = { long, big: 9007199254740993n, secret: '$ocm_encrypted:c2VjcmV0c2VjcmV0c2VjcmV0' };
    const body = encodeJson(
      event('big', { message: long, metadata: { n: -9007199254740995n } }, { policy: { ...POLICY, spec } }),
    );
    const headers = { ...headersOf('admin'), 'content-type': 'nonsense' };
    const { id } = eventSchema.parse(
      await (await call(EVENTS, 'admin', { method: 'POST', headers, body })).json(),
    );
    const stored = await (await call(`${EVENTS}/${id}`)).text();
    const parts = [
      '"big":9007199254740993',
      '"n":-9007199254740995',
      `"message":"${long}"`,
      `"long":"${long}"`,
    ];
    expect(parts.map((part) => stored.includes(part))).toEqual([true, true, true, true]);
    expect(stored.includes('c2VjcmV0')).toBe(false);
  });

  it("keeps a recorder out of other clusters' history, and away from the ids", async () => {
    await expectError(post(event('east'), 'agent'), 403, 'Forbidden');
    await expectError(post(event('east', {}, { policy: { id: 9999 } }), 'agent'), 403, 'Forbidden');
    await expectError(
      post(event('east', { message: '' }, { policy: { id: 9999 } }), 'all'),
      400,
      'required field not provided: event.message',
    );
    const { id } = await record(
      event('south', {}, { cluster: { name: 'south', cluster_id: 'east-id' } }),
      'agent',
    );
    expect(await (await call(`${EVENTS}/${id}`)).json()).toMatchObject({ cluster: { name: 'south' } });
    expect(await found('cluster.cluster_id=east-id')).toEqual([0]);
  });

  const missing = (...paths: string[]) =>
    paths.map((path) => `required field not provided: ${path}`).join('\n');
  const unknownIds = 'invalid input: parent_policy.id not found\ninvalid input: policy.id not found';
  it.each<[string, JsonObject | string, unknown]>([
    ['no JSON', '{', BAD_JSON],
    ['no body', '', BAD_JSON],
    ['a wrong type', event('x', { message: 1 }), BAD_JSON],
    ['a bad time', event('x', { timestamp: 'yesterday' }), BAD_JSON],
    [
      'endless nesting',
      `{"event":{"metadata":{"a":${'['.repeat(5000)}${']'.repeat(5000)}}}}`,
      expect.stringContaining('cannot be stored'),
    ],
    [
      'nothing',
      { parent_policy: {} },
      missing(
        'cluster.name',
        'cluster.cluster_id',
        'parent_policy.name',
        'parent_policy.namespace',
        'event.compliance',
        'event.message',
        'event.timestamp',
        'policy.apiGroup',
        'policy.kind',
        'policy.name',
        'policy.spec',
      ),
    ],
    ['unknown ids', event('x', {}, { parent_policy: { id: 9999 }, policy: { id: 9999 } }), unknownIds],
    ['impossible ids', event('x', {}, { parent_policy: { id: -1 }, policy: { id: 2n ** 60n } }), unknownIds],
    [
      'several faults',
      event('x', { compliance: 'Fine' }, { policy: { id: 9999 } }),
      'invalid input: event.compliance should be Compliant, NonCompliant, Disabled, or Pending got Fine\ninvalid input: policy.id not found',
    ],
  ])('refuses %s', (_, body, message) => expectError(post(body), 400, message));

  it.each<[Who, number, number]>([
    ['nobody', 10, 401],
    ['rejected', 10, 401],
    ['admin', MAX_BODY_BYTES + 1, 413],
  ])('answers %s, with %d bytes to send, without asking for them', async (who, length, status) => {
    const headers = { ...headersOf(who), 'content-length': length, expect: '100-continue' };
    const pending = request(urlOf(EVENTS), { method: 'POST', headers });
    onTestFinished(() => void pending.destroy());
    const first = await new Promise((resolve, reject) => {
      pending.on('continue', () => resolve(100)).on('error', reject);
      pending.on('response', (response) => resolve(response.statusCode));
    });
    expect(first).toBe(status);
  });

  it('stops at the limit of a body that has no length and no end', async () => {
    const pending = request(urlOf(EVENTS), { method: 'POST', headers: headersOf('admin') });
    onTestFinished(() => void pending.destroy());
    pending.write(Buffer.alloc(MAX_BODY_BYTES + 1, ' '));
    const response = await new Promise<IncomingMessage>((resolve) => pending.on('response', resolve));
    expect([response.statusCode, await text(response)]).toEqual([
      413,
      '{"message":"The request body is too large"}',
    ]);
  });
});

describe('errors', () => {
  it.each([
    ['colour=red', ARGS],
    ['direction=up', `${ARGS}: direction must be one of: asc, desc`],
    ['page=0', `${ARGS}: page must be a positive integer`],
    ['per_page=101', `${ARGS}: per_page must be a value between 1 and 100`],
    ['include_spec=1', `${ARGS}: include_spec is a flag and does not accept a value`],
    ['sort=,', `an invalid sort option was provided, choose from: ${FIELDS.join(', ')}`],
    ['page', 'invalid query argument: page must have a value'],
    [
      'event.timestamp_after=1',
      'invalid query argument: event.timestamp_after must be in the format of RFC 3339',
    ],
    ['id=abc', 'invalid query argument: id must be a 64-bit integer'],
  ])('?%s is 400', async (query, message) => {
    for (const path of [EVENTS, REPORT]) await expectError(call(`${path}?${query}`), 400, message);
  });

  it.each(['', 'abc', '-1', '1/2', '%zz'])('the id "%s" is 400', (id) =>
    expectError(call(`${EVENTS}/${id}`), 400, 'The provided compliance event ID is invalid'),
  );

  it.each(['0', '4294967297', '9'.repeat(30)])('the id %s is 404', (id) =>
    expectError(call(`${EVENTS}/${id}`), 404, 'The requested compliance event was not found'),
  );

  it.each([EVENTS, `${EVENTS}/999`, REPORT])('%s checks the token and the method', async (path) => {
    await expectError(call(path, 'nobody'), 401, 'The Authorization header is not set');
    await expectError(call(path, 'rejected'), 401, 'Unauthorized');
    for (const method of ['PUT', 'DELETE', 'PROPFIND'])
      await expectError(call(path, 'admin', { method, body: '{' }), 405, 'Method not allowed');
  });

  it('a post without a good token is 401, whatever its body', async () => {
    for (const who of ['nobody', 'rejected'] as const) await expectError(post('{', who), 401, 'Unauthorized');
  });

  it('an unknown path is 404 in plain text, and is counted', async () => {
    const response = await call('/api/v2', 'nobody', { method: 'POST', body: '{' });
    expect([response.status, await response.text()]).toEqual([404, '404 page not found\n']);
    expect(
      await world.metric('policy_propagator_history_api_requests_total{route="unknown",code="404"}'),
    ).toBe(1);
  });
});

describe('a list', () => {
  it.each<[string, number[]]>([
    ['', [2, 3, 1, 0]],
    ['direction=asc', [0, 1, 2, 3]],
    ['sort=cluster.name,event.timestamp', [3, 1, 2, 0]],
    ['sort=policy.severity&direction=asc', [0, 1, 2, 3]],
    ['cluster.name=west&cluster.name=east', [3, 1]],
    ['cluster.name=west&event.compliance=Disabled,Pending', [3]],
    ['event.message=a\\,+"b"', [0]],
    ['event.reported_by', [2, 3, 1]],
    ['event.timestamp=2024-05-01T02:00:00Z', [1]],
    ['event.timestamp_after=2024-05-01T01:00:00.25Z&event.timestamp_before=2024-05-01T12:00:00%2B02:00', [1]],
    ['event.message_includes=%25', [1]],
    ['event.message_includes=\\', [2]],
    ['event.message_like=f_n%25', [3]],
    ['parent_policy.categories=AC,XX', [0]],
    ['parent_policy.controls', [2, 3, 1, 0]],
    ['parent_policy.name=', [2, 3, 1]],
    ['policy.name=rich&policy.namespace=web&policy.kind=ConfigurationPolicy', [0]],
    ['policy.id=4294967297', []],
  ])('?%s gives %j', async (query, expected) => expect(await found(query)).toEqual(expected));

  it('pages through ties without skipping or repeating', async () => {
    const pages = await Promise.all(
      [1, 2, 3, 4].map((page) => found(`sort=policy.kind&per_page=1&page=${page}`)),
    );
    expect(pages).toEqual([[0], [1], [2], [3]]);
    expect(await list('per_page=3&page=9')).toEqual({
      data: [],
      metadata: { page: 9, pages: 2, per_page: 3, total: 4 },
    });
  });

  it('has specs only on request', async () => {
    expect((await list(`id=${seeded[0]}`)).data[0]?.policy).not.toHaveProperty('spec');
    expect((await list(`id=${seeded[0]}&include_spec`)).data[0]?.policy.spec).toEqual(POLICY.spec);
  });
});

describe('a reader', () => {
  it('of all clusters sees them all', async () => {
    expect(await found(`id=${seeded.join()}`, 'all')).toEqual([2, 3, 1, 0]);
  });

  it('of one cluster sees only that, also where it shares an id', async () => {
    expect(await found('', 'east')).toEqual([2, 0]);
    expect(await found('cluster.cluster_id=unknown', 'east')).toEqual([2]);
    expect(await found('cluster.cluster_id=absent', 'east')).toEqual([]);
    expect(await found('cluster.cluster_id=absent&cluster.name=east', 'east')).toEqual([2, 0]);
    expect(await (await call(REPORT, 'east')).text()).not.toContain('west');
    expect((await call(`${EVENTS}/${seeded[2]}`, 'east')).status).toBe(200);
    await expectError(call(`${EVENTS}/${seeded[3]}`, 'east'), 403, 'Forbidden');
    for (const path of [EVENTS, REPORT]) {
      await expectError(
        call(`${path}?cluster.name=west,east,absent&cluster.cluster_id=east-id,west-id`, 'east'),
        403,
        'the request is not allowed: the following cluster filters are not authorized: west-id, west, absent',
      );
    }
  });

  it.each<Who>(['none', 'inDefault', 'lister', 'agent'])(
    'with the rights of "%s" sees nothing',
    async (who) => {
      expect(await list('', who)).toEqual({
        data: [],
        metadata: { page: 1, pages: 0, per_page: 20, total: 0 },
      });
      expect(await (await call(REPORT, who)).text()).toBe(`${HEADER}\n`);
      for (const id of [seeded[0], 999_999])
        await expectError(call(`${EVENTS}/${id}`, who), 403, 'Forbidden');
    },
  );
});

describe('the report', () => {
  it('is CSV in which a formula stays text', async () => {
    const [second, first] = (await list(`id=${seeded[0]},${seeded[1]}`)).data;
    const response = await call(`${REPORT}?id=${seeded[0]},${seeded[1]}&include_spec`);
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': 'text/csv',
      'content-disposition': 'attachment; filename=reports.csv',
      'x-content-type-options': 'nosniff',
      'transfer-encoding': 'chunked',
    });
    const [kind, spec] = [`${POLICY.apiGroup},${POLICY.kind}`, '"{\n  ""a"": 1\n}"'];
    expect(await response.text()).toBe(
      `${HEADER},policies_spec\n` +
        `${second?.id},Compliant,'=100% done,,,2024-05-01 02:00:00 +0000 +0000,west-id,west,,,,,,,${second?.policy.id},${kind},app,,,${spec}\n` +
        `${first?.id},NonCompliant,"a, ""b""","{\n  ""k"": ""\\u003cv\\u003e""\n}",agent,2024-05-01 01:00:00.25 +0000 +0000,east-id,east,` +
        `${first?.parent_policy?.id},baseline,policies,"CM, AC",,NIST,${first?.policy.id},${kind},rich,web,low,${spec}\n`,
    );
  });

  withRealPostgres('leaves room for lists, and is cut off if the database fails midway', async () => {
    const { id } = await record(event('bulk'));
    await postgres.query(
      `INSERT INTO compliance_events (cluster_id, policy_id, compliance, message, message_hash, timestamp, metadata)
       SELECT cluster_id, policy_id, compliance, repeat('x', 10000) || n, n, timestamp, metadata
       FROM compliance_events, generate_series(1, 4000) n WHERE id = $1`,
      [id],
    );
    const open = () =>
      new Promise<IncomingMessage>((resolve) =>
        get(urlOf(`${REPORT}?cluster.name=bulk`), { headers: headersOf('all') }, resolve),
      );
    const unread = await Promise.all([open(), open()]);
    const waiting = call(`${REPORT}?id=0`);
    expect(await found('')).toHaveLength(4);

    await postgres.query(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE pid <> pg_backend_pid() AND xact_start IS NOT NULL AND query LIKE '%"reportedBy"%'`,
    );
    await Promise.all(unread.map((response) => expect(text(response)).rejects.toThrow('aborted')));
    expect(await (await waiting).text()).toBe(`${HEADER}\n`);
  });
});

it('describes in OpenAPI exactly the parameters that it takes', async () => {
  const names = ARGS.split('choose from: ')[1]?.split(', ') ?? [];
  const body = await (await call('/api/v1/openapi.json', 'nobody')).text();
  const described = new Set([...body.matchAll(/"name":"([^"]+)","in":"query"/g)].map(([, name]) => name));
  expect([...described].sort()).toEqual(names);
  expect(JSON.parse(body)).toMatchObject({
    openapi: '3.1.0',
    components: { schemas: { NewEvent: { properties: { policy: {} } }, Event: { type: 'object' } } },
  });
});

it('serves HTTPS, and takes up a renewed certificate once its key is there too', async () => {
  const validity = { now: Date.now(), validForMs: 3_600_000 };
  const authority = await createAuthority({ commonName: 'authority', ...validity });
  const issue = (commonName: string) =>
    issueCertificate(authority, { commonName, ...validity, usages: ['server'], hosts: [LOOPBACK.host] });
  const [old, renewed] = await Promise.all([issue('old'), issue('renewed')]);
  const { folder } = world.hub;
  const clock = new FakeClock();
  const unused = () => Promise.reject(new Error('There is no database.'));
  const { port, close } = await startHistoryApi({
    address: LOOPBACK,
    tlsPolicy: DEFAULT_TLS_POLICY,
    tls: { certFile: folder.write('api.crt', old.cert), keyFile: folder.write('api.key', old.key) },
    backend: { available: false, read: unused, record: unused },
    client: world.client,
    runtime: { clock, log: createLogger({ level: 'silent', encoder: 'json' }), metrics: new Metrics() },
  });
  onTestFinished(close);
  const servedAfterPoll = async () => {
    clock.advance(CERTIFICATE_POLL_MS);
    await eventually(() => expect(clock.pending).toHaveLength(1));
    const socket = connect({ ...LOOPBACK, port, ca: authority.cert });
    await once(socket, 'secureConnect');
    const { subject } = new X509Certificate(socket.getPeerCertificate().raw);
    socket.write(`GET ${EVENTS} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n`);
    expect(await text(socket)).toContain('The database is unavailable');
    return subject;
  };
  folder.write('api.crt', renewed.cert);
  expect(await servedAfterPoll()).toBe('CN=old');
  folder.write('api.key', renewed.key);
  expect(await servedAfterPoll()).toBe('CN=renewed');
});
