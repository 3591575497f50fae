import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import fc from 'fast-check';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { objectAt, stringAt, valueAt, type Json, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { NAMESPACES } from '../../src/api/resources.js';
import { Discovery } from '../../src/kube/discovery.js';
import { createSandboxAuthority } from '../../src/sandbox/authority.js';
import * as enforcement from '../../src/standalone/providers/configuration-policy/enforce.js';
import type { Member } from '../../src/standalone/providers/provider.js';
import {
  bad,
  ENFORCE,
  entry,
  listing,
  ok,
  server,
  Subject,
  useMember,
} from '../support/configuration-policy.js';
import { eventually } from '../support/eventually.js';
import { objectVersions } from '../support/generated-objects.js';

useMember();
let discovery: Discovery;
let namespaces = 0;
let namespace: string;
beforeEach(async () => {
  discovery ??= new Discovery(server.client, () => performance.now());
  namespace = `n${namespaces++}`;
  await server.client.create(NAMESPACES, { metadata: { name: namespace } });
});

async function resourceOf(object: JsonObject) {
  const resource = await discovery.find(String(object.apiVersion), String(object.kind));
  if (!resource) throw new Error(`${String(object.kind)} is not served`);
  return resource;
}
const put = async (object: JsonObject, dryRun = false) =>
  server.client.create(await resourceOf(object), object, { dryRun });
const read = async (object: JsonObject) =>
  (await server.client.get(await resourceOf(object), versionOf(object))) ?? {};
const patch = async (object: JsonObject, change: JsonObject) =>
  server.client.patch(await resourceOf(object), versionOf(object), change);

const RBAC = 'rbac.authorization.k8s.io/v1';
const named = (apiVersion: string, kind: string, rest: JsonObject, name = 'it'): JsonObject => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { namespace, name, ...objectAt(rest, 'metadata') },
});
const global = (apiVersion: string, kind: string, rest: JsonObject) => ({
  apiVersion,
  kind,
  metadata: { name: namespace },
  ...rest,
});
const map = (rest: JsonObject, name?: string) => named('v1', 'ConfigMap', rest, name);
const deployment = (container: JsonObject, pod: JsonObject = {}, spec: JsonObject = {}) =>
  named('apps/v1', 'Deployment', {
    spec: {
      selector: { matchLabels: { app: 'x' } },
      template: {
        metadata: { labels: { app: 'x' } },
        spec: { containers: [{ name: 'main', image: 'x:1', ...container }], ...pod },
      },
      ...spec,
    },
  });
const job = (image: string, more: JsonObject = {}) =>
  named('batch/v1', 'Job', {
    spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image, ...more }] } } },
  });
const podOf = (object: JsonObject) => objectAt(object, 'spec', 'template', 'spec') ?? {};
const containerOf = (object: JsonObject) => (podOf(object).containers as JsonObject[])[0] ?? {};

/** The last report of one evaluation that reads past the cache, and the writes that it made. */
async function evaluate(spec: JsonObject) {
  const writes: string[] = [];
  const through = (member: Member): Partial<Member> => ({
    watched: member.live,
    create: (resource, object, options) => {
      if (!options?.dryRun) writes.push('create');
      return member.create(resource, object, options);
    },
    update: (resource, object, options) => {
      if (!options?.dryRun) writes.push('update');
      return member.update(resource, object, options);
    },
    delete: (resource, object) => {
      writes.push('delete');
      return member.delete(resource, object);
    },
  });
  return { message: (await new Subject(spec).run({ through })).at(-1) ?? '', writes };
}
const inform = async (...entries: JsonObject[]) => (await evaluate(listing(...entries))).message;
const enforce = (...entries: JsonObject[]) => evaluate({ ...ENFORCE, ...listing(...entries) });

async function expectAtRest(type: string, definition: JsonObject, more?: JsonObject) {
  const message = expect.stringMatching(/^Compliant.*found as specified/);
  expect(await enforce(entry(type, definition, more))).toEqual({ message, writes: [] });
  expect(await inform(entry(type, definition, more))).toEqual(message);
}

