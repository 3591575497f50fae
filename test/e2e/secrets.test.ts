import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ANSIBLE_JOBS } from '../../src/api/automation.js';
import type { JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { clusterScoped, CONFIG_MAPS, EVENTS, POLICIES, SECRETS } from '../../src/api/resources.js';
import { MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { WITHHELD } from '../../src/encryption/redaction/reports.js';
import { messageHash } from '../../src/history/database/rows.js';
import { formatMicros } from '../../src/history/micros.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import {
  startReplicatedPolicyReconciler,
  startRootPolicyReconciler,
} from '../../src/operator/controllers.js';
import { connectHub } from '../../src/operator/hub-connection.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import { systemClock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { Teardown } from '../../src/runtime/teardown.js';
import { builtInProviders } from '../../src/standalone/providers/built-in.js';
import { Syncer } from '../../src/standalone/syncer/syncer.js';
import { Agent, nextNanos } from '../support/agent.js';
import { ANSIBLE_JOB_CRD, automation } from '../support/ansible.js';
import { historyIs, idsAreIn, idsOn, REMOVED } from '../support/history.js';
import { rotateKey } from '../support/keys.js';
import { definition, manifest, namespace, templates } from '../support/objects.js';
import { usePostgres } from '../support/postgres.js';
import { warningsOn } from '../support/rendered.js';
import { labelByName, rollout, RolloutDriver, wave } from '../support/rollout.js';
import {
  CASE_NAMESPACE,
  expectNoSecret,
  inputsOf,
  policyOf,
  refusalQuoting,
  SECRET_CASES,
  TYPED_CASES,
  type SecretCase,
} from '../support/secret-cases.js';
import { step } from '../support/step.js';
import { eventually, useWorld, type Scene } from '../support/world.js';
import { command } from '../unit/inspect/preview/command.js';

const LOOPBACK = { host: '127.0.0.1', port: 0 };
const EVENTS_PATH = 'compliance-events';
const REFUSAL = /^the webhook denied the request: (\W*\[redacted\]\W* (or )?){4}is not allowed$/;
/** Events that the tests post are dated before this, and those from a replica's status after it. */
const AFTER_POSTED = '2024-06-01T00:00:00Z';
const postgres = usePostgres();
const world = useWorld({ operator: { dashboard: { address: LOOPBACK } } });

const start = () =>
  world.restart({
    history: { secretNamespace: USUAL_NAMESPACE, databaseUrl: postgres.url, api: { address: LOOPBACK } },
  });
const caseNamed = (name: string): SecretCase => SECRET_CASES.find((one) => one.name === name)!;

function api(path: string, body?: JsonObject): Promise<Response> {
  return fetch(`http://127.0.0.1:${world.operator.historyApiPort}/api/v1/${path}`, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${world.hub.token}` },
    body: body && JSON.stringify(body),
  });
}

async function listed(query: string): Promise<{ id: number; event: JsonObject; policy: JsonObject }[]> {
  const response = await api(`${EVENTS_PATH}?per_page=100&include_spec&${query}`);
  expect(response.status).toBe(200);
  return (await response.json()).data;
}

async function dashboard(path: string): Promise<string> {
  const url = `http://127.0.0.1:${world.operator.dashboardPort}/api`;
  const { headers } = await fetch(`${url}/session`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ token: world.hub.token }),
  });
  const response = await fetch(`${url}/${path}`, {
    headers: { cookie: headers.get('set-cookie')!.split(';')[0]! },
  });
  expect(response.status).toBe(200);
  return response.text();
}

async function history(...args: string[]): Promise<string> {
  const env = { HOME: world.hub.folder.path, DATABASE_URL: postgres.url };
  const bin = projectPath('bin/policy-propagator.js');
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [bin, 'history', ...args], { env });
  return stdout + stderr;
}

const onHub = (...args: string[]) => command(...args, '--kubeconfig', world.hub.kubeconfigPath);

const allRows = () =>
  Promise.all(
    ['specs', 'policies', 'compliance_events'].map((table) =>
      postgres.query(`SELECT * FROM ${table} ORDER BY id`),
    ),
  );