/** One write is enough. Gives the object after it. */
async function repaired(type: string, definition: JsonObject) {
  expect(await inform(entry(type, definition))).toMatch(/^NonCompliant/);
  const { message, writes } = await enforce(entry(type, definition));
  expect([message, writes.length]).toEqual([expect.stringMatching(/^Compliant.*successfully/), 1]);
  await expectAtRest(type, definition);
  return read(definition);
}

const ADMISSION = 'admissionregistration.k8s.io/v1';
const here = () => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });
const webhook = (kind: string, operations: string[], clientConfig: JsonObject, more: JsonObject = {}) =>
  global(ADMISSION, kind, {
    webhooks: [
      {
        name: 'hook.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        namespaceSelector: here(),
        rules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], scope: 'Namespaced', operations }],
        clientConfig,
        ...more,
      },
    ],
  });

/** Serves a webhook that replaces each object of the namespace with what `mutate` makes of its text. */
async function mutateWith(mutate: (text: string) => string) {
  const authority = await createSandboxAuthority();
  const identity = await authority.issue({ commonName: 'hook', usages: ['server'], hosts: ['127.0.0.1'] });
  let calls = 0;
  const listener = createServer(identity, async (request, response) => {
    const { request: review, ...type } = (await json(request)) as { request: JsonObject };
    const members = Object.entries(JSON.parse(mutate(JSON.stringify(review.object))));
    const operations = members.map(([key, value]) => ({ op: 'add', path: `/${key}`, value }));
    const answer = {
      uid: review.uid,
      allowed: true,
      patchType: 'JSONPatch',
      patch: btoa(JSON.stringify(operations)),
    };
    calls++;
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...type, response: answer }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void listener.close().closeAllConnections());
  await once(listener, 'listening');
  const url = `https://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  await put(
    webhook('MutatingWebhookConfiguration', ['CREATE', 'UPDATE'], { url, caBundle: btoa(authority.ca) }),
  );
  await eventually(async () => {
    await put(map({}, 'probe'), true);
    expect(calls).toBeGreaterThan(0);
  });
}

describe('lists', () => {
  test('musthave puts the stated items first', async () => {
    await put(deployment({ command: ['sh', '-c', 'before'], env: [{ name: 'FILE', value: '/x' }] }));
    const env = [
      { name: 'DIR', value: '/d' },
      { name: 'FILE', value: '$(DIR)/x' },
    ];
    const live = await repaired('musthave', deployment({ command: ['sh', '-c', 'after'], env }));
    expect(containerOf(live)).toMatchObject({ command: ['sh', '-c', 'after', 'before'], env });
  });

  test('two policies that each add an item come to rest', async () => {
    const [one, other] = ['A', 'B'].map((name) => deployment({ env: [{ name, value: '' }] })) as [
      JsonObject,
      JsonObject,
    ];
    await repaired('musthave', one);
    await repaired('musthave', other);
    await expectAtRest('musthave', one);
  });

  test.each(['musthave', 'mustonlyhave'])(
    '%s leaves a list that complies in its order as it repairs another field',
    async (type) => {
      const before = await put(deployment({}, { tolerations: [{ key: 'a' }, { key: 'b' }] }));
      const tolerations = [{ key: 'b', value: '' }, { key: 'a' }];
      await expectAtRest(type, deployment({}, { tolerations }));
      const spy = vi.spyOn(enforcement, 'enforce');
      onTestFinished(() => spy.mockRestore());
      const live = await repaired(type, deployment({}, { tolerations }, { replicas: 0 }));
      expect(podOf(live)).toEqual(podOf(before));
      expect(spy.mock.calls[0]?.[3]).toMatchObject({ action: 'update', fields: ['spec.replicas'] });
    },
  );

  test('mustonlyhave repairs an order that has a meaning, with or without defaults', async () => {
    const init = (...names: string[]) => ({ initContainers: names.map((name) => ({ name, image: 'x:1' })) });
    await put(deployment({ args: ['cp', 'p', 'q'] }, init('one', 'two')));
    const args = ['cp', 'q', 'p'];
    expect(
      containerOf(await repaired('mustonlyhave', deployment({ args }, init('one', 'two')))).args,
    ).toEqual(args);
    const live = await repaired('mustonlyhave', deployment({ args }, init('two', 'one')));
    expect(podOf(live)).toMatchObject(init('two', 'one'));
    const whole = JSON.parse(JSON.stringify(live.spec).replace('"q","p"', '"p","q"'));
    expect(
      containerOf(await repaired('mustonlyhave', named('apps/v1', 'Deployment', { spec: whole }))).args,
    ).toEqual(['cp', 'p', 'q']);
  });

  test('an empty peer or rule is an item of its own', async () => {
    const allowing = (...ingress: Json[]) =>
      named('networking.k8s.io/v1', 'NetworkPolicy', { spec: { podSelector: {}, ingress } });
    const [others, own] = [
      { from: [{ namespaceSelector: { matchLabels: { role: 'probe' } } }] },
      { from: [{ podSelector: {} }] },
    ];
    await put(allowing(others));
    expect(valueAt(await repaired('musthave', allowing(own)), 'spec', 'ingress')).toEqual([own, others]);
    expect(valueAt(await repaired('musthave', allowing({})), 'spec', 'ingress')).toEqual([{}, own, others]);
  });

  test('subjects of one name in two namespaces are two items, in any order', async () => {
    const subjects = (...places: string[]) =>
      places.map((place) => ({ kind: 'ServiceAccount', name: 'ci', namespace: place }));
    const binding = (...places: string[]) =>
      named(RBAC, 'RoleBinding', { roleRef: { kind: 'Role', name: 'r' }, subjects: subjects(...places) });
    await put(binding('east'));
    expect((await repaired('musthave', binding('west'))).subjects).toEqual(subjects('west', 'east'));
    await expectAtRest('mustonlyhave', binding('east', 'west'));
  });
});

describe('what the server would store', () => {
  test('a dropped zero value matches no value, and no other', async () => {
    const tolerating = (...tolerations: Json[]) => deployment({}, { tolerations });
    const [valued, bare] = [
      { key: 'k', operator: 'Equal', value: 'v' },
      { key: 'k', operator: 'Equal' },
    ];
    await put(tolerating(valued));
    expect(podOf(await repaired('musthave', tolerating({ ...bare, value: '' }))).tolerations).toEqual([
      bare,
      valued,
    ]);
  });

  test('an item that fits several live ones leaves the others their own', async () => {
    const pods = { apiGroups: [''], resources: ['pods'], verbs: ['get'] };
    const role = (...rules: Json[]) => named(RBAC, 'Role', { rules });
    await put(role({ ...pods, verbs: ['get', 'list'] }, { ...pods, resourceNames: ['a'] }));
    await expectAtRest('musthave', role({ ...pods, resourceNames: [] }, { ...pods, resourceNames: ['a'] }));
  });

  test('a stored zero value is not an absent one', async () => {
    const lasting = { key: 'k', effect: 'NoExecute' };
    await put(deployment({}, { tolerations: [lasting] }));
    await repaired('musthave', deployment({}, { automountServiceAccountToken: false }));
    const brief = { ...lasting, tolerationSeconds: 0 };
    expect(podOf(await repaired('musthave', deployment({}, { tolerations: [brief] }))).tolerations).toEqual([
      brief,
      lasting,
    ]);
  });

  test('a number is the quantity that the server makes of it', async () => {
    const range = (cpu: Json) =>
      named('v1', 'LimitRange', { spec: { limits: [{ type: 'Pod', max: { cpu } }] } });
    await put(range('500m'));
    await expectAtRest('musthave', range(0.5));
    expect(await repaired('musthave', range(1.5))).toMatchObject(range('1500m'));
  });

  test.each(['musthave', 'mustonlyhave'])(
    '%s settles under a webhook that rewrites items and stamps each write',
    async (type) => {
      let stamp = 0;
      await mutateWith((text) => {
        const object = JSON.parse(
          text.replaceAll('"short"', '"example.com/long"').replace('"port":81', '"port":82'),
        );
        object.metadata.annotations = { stamp: String(stamp++) };
        return JSON.stringify(object);
      });
      const wanted = deployment({ args: ['short'] }, { tolerations: [{ key: 'short' }] });
      await repaired(type, wanted);
      const live = await repaired(
        type,
        deployment({ args: ['short'] }, { tolerations: [{ key: 'new' }, { key: 'short' }] }),
      );
      expect(podOf(live).tolerations).toEqual([{ key: 'new' }, { key: 'example.com/long' }]);
      await repaired(type, named('v1', 'Service', { spec: { ports: [{ port: 81 }] } }));
    },
  );

  test('a custom kind has its defaults filled in, in whichever version is asked for', async () => {
    const group = `${namespace}.example.com`;
    const items = {
      type: 'object',
      properties: { id: { type: 'string' }, mode: { type: 'string', default: 'fast' } },
    };
    const steps = {
      type: 'array',
      items: { ...items, required: ['id'] },
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['id'],
    };
    const schema = { openAPIV3Schema: { type: 'object', properties: { steps } } };
    const versions = ['v1', 'v2'].map((name) => ({ name, served: true, storage: name === 'v1', schema }));
    await put({
      ...global('apiextensions.k8s.io/v1', 'CustomResourceDefinition', {
        metadata: { name: `plans.${group}` },
      }),
      spec: { group, scope: 'Namespaced', names: { kind: 'Plan', plural: 'plans' }, versions },
    });
    const plan = (...list: Json[]) => named(`${group}/v2`, 'Plan', { steps: list });
    await eventually(() => put(plan({ id: 'a' }, { id: 'b' })));
    await expectAtRest('musthave', plan({ id: 'b', mode: null }));
    await expectAtRest('mustonlyhave', plan({ id: 'b' }, { id: 'a' }));
  });

  test.each([{}, { rules: [] }])(
    'the rules of an aggregated role are left to the controller: %j',
    async (stated) => {
      const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { part: 'yes' } }] };
      const role = global(RBAC, 'ClusterRole', { aggregationRule, ...stated });
      const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
      await repaired('mustonlyhave', role);
      await patch(role, { rules });
      for (const type of ['musthave', 'mustonlyhave']) await expectAtRest(type, role);
      expect(
        await enforce(entry('musthave', { ...role, rules: [{ ...rules[0], verbs: ['list'] }] })),
      ).toEqual({
        message: bad(`clusterroles [${namespace}] found but not as specified`),
        writes: [],
      });
    },
  );

  test('mustonlyhave leaves what was filled in at creation', async () => {
    await repaired('mustonlyhave', job('x:1'));
    await put(named('v1', 'ServiceAccount', {}, 'default'));
    await repaired(
      'mustonlyhave',
      named('v1', 'Pod', { spec: { containers: [{ name: 'main', image: 'x:1' }] } }),
    );
    await repaired(
      'mustonlyhave',
      named('v1', 'Service', { spec: { type: 'NodePort', ports: [{ port: 80 }] } }),
    );
  });

  const numRuns = Number(process.env.CONVERGENCE_RUNS ?? 80);
  test(
    'after one enforcement a second writes nothing, and inform agrees',
    { timeout: 90_000 + numRuns * 500 },
    async () => {
      let objects = 0;
      const types = fc.constantFrom('musthave', 'mustonlyhave');
      const property = fc.asyncProperty(
        objectVersions,
        types,
        fc.boolean(),
        async (versions, type, exists) => {
          const metadata = { namespace, name: `o${objects++}` };
          const [before, wanted] = [
            { ...versions[0], metadata },
            { ...versions[1], metadata },
          ];
          const old = exists ? await put(before) : {};
          const complied = (await inform(entry(type, wanted))).startsWith('Compliant');
          const { message, writes } = await enforce(entry(type, wanted));
          expect(message).toMatch(/^Compliant/);
          expect(writes).toHaveLength(complied ? 0 : 1);
          const live = await read(wanted);
          expect(versionOf(live).resourceVersion === versionOf(old).resourceVersion).toBe(complied);
          await expectAtRest(type, wanted);
          await server.client.delete(await resourceOf(wanted), metadata);
        },
      );
      await fc.assert(property, {
        seed: Number(process.env.CONVERGENCE_SEED ?? 1),
        numRuns,
        endOnFailure: true,
      });
    },
  );
});

describe('definitions', () => {
  test('one that was copied from a cluster is created, and so is the next', async () => {
    const copies = [await put(map({ data: { k: 'v' } })), await put(job('x:1'))];
    for (const copy of copies)
      await server.client.delete(await resourceOf(copy), versionOf(copy), {
        propagationPolicy: 'Background',
      });
    const entries = [...copies, map({}, 'next')].map((object) =>
      entry('mustonlyhave', { ...object, status: undefined }),
    );
    expect(await enforce(...entries)).toEqual({
      message: expect.stringMatching(/^Compliant/),
      writes: ['create', 'create', 'create'],
    });
    expect(await enforce(...entries)).toEqual({ message: expect.stringMatching(/^Compliant/), writes: [] });
  });

  test('a name from .ObjectName makes existence the violation', async () => {
    const old = await put(map({ metadata: { labels: { stale: 'yes' } }, data: { k: 'live' } }));
    const objectSelector = { matchLabels: { stale: 'yes' } };
    const unwanted = entry('mustnothave', map({ data: { k: 'other' } }, '{{ .ObjectName }}'), {
      objectSelector,
    });
    expect(await inform(unwanted)).toBe(bad(`configmaps [it] found in namespace ${namespace}`));
    await enforce(unwanted);
    expect(await read(old)).toEqual({});
  });

  test.each(['label', 'annotation'])('a null %s is refused, and not stored as an empty one', async (what) => {
    const owned = (owner: Json) => map({ metadata: { [`${what}s`]: { owner } } });
    const refused = { message: expect.stringMatching(`^NonCompliant.*invalid ${what}`), writes: [] };
    expect(await enforce(entry('musthave', owned(null)))).toEqual(refused);
    await put(owned('ops'));
    expect(await enforce(entry('musthave', owned(null)))).toEqual(refused);
  });

  test('raw text is read as leniently as the stock controller reads it', async () => {
    const raw = `
- complianceType: MUSTHAVE
  severity: high
  recreateOption: ""
  recordDiff: Censored
  objectDefinition:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: first, name: it, namespace: ${namespace}}
    immutable: off
    data: {until: 2031-02-03}`;
    expect((await evaluate({ ...ENFORCE, 'object-templates-raw': raw })).message).toBe(
      ok(`configmaps [it] was created successfully in namespace ${namespace}`),
    );
    expect(await read(map({}))).toMatchObject({ immutable: false, data: { until: '2031-02-03' } });
  });
});

describe('recreating', () => {
  const OPTIONS = ['None', 'IfRequired', 'Always'];
  async function expectKept(old: JsonObject, definition: JsonObject, reason: RegExp, options = OPTIONS) {
    for (const recreateOption of options) {
      const { message, writes } = await enforce(entry('musthave', definition, { recreateOption }));
      expect([message, writes]).toEqual([expect.stringMatching(reason), []]);
      expect(message).toMatch(/^NonCompliant(?!.*recreateOption)/);
    }
    expect(versionOf(await read(old)).uid).toBe(versionOf(old).uid);
  }
  const fixed = (k: string) => map({ immutable: true, data: { k } });

  test('an invalid value gives the reason of the server, and costs no object', async () => {
    const quota = (services: string) => named('v1', 'ResourceQuota', { spec: { hard: { services } } });
    await expectKept(await put(quota('3')), quota('-3'), /must be greater than or equal to 0/);
  });

  test('a merge that is invalid is not blamed on an immutable field', async () => {
    const env = (source: JsonObject) => deployment({ env: [{ name: 'A', ...source }] });
    await put(env({ value: 'a' }));
    const fromField = env({ valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } });
    expect((await enforce(entry('musthave', fromField))).message).toMatch(
      /cannot be updated, reason: .*valueFrom/,
    );
  });

  test('a definition that is only part of an object replaces none', async () => {
    const part = named('batch/v1', 'Job', {
      spec: { template: { spec: { containers: [{ name: 'main', image: 'x:2' }] } } },
    });
    const old = await put(job('x:1'));
    await expectKept(old, part, /field is immutable/);
    await expectKept(old, part, /was not recreated.*restartPolicy/, ['IfRequired']);
    expect((await enforce(entry('musthave', job('x:2')))).message).toMatch(
      /you may set .*recreateOption.*field is immutable/,
    );
    expect((await enforce(entry('musthave', job('x:2'), { recreateOption: 'IfRequired' }))).writes).toEqual([
      'delete',
      'create',
    ]);
  });

  test('a refusal does not show the values that the live object has', async () => {
    const pod = (value: string) => named('v1', 'Pod', { spec: podOf(job('x:1', { args: [value] })) });
    await put(named('v1', 'ServiceAccount', {}, 'default'));
    for (const objectWith of [pod, (value: string) => job('x:1', { args: [value] })]) {
      await put(objectWith('former"}'));
      const { message } = await enforce(entry('musthave', objectWith('present')));
      expect(message).toMatch(/(?:may not change fields.*|Invalid value: \{\.\.\.\}: field is immutable)`$/);
      expect(message).not.toContain('former');
    }
  });

  test('an item that complies as stored is no cause to recreate', async () => {
    await put(job('x:1', { env: [{ name: 'A' }, { name: 'B' }] }));
    await expectAtRest('musthave', job('x:1', { env: [{ name: 'B', value: '' }] }), {
      recreateOption: 'IfRequired',
    });
  });

  test('an admission policy is asked first', async () => {
    const old = await put(fixed('old'));
    const resourceRules = [
      { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] },
    ];
    const validations = [{ expression: 'false', message: 'no new maps' }];
    await put(
      global(ADMISSION, 'ValidatingAdmissionPolicy', {
        spec: { matchConstraints: { resourceRules, namespaceSelector: here() }, validations },
      }),
    );
    await put(
      global(ADMISSION, 'ValidatingAdmissionPolicyBinding', {
        spec: { policyName: namespace, validationActions: ['Deny'] },
      }),
    );
    await eventually(() => expect(put(map({}, 'probe'), true)).rejects.toThrow('no new maps'));
    await expectKept(old, fixed('new'), /no new maps/, ['IfRequired', 'Always']);
  });

  test('a full quota is not counted on to make room', async () => {
    const old = await put(fixed('old'));
    const hard = { configmaps: '1' };
    const quota = await put(named('v1', 'ResourceQuota', { spec: { hard } }));
    await server.client.request({
      method: 'PUT',
      path: `/api/v1/namespaces/${namespace}/resourcequotas/it/status`,
      body: JSON.stringify({ ...quota, status: { hard, used: hard } }),
    });
    await eventually(() => expect(put(map({}, 'probe'), true)).rejects.toThrow('exceeded quota'));
    await expectKept(old, fixed('new'), /exceeded quota/, ['IfRequired']);
  });

  test('a Service may keep its own address and node port, but not take those of another', async () => {
    const service = (spec: JsonObject, port: JsonObject, name?: string) =>
      named('v1', 'Service', { spec: { type: 'NodePort', ports: [{ port: 80, ...port }], ...spec } }, name);
    const old = await put(service({}, { nodePort: 30001 }));
    const other = await put(service({}, { nodePort: 30002 }, 'other'));
    const own = { clusterIP: stringAt(old, 'spec', 'clusterIP'), selector: { app: 'new' } };
    await expectKept(
      old,
      service({ ...own, sessionAffinity: 'Odd' }, { nodePort: 30001 }),
      /Unsupported value: "Odd"/,
    );
    await expectKept(old, service(own, { nodePort: 30002 }), /already allocated/);
    for (const [wanted, reason] of [
      [service({ clusterIP: stringAt(other, 'spec', 'clusterIP') }, {}), /IP is already allocated/],
      [service(own, { nodePort: 80 }), /not in the valid range/],
    ] as const) {
      const { message } = await enforce(entry('musthave', wanted, { recreateOption: 'Always' }));
      expect([message, await read(old)]).toEqual([expect.stringMatching(reason), old]);
    }
    expect(
      await enforce(entry('musthave', service(own, { nodePort: 30001 }), { recreateOption: 'Always' })),
    ).toEqual({
      message: ok(`services [it] was updated successfully in namespace ${namespace}`),
      writes: ['delete', 'create'],
    });
    const moved = service({ clusterIP: '10.0.0.3' }, { nodePort: 30003 });
    await enforce(entry('musthave', moved, { recreateOption: 'IfRequired' }));
    expect(await read(moved)).toMatchObject(moved);
  });
});

describe('a broken webhook is the violation of one entry', () => {
  const guarded = (k: string, name?: string) =>
    map({ metadata: { labels: { guarded: 'yes' } }, data: { k } }, name);
  const always = { recreateOption: 'Always' };
  test.each<[string, string, () => JsonObject, string?]>([
    ['CREATE', 'cannot be created', () => entry('musthave', guarded('v', 'absent'))],
    ['UPDATE', 'Error issuing a dry run', () => entry('musthave', guarded('new'))],
    ['UPDATE', 'failed to update', () => entry('musthave', guarded('new')), '!request.dryRun'],
    ['DELETE', 'cannot be deleted', () => entry('mustnothave', guarded('old'))],
    ['CREATE', 'was not recreated', () => entry('musthave', guarded('new'), always)],
    ['DELETE', 'failed to delete when recreating', () => entry('musthave', guarded('new'), always)],
    ['CREATE', 'failed to recreate', () => entry('musthave', guarded('new'), always), '!request.dryRun'],
  ])('%s: %s', async (operation, text, entryOf, expression = 'true') => {
    const old = await put(guarded('old'));
    // The Service does not exist, so nothing is dialled.
    const more = {
      objectSelector: { matchLabels: { guarded: 'yes' } },
      matchConditions: [{ name: 'when', expression }],
    };
    await put(
      webhook('ValidatingWebhookConfiguration', [operation], { service: { namespace, name: 'gone' } }, more),
    );
    let probes = 0;
    await eventually(() =>
      expect(async () => {
        const probe = await put(guarded('old', `probe-${probes++}`));
        await patch(probe, { data: { k: 'new' } });
        await server.client.delete(await resourceOf(probe), { namespace, name: versionOf(probe).name });
      }).rejects.toThrow('failed calling webhook'),
    );
    expect((await enforce(entryOf(), entry('musthave', map({}, 'later')))).message).toMatch(
      new RegExp(
        `^NonCompliant; violation - .*${text}.*failed calling webhook.*; notification - configmaps \\[later\\] was created`,
      ),
    );
    if (text === 'Error issuing a dry run')
      expect(await inform(entryOf())).toMatch(/^NonCompliant.*failed calling webhook/);
    if (text !== 'failed to recreate') expect(await read(old)).toEqual(old);
  });
});