/** Everything that the API and the command give of one cluster's history. */
async function served(cluster: string): Promise<unknown[]> {
  const events = await listed(`cluster.name=${cluster}`);
  const outputs = [
    await (await api(`reports/${EVENTS_PATH}?include_spec&cluster.name=${cluster}`)).text(),
    await history('--cluster', cluster, '--limit', 'all'),
    await history('--cluster', cluster, '--limit', '100', '-o', 'json', '--include-spec'),
    await history('--cluster', cluster, '-o', 'csv', '--include-spec'),
  ];
  for (const output of outputs) expect(output.split(cluster).length).toBeGreaterThan(events.length);
  const singles = await Promise.all(events.map(async ({ id }) => (await api(`${EVENTS_PATH}/${id}`)).json()));
  expect(singles).toEqual(events);
  return [events, ...outputs];
}

async function place(scene: Scene, one: SecretCase, fields?: JsonObject): Promise<void> {
  await scene.create(one.source === 'on-cluster' ? [] : inputsOf(one));
  await scene.place(policyOf(one, fields));
}

beforeAll(async () => {
  const scene = await world.scene(0);
  await scene.create(ANSIBLE_JOB_CRD, namespace(MEMBER_NAMESPACE), inputsOf(caseNamed('on-cluster')));
  await start();
  await eventually(async () => expect(await world.metric('policy_propagator_history_database_up')).toBe(1));
});

describe("a refusal in a replica's status", () => {
  let scene: Scene;

  beforeAll(async () => {
    scene = await world.scene(1);
    for (const one of SECRET_CASES) {
      await place(scene, one);
      await idsAreIn(postgres.url, scene, one.name);
      await new Agent(scene, one.name).report(`NonCompliant; ${refusalQuoting(one)}`, { template: one.name });
      await scene.report(one.name, scene.a, 'NonCompliant');
      await scene.create(automation(one.name, one.name, 'once'));
    }
    await eventually(async () =>
      expect(await listed(`cluster.name=${scene.a}`)).toHaveLength(SECRET_CASES.length),
    );
  });

  test.each(SECRET_CASES)(
    'is stored without $name, or withheld if only the cluster knows that',
    async (one) => {
      const sql =
        'SELECT message, spec FROM compliance_history WHERE cluster = $1 AND policy = $2 AND time > $3';
      const rows = await postgres.query(sql, [scene.a, one.name, AFTER_POSTED]);
      expectNoSecret(rows);
      expect(rows).toMatchObject([
        { message: one.source === 'on-cluster' ? WITHHELD : expect.stringMatching(REFUSAL) },
      ]);
    },
  );

  test.each(SECRET_CASES)('shows nothing of $name in explain or the dashboard', async ({ name }) => {
    const policy = `${scene.namespace}/${name}`;
    const shown = [
      (await onHub('explain', policy, '--cluster', scene.a)).out,
      (await onHub('explain', policy, '-o', 'json')).out,
      await dashboard(`cell?policy=${policy}&cluster=${scene.a}`),
    ];
    for (const text of shown) expect(text).toMatch(/\[redacted\]|\[withheld/);
    expectNoSecret(shown);
  });

  test('is served as it is stored, by the API and by history', async () => {
    expectNoSecret([await allRows(), await served(scene.a)]);
    const events = await listed(
      `cluster.name=${scene.a}&event.message_includes=is not allowed&event.timestamp_after=${AFTER_POSTED}`,
    );
    expect(events.map(({ event }) => event.metadata)).toEqual(Array(SECRET_CASES.length - 1).fill(null));
  });

  test("reaches no AnsibleJob, Event, log, root's status or report on the fleet", async () => {
    const inScene = { namespace: scene.namespace };
    const jobs = await eventually(async () => {
      const found = await world.client.list(ANSIBLE_JOBS, inScene);
      expect(found).toHaveLength(SECRET_CASES.length);
      return found;
    });
    for (const job of jobs)
      expect(JSON.stringify(job)).toMatch(/"violation_message":"NonCompliant; .*\[(redacted|withheld)/);
    const statuses = (await world.client.list(POLICIES, inScene)).map(({ status }) => status);
    const reports = [(await onHub('status', '-A', '-o', 'json')).out, await dashboard('export.csv')];
    for (const report of reports) expect(report).toContain('raw-block');
    const diff = await onHub('diff');
    // Other tests leave changes that a rollout holds.
    expect(diff.status).toBeLessThan(2);
    expect(diff.out).not.toContain(`${scene.namespace}/`);
    expectNoSecret([jobs, statuses, reports, diff, await world.client.list(EVENTS), world.logs]);
  });

  test.each(SECRET_CASES)('is stored without $name when an agent posts it by id', async (one) => {
    const ids = await idsOn(scene, one.name);
    const response = await api(EVENTS_PATH, {
      cluster: { name: scene.a, cluster_id: 'unknown' },
      policy: { id: Number(ids.templates[0]) },
      parent_policy: { id: Number(ids.parent) },
      event: { compliance: 'NonCompliant', message: refusalQuoting(one), timestamp: '2024-05-01T10:00:00Z' },
    });
    const { id, event } = await response.json();
    expect(event.message).toMatch(one.source === 'typed' ? REFUSAL : WITHHELD);
    expect(await listed(`id=${id}`)).toMatchObject([{ event }]);
    expectNoSecret(await allRows());
  });
});

test.each(TYPED_CASES)(
  'a posted event is stored without $name in its spec, message or metadata',
  async (one) => {
    const response = await api(EVENTS_PATH, {
      cluster: { name: 'posting', cluster_id: '1' },
      policy: { apiGroup: 'v1', kind: 'K', name: one.name, spec: one.spec },
      event: {
        compliance: 'NonCompliant',
        message: refusalQuoting(one),
        timestamp: '2024-05-01T10:00:00Z',
        metadata: { tried: one.value, kept: 1 },
      },
    });
    const { id, event } = await response.json();
    expect(event).toMatchObject({ message: expect.stringMatching(REFUSAL) });
    expect(event.metadata).toEqual({ tried: '[redacted]', kept: 1 });
    expect(await listed(`id=${id}`)).toMatchObject([{ event }]);
    expectNoSecret(await allRows());
  },
);

test('a new password keeps the id, and a late report of the old one is redacted and stored once', async () => {
  const [scene, one] = [await world.scene(1), caseNamed('string-data')];
  await place(scene, one);
  const ids = await idsAreIn(postgres.url, scene, one.name);
  const spec = JSON.parse(JSON.stringify(one.spec).replace(one.value, 'another-password'));
  await scene.patch(POLICIES, one.name, { spec: templates(definition(spec, one.name)) });
  await eventually(async () =>
    expect(JSON.stringify(await scene.replica(one.name, scene.a))).toContain('another'),
  );
  expect(await idsAreIn(postgres.url, scene, one.name)).toEqual(ids);

  const agent = new Agent(scene, one.name);
  const nanos = await agent.report(`NonCompliant; denied ${one.value}`, { template: one.name });
  await historyIs(postgres.url, scene, ['NonCompliant: denied [redacted]']);
  const posted = await api(EVENTS_PATH, {
    cluster: { name: scene.a, cluster_id: 'unknown' },
    policy: { id: Number(ids.templates[0]) },
    event: {
      compliance: 'NonCompliant',
      message: `denied ${one.value}`,
      timestamp: formatMicros(nanos / 1000n),
    },
  });
  expect(posted.status).toBe(409);
  await start();
  await agent.report('NonCompliant; denied another-password', { template: one.name });
  await agent.report('Compliant; fine', { template: one.name });
  await historyIs(postgres.url, scene, [
    'NonCompliant: denied [redacted]',
    expect.stringMatching(/^NonCompliant: (denied \[redacted\]|\[withheld.*)$/),
    'Compliant: fine',
  ]);
});

test.each<[string, (scene: Scene, name: string) => Promise<unknown>, string[]]>([
  ['its Secret changes', (scene, name) => scene.patch(SECRETS, name, { stringData: { k: 'another' } }), []],
  [
    'its policy stops reading the Secret',
    (scene, name) => scene.patch(POLICIES, name, { spec: templates(definition({ a: 1 }, name)) }),
    [],
  ],
  ['its policy is deleted', (scene, name) => scene.delete(POLICIES, name), [REMOVED]],
])('a report is withheld if, while no operator runs, %s', async (_, change, later) => {
  const [scene, one] = [await world.scene(1), caseNamed('lookup-plain')];
  await place(scene, one);
  await idsAreIn(postgres.url, scene, one.name);
  await world.stopOperator();
  await new Agent(scene, one.name).report(`NonCompliant; ${refusalQuoting(one)}`, { template: one.name });
  await change(scene, one.name);
  await start();
  await historyIs(postgres.url, scene, [`NonCompliant: ${WITHHELD}`, ...later]);
  expectNoSecret(await allRows());
});

describe('under a rollout', () => {
  let scene: Scene;
  const failedWrites = (name: string) =>
    world.logs.filter(({ key }) => key === `${scene.b}/${scene.replicaName(name)}`);

  beforeAll(async () => {
    scene = await world.scene(2);
    await labelByName(scene);
  });

  test.each(SECRET_CASES)(
    "$name reaches no rollout's status, and no Event or log when the hub refuses a replica",
    async (one) => {
      const { name, source } = one;
      const p = new RolloutDriver(scene, name);
      await scene.create(rollout(name, { waves: [wave('all', scene.clusters)] }));
      // What is encrypted, or read on the cluster, never passes the hub's admission in clear.
      const refusal = source === 'typed' || source === 'looked-up' ? refusalQuoting(one) : 'denied';
      onTestFinished(
        world.proxy.fail({ verb: 'create', plural: 'policies', namespace: scene.b }, 403, refusal),
      );
      await place(scene, one);
      await eventually(async () => expect(await warningsOn(scene, name)).toContain('could not be written'));
      await scene.replica(name, scene.a);
      const history = [{ message: `NonCompliant; ${refusalQuoting(one)}` }];
      const details = [{ templateMeta: { name }, compliant: 'NonCompliant', history }];
      await scene.patchStatus(POLICIES, scene.replicaName(name), { details }, scene.a);
      const status = await p.shows({ phase: 'Halted' });
      expect(failedWrites(name)).not.toEqual([]);
      const printed = await onHub('rollout', 'status', name, '-n', scene.namespace);
      expectNoSecret([status, printed, await scene.events(name), failedWrites(name)]);
    },
  );

  test('a refusal to re-encrypt a held replica is redacted, and withheld after a restart', async () => {
    const [one, own] = [caseNamed('lookup-plain'), await world.scene(1)];
    const spec = { ...one.spec, sealed: '<<hub protect "x" hub>>' };
    await place(own, { ...one, spec });
    await own.replica(one.name, own.a);
    await own.create(rollout(one.name, { paused: true }));
    await own.patch(POLICIES, one.name, { spec: templates(definition({}, one.name)) });
    await new RolloutDriver(own, one.name).shows({ phase: 'Paused' });
    onTestFinished(
      world.proxy.fail({ verb: 'update', plural: 'policies', namespace: own.a }, 403, refusalQuoting(one)),
    );
    await rotateKey(own, own.a);
    await eventually(async () => expect(await warningsOn(own, one.name)).toContain('[redacted]'));
    await start();
    await eventually(async () => expect(await warningsOn(own, one.name)).toContain(WITHHELD));
    expectNoSecret([await own.events(one.name), world.logs]);
  });
});

describe("the standalone syncer, on a member whose admission policy quotes each object's data", () => {
  // A List and a wrapped Policy have no data of their own to quote.
  const refused = SECRET_CASES.filter(({ name }) => !name.startsWith('in-'));
  const logs: string[] = [];
  let scene: Scene;
  const running = new Teardown();

  beforeAll(async () => {
    scene = await world.scene(1);
    const kind = (name: string, plural: string) =>
      clusterScoped('admissionregistration.k8s.io/v1', name, plural);
    const resourceRules = [
      { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['secrets', 'configmaps'] },
    ];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': CASE_NAMESPACE } };
    await scene.create(
      manifest(kind('ValidatingAdmissionPolicy', 'validatingadmissionpolicies'), 'quote', {
        spec: {
          matchConstraints: { resourceRules, namespaceSelector },
          validations: [
            {
              expression: 'false',
              messageExpression: "'it has ' + string(object.data.k).replace('\\n', ' ')",
            },
          ],
        },
      }),
      manifest(kind('ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings'), 'quote', {
        spec: { policyName: 'quote', validationActions: ['Deny'] },
      }),
    );
    const probe = { metadata: { namespace: CASE_NAMESPACE, generateName: 'probe-' }, data: { k: 'a value' } };
    await eventually(() => expect(world.client.create(CONFIG_MAPS, probe)).rejects.toThrow('it has a value'));

    // The hub marks looked-up values only in standalone mode, whose scheduler would overrule these decisions.
    await world.stopOperator();
    const connection = connectionFromToken({ server: world.proxy.url, token: world.hub.token });
    const hub = running.own(
      await connectHub({ connection, log: createLogger({ level: 'error', encoder: 'json' }) }),
    );
    const { plans } = running.own(startRootPolicyReconciler(hub));
    running.own(
      startReplicatedPolicyReconciler(hub, plans, { ...DEFAULT_OPTIONS, standalone: { namespace: '' } }),
    );
    for (const one of refused) await place(scene, one, { remediationAction: 'enforce' });
    const destination = { write: (line: string) => void logs.push(line) };
    const log = createLogger({ level: 'debug', encoder: 'json', destination });
    const syncer = new Syncer({
      runtime: { clock: systemClock, log, metrics: new Metrics() },
      cluster: scene.a,
      hub: world.client,
      member: world.client,
      providers: builtInProviders({ denylist: [] }),
    });
    running.own(syncer);
  });
  afterAll(() => running.run().then(() => start()));

  test.each(refused)("keeps $name out of the replica's status", async ({ name }) => {
    await eventually(async () =>
      expect(JSON.stringify((await scene.replica(name, scene.a)).status)).toMatch(/it has [^`]*\[redacted\]/),
    );
    expectNoSecret((await scene.replica(name, scene.a)).status);
  });

  test('keeps all of them out of its inventory, its Events and its log', async () => {
    const inventory = await eventually(async () => {
      const records = JSON.stringify(await world.client.list(CONFIG_MAPS, { namespace: MEMBER_NAMESPACE }));
      expect(records.split('it has').length).toBeGreaterThan(refused.length);
      return records;
    });
    const events = await world.client.list(EVENTS, { namespace: scene.a });
    expect(events).not.toEqual([]);
    expectNoSecret([inventory, events, logs]);
  });
});

test('rows that an earlier version stored in clear are hidden, and can be scrubbed', async () => {
  const one = caseNamed('string-data');
  const twin = { ...one, value: `${one.value}-twin` };
  const scene = await world.scene(1);

  async function storePolicy(name: string, spec: unknown): Promise<number> {
    const [row] = await postgres.query<{ id: number }>(
      `WITH s AS (INSERT INTO specs (spec) VALUES ($2) RETURNING id) INSERT INTO policies (kind, api_group, name, spec_id)
       SELECT 'ConfigurationPolicy', 'policy.open-cluster-management.io/v1', $1, id FROM s RETURNING id`,
      [name, typeof spec === 'string' ? spec : JSON.stringify(spec)],
    );
    return row!.id;
  }

  const storeEvent = (
    policyId: number,
    message: string,
    nanos = nextNanos(),
    metadata: JsonObject | null = null,
  ) =>
    postgres.query(
      `INSERT INTO compliance_events (cluster_id, parent_policy_id, policy_id, compliance, message, message_hash, timestamp, metadata, reported_by)
       SELECT c.id, r.id, $3, 'NonCompliant', $4, $5, $6, $7, 'policy-propagator' FROM clusters c, parent_policies r
       WHERE c.name = $1 AND r.namespace = $2`,
      [
        scene.a,
        scene.namespace,
        policyId,
        message,
        messageHash(message),
        formatMicros(nanos / 1000n),
        JSON.stringify(metadata),
      ],
    );

  await place(scene, one);
  await new Agent(scene, one.name).report('Compliant; recorded now', { template: one.name });
  await historyIs(postgres.url, scene, ['Compliant: recorded now']);

  const ids = new Map<SecretCase, number>();
  for (const typed of TYPED_CASES) {
    ids.set(typed, await storePolicy(typed.name, typed.spec));
    await storeEvent(ids.get(typed)!, refusalQuoting(typed), undefined, { tried: typed.value });
  }
  // These two specs, and these two events, are equal once they are redacted.
  const twinIds = [
    ids.get(one)!,
    await storePolicy(one.name, JSON.stringify(one.spec).replace(one.value, twin.value)),
  ];
  const nanos = nextNanos();
  for (const { value } of [one, twin]) await storeEvent(twinIds[1]!, `twice denied ${value}`, nanos);
  await storeEvent(twinIds[1]!, 'denied for another reason');

  const lookedUp = await storePolicy('looked-up', { password: '[redacted]' });
  await storeEvent(lookedUp, refusalQuoting(caseNamed('lookup')));
  await storeEvent(lookedUp, 'violation - secrets [db] not found in namespace web');
  await storeEvent(await storePolicy('plain', { plain: true }), 'the webhook denied "a plain value"');

  const messages = async (query = '') =>
    (await listed(`cluster.name=${scene.a}&${query}`)).map(({ event }) => event.message);

  await step('are not served in clear', async () => {
    const rows = await allRows();
    expect(() => expectNoSecret(rows)).toThrow();
    const cell = await dashboard(`cell?policy=${scene.namespace}/${one.name}&cluster=${scene.a}`);
    expect(cell).toContain('twice denied [redacted]');
    expectNoSecret([cell, await served(scene.a)]);
    expect((await messages()).slice(0, 4)).toEqual([
      'the webhook denied "a plain value"',
      'violation - secrets [db] not found in namespace web',
      WITHHELD,
      'denied for another reason',
    ]);
  });

  await step(
    'are filtered and sorted by what is served, so that no query can guess at a secret',
    async () => {
      for (const guess of [
        `event.message_includes=${one.value.slice(0, 4)}`,
        `event.message_like=%25${one.value.slice(0, 4)}%25`,
        `event.message=twice denied ${one.value}`,
      ]) {
        expect(await messages(guess)).toEqual([]);
        expect(await (await api(`reports/${EVENTS_PATH}?${guess}`)).text()).not.toContain(scene.a);
      }
      expect(await messages('event.message=twice denied [redacted]')).toHaveLength(2);
      for (const direction of ['asc', 'desc']) {
        const tied = await listed(`event.message_includes=twice&sort=event.message&direction=${direction}`);
        expect(tied.map(({ id }) => id - tied[0]!.id)).toEqual([0, 1]);
      }
    },
  );

  await step('are counted and left alone by a dry run', async () => {
    const before = await allRows();
    expect(await history('scrub', '--dry-run')).toBe(
      `Would scrub ${TYPED_CASES.length + 1} specs and ${TYPED_CASES.length + 4} events. Nothing was changed.\n`,
    );
    await expect(history('scrub', '--cluster', scene.a)).rejects.toThrow('takes no --cluster');
    expect(await allRows()).toEqual(before);
  });

  await step('are scrubbed beside the operator, with every event and id kept', async () => {
    const idsOfRows = async () => (await allRows()).map((rows) => rows.map(({ id }) => id));
    const [ids, events] = [await idsOfRows(), JSON.stringify(await listed(`cluster.name=${scene.a}`))];
    expect(await history('scrub')).toMatch(/^Scrubbed \d+ specs and \d+ events\./);
    const rows = await allRows();
    expectNoSecret(rows);
    for (const { message, message_hash } of rows[2]!) expect(message_hash).toBe(messageHash(String(message)));
    expect(await idsOfRows()).toEqual(ids);
    expect(JSON.stringify(await listed(`cluster.name=${scene.a}`)).replace(/ \(event \d+\)/, '')).toBe(
      events,
    );
    expect(await history('scrub')).toBe('Nothing needs scrubbing.\n');

    for (const [index, id] of twinIds.entries()) {
      const event = {
        compliance: 'Compliant',
        message: 'by an old id',
        timestamp: `2024-05-0${index + 1}T10:00:00Z`,
      };
      const cluster = { name: scene.a, cluster_id: 'unknown' };
      expect((await api(EVENTS_PATH, { cluster, policy: { id }, event })).status).toBe(201);
    }
    await new Agent(scene, one.name).report('Compliant; recorded after', { template: one.name });
    await eventually(async () => expect(await messages()).toContain('recorded after'));
  });
});
