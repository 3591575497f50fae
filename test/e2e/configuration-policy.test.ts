import { createCipheriv, randomBytes } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import type { JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { CONFIG_MAPS, NAMESPACES, SECRETS } from '../../src/api/resources.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { ConnectionError } from '../../src/kube/errors.js';
import {
  bad,
  changed,
  ENFORCE,
  entry,
  listing,
  ok,
  server,
  Subject,
  useMember,
} from '../support/configuration-policy.js';
import { eventually } from '../support/eventually.js';

useMember();
beforeAll(async () => {
  for (const name of ['a', 'b', 'c'])
    await server.client.create(NAMESPACES, { metadata: { name, labels: { team: name } } });
});

const map = (name: string | undefined, rest: JsonObject = {}, metadata: JsonObject = { namespace: 'a' }) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  ...rest,
});
const read = (name: string, namespace = 'a') => server.client.get(CONFIG_MAPS, { namespace, name });
const put = (object: JsonObject) => server.client.create(CONFIG_MAPS, object);

test('musthave reports, creates, and repairs drift', async () => {
  const policy = new Subject(listing(entry('MustHave', map('app', { data: { k: 'v' } }))));
  expect(await policy.run()).toEqual([bad('configmaps [app] not found in namespace a')]);
  expect(await read('app')).toBeUndefined();
  expect(await policy.edit(ENFORCE).run()).toEqual([
    bad('configmaps [app] not found in namespace a'),
    ok('configmaps [app] was created successfully in namespace a'),
  ]);
  expect([policy.againAfterMs, policy.owned]).toEqual([0, []]);
  expect(await policy.run()).toEqual([ok('configmaps [app] found as specified in namespace a')]);
  const { state } = policy;
  await policy.run({ now: Date.now() + 60_000 });
  expect(policy.state).toBe(state);

  changed.clear();
  await server.client.patch(
    CONFIG_MAPS,
    { namespace: 'a', name: 'app' },
    { data: { k: 'drift', other: 'x' } },
  );
  await eventually(() => expect(changed).toContain(policy.name));
  await eventually(async () =>
    expect(await policy.run()).toEqual([
      bad('configmaps [app] found but not as specified in namespace a'),
      ok('configmaps [app] was updated successfully in namespace a'),
    ]),
  );
  expect((await read('app'))?.data).toEqual({ k: 'v', other: 'x' });
});

test('mustonlyhave removes the rest, and mustnothave deletes once the hub agrees', async () => {
  await put(map('only', { data: { k: 'v', extra: 'x' } }));
  const policy = new Subject(
    listing(entry('mustonlyhave', map('only', { data: { k: 'v' } }), { recordDiff: 'InStatus' })),
  );
  expect(await policy.run()).toEqual([bad('configmaps [only] found but not as specified in namespace a')]);
  expect(JSON.stringify(policy.state)).toContain('-  extra: x');
  await policy.edit(ENFORCE).run();
  expect((await read('only'))?.data).toEqual({ k: 'v' });

  const found = [bad('configmaps [only] found in namespace a')];
  policy.edit({
    remediationAction: 'inform',
    ...listing(entry('mustnothave', map('only', { data: { k: 'other' } }))),
  });
  expect(await policy.run()).toEqual(found);
  expect(await policy.edit(ENFORCE).run({ isCurrent: async () => false })).toEqual(found);
  expect(await policy.run()).toEqual([ok('configmaps [only] was deleted successfully in namespace a')]);
  expect(await policy.run()).toEqual([ok('configmaps [only] missing as expected in namespace a')]);
});

test('selectors choose what is enforced, and a search enforces and owns nothing', async () => {
  for (const [name, namespace, k] of [
    ['x', 'b', 'old'],
    ['y', 'b', 'new'],
    ['x', 'c', 'old'],
  ])
    await put(map(name, { data: { k } }, { namespace, labels: { pick: 'yes' } }));
  const unnamed = map(undefined, { data: { k: 'old' } }, {});
  const policy = new Subject({
    ...ENFORCE,
    pruneObjectBehavior: 'DeleteAll',
    namespaceSelector: { include: ['[a-c]'], exclude: ['a'] },
    ...listing(entry('mustnothave', unnamed), entry('musthave', unnamed)),
  });
  expect(await policy.run()).toEqual([
    `${bad('configmaps [x] found in namespaces: b, c')}; notification - configmaps [x] found as specified in namespaces: b, c`,
  ]);
  expect(policy.owned).toEqual([]);
  policy.edit({
    namespaceSelector: { matchLabels: { team: 'b' } },
    ...listing(entry('mustnothave', unnamed, { objectSelector: { matchLabels: { pick: 'yes' } } })),
  });
  expect(await policy.run()).toEqual([ok('configmaps [x] was deleted successfully in namespace b')]);
  expect(await policy.run()).toEqual([ok('configmaps missing as expected in namespace b')]);
  expect(await read('x', 'c')).toBeDefined();
  expect((await policy.edit({ namespaceSelector: {} }).run())[0]).toContain('has no namespace specified');
});

test('the dry run forgives defaults, and refuses unknown fields', async () => {
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: 'a', name: 'web' },
    spec: { ports: [{ port: 80 }] },
  };
  const policy = new Subject({ ...ENFORCE, ...listing(entry('mustonlyhave', service)) });
  await policy.run();
  expect(await policy.run()).toEqual([ok('services [web] found as specified in namespace a')]);
  expect(policy.state).toMatchObject({
    relatedObjects: [{ properties: { matchesAfterDryRun: true, createdByPolicy: true } }],
  });
  policy.edit(listing(entry('musthave', { ...service, colour: 'red' })));
  expect((await policy.run())[0]).toMatch(/Error validating the object web, .*unknown field "colour"/);
});

test('recreation needs its option, and does not make an object ours', async () => {
  const old = await put(map('fixed', { immutable: true, data: { k: 'old', extra: 'x' } }));
  const wanted = map('fixed', { data: { k: 'new' } });
  const policy = new Subject({
    ...ENFORCE,
    pruneObjectBehavior: 'DeleteIfCreated',
    ...listing(entry('musthave', wanted)),
  });
  expect((await policy.run())[0]).toContain('cannot be updated, likely due to immutable fields');
  policy.edit(listing(entry('musthave', wanted, { recreateOption: 'IfRequired' })));
  expect((await policy.run())[1]).toBe(ok('configmaps [fixed] was updated successfully in namespace a'));
  const made = (await read('fixed')) ?? {};
  expect(made.data).toEqual({ k: 'new' });
  expect(versionOf(made).uid).not.toBe(versionOf(old).uid);
  expect(policy.owned).toEqual([]);
});

test('Always recreates for any change, and only then, and the object stays ours', async () => {
  const wanting = (k: string) =>
    listing(entry('musthave', map('always', { data: { k } }), { recreateOption: 'Always' }));
  const policy = new Subject({ ...ENFORCE, pruneObjectBehavior: 'DeleteIfCreated', ...wanting('old') });
  await policy.run();
  const patch = { data: { extra: 'x' } };
  const old = await server.client.patch(CONFIG_MAPS, { namespace: 'a', name: 'always' }, patch);
  await policy.run();
  await policy.edit(wanting('new')).run({ isCurrent: async () => false });
  expect(await read('always')).toEqual(old);

  expect((await policy.run())[1]).toBe(ok('configmaps [always] was updated successfully in namespace a'));
  const made = (await read('always')) ?? {};
  expect(made.data).toEqual({ k: 'new' });
  expect(versionOf(made).uid).not.toBe(versionOf(old).uid);
  expect(policy.owned).toMatchObject([{ uid: versionOf(made).uid }]);
});

test('a recreation that a finalizer holds up does not make the object ours', async () => {
  const id = { namespace: 'a', name: 'slow' };
  await put(map('slow', {}, { ...id, finalizers: ['example.com/hold'] }));
  await server.client.delete(CONFIG_MAPS, id);
  const policy = new Subject({
    ...ENFORCE,
    pruneObjectBehavior: 'DeleteIfCreated',
    ...listing(entry('musthave', map('slow', { data: { k: 'v' } }), { recreateOption: 'Always' })),
  });
  expect((await policy.run())[0]).toContain('timed out waiting for the object to delete during recreate');
  await policy.run({ isCurrent: async () => false });
  await server.client.patch(CONFIG_MAPS, id, { metadata: { finalizers: null } });
  await policy.run();
  expect([(await read('slow'))?.data, policy.owned]).toEqual([{ k: 'v' }, []]);
});

test('an object is given up only if it was created, and not on an error or a cache that lags', async () => {
  await put(map('theirs'));
  const [ours, theirs] = [entry('musthave', map('ours', {}, {})), entry('musthave', map('theirs'))];
  const policy = new Subject({
    ...ENFORCE,
    pruneObjectBehavior: 'DeleteIfCreated',
    namespaceSelector: { include: ['a', 'b'] },
    ...listing(ours, theirs),
  });
  await policy.run();
  const { owned } = policy;
  expect(owned.map(({ namespace, name }) => `${namespace}/${name}`)).toEqual(['a/ours', 'b/ours']);

  await policy.run({ through: () => ({ watched: { get: async () => undefined, list: async () => [] } }) });
  expect((await policy.edit(listing(entry('musthave', map('{{ fail "no" }}')))).run())[0]).toMatch(
    /^NonCompliant; violation - failed to resolve/,
  );
  expect((await policy.edit({ severity: 'dire' }).run())[0]).toMatch(
    /^template-error; Failed to create policy template: /,
  );
  policy.edit({ severity: 'low', namespaceSelector: { include: ['a'] }, ...listing(ours) });
  const down = () => Promise.reject(new ConnectionError('down'));
  const reads = { get: down, list: down };
  await expect(policy.run({ through: () => ({ live: reads, watched: reads }) })).rejects.toThrow('down');
  expect([policy.owned, policy.released]).toEqual([owned, []]);

  await policy.run();
  expect([policy.owned, policy.released]).toEqual([owned.slice(0, 1), owned.slice(1)]);
});

test('a verdict stands for its interval, and an unknown kind is tried again', async () => {
  const now = Date.now();
  const policy = new Subject({
    evaluationInterval: { noncompliant: '1m', compliant: 'never' },
    ...listing(entry('musthave', map('late'))),
  });
  const missing = await policy.run({ now });
  await put(map('late'));
  expect([await policy.run({ now: now + 20_000 }), policy.againAfterMs]).toEqual([missing, 40_000]);
  expect((await policy.run({ now: now + 60_000 }))[0]).toMatch(
    /^Compliant.*evaluationInterval.compliant being set to "never"\.$/,
  );
  expect(policy.againAfterMs).toBeUndefined();
  policy.edit(listing(entry('musthave', { apiVersion: 'example.com/v1', kind: 'Widget' })));
  expect((await policy.run())[0]).toContain("couldn't find mapping resource with kind Widget");
  expect(policy.againAfterMs).toBe(5000);
});

test('templates read ConfigMaps and the object, skip objects and make entries', async () => {
  await put(map('input', { data: { k: 'from-map' } }));
  for (const name of ['t1', 't2'])
    await put(map(name, { data: { own: name } }, { namespace: 'a', labels: { t: 'yes' } }));
  const data = {
    k: '{{ if eq .ObjectName "t2" }}{{ skipObject }}{{ end }}{{ fromConfigMap "a" "input" "k" }}/{{ .Object.data.own }}',
  };
  const policy = new Subject({
    ...ENFORCE,
    ...listing(
      entry('musthave', map(undefined, { data }), { objectSelector: { matchLabels: { t: 'yes' } } }),
    ),
  });
  await eventually(async () =>
    expect((await policy.run())[1]).toBe(ok('configmaps [t1] was updated successfully in namespace a')),
  );
  expect((await read('t1'))?.data).toEqual({ own: 't1', k: 'from-map/t1' });

  const raw =
    '{{ range list "t1" "t3" }}\n- complianceType: mustnothave\n  objectDefinition: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: {{ . }} } }\n{{ end }}';
  expect(await new Subject({ ...ENFORCE, 'object-templates-raw': raw }).run()).toEqual([
    `${ok('configmaps [t1] was deleted successfully in namespace a')}; notification - configmaps [t3] missing as expected in namespace a`,
  ]);
});

test('secrets arrive in clear on the member, and nowhere else', async () => {
  const [key, iv] = [randomBytes(32), randomBytes(16)];
  const cipher = createCipheriv('aes-256-cbc', key, iv);
  const token = `$ocm_encrypted:${Buffer.concat([cipher.update('sealed-value'), cipher.final()]).toString('base64')}`;
  const secret = (name: string, stringData: JsonObject) => ({ ...map(name, { stringData }), kind: 'Secret' });
  await server.client.create(SECRETS, secret('source', { k: 'copied-value' }));
  await server.client.create(SECRETS, secret('target', { a: 'former-value' }));
  const wanted = secret('target', { a: token, b: '{{ fromSecret "a" "source" "k" | base64dec }}' });
  const dump = '{{ toJson .Policy.status }}';
  const policy = new Subject(listing(entry('musthave', wanted, { recordDiff: 'InStatus' })), {
    [ANNOTATIONS.encryptionIv]: iv.toString('base64'),
  });
  expect((await policy.run())[0]).toContain('failed to get the encryption key');
  const keys = [randomBytes(32), key];
  const shown = [
    await policy.edit({ customMessage: { compliant: dump, noncompliant: dump } }).run({ keys }),
    policy.state,
  ];
  shown.push(await policy.edit(ENFORCE).run({ keys }), policy.state);
  expect((await server.client.get(SECRETS, { namespace: 'a', name: 'target' }))?.data).toEqual({
    a: btoa('sealed-value'),
    b: btoa('copied-value'),
  });
  const refused = await policy
    .edit({
      customMessage: {},
      ...listing(entry('musthave', map('leak', {}, { namespace: 'a', labels: { k: `${token} !` } }))),
    })
    .run({ keys });
  expect(refused[0]).toMatch(/cannot be created.*\[redacted\]/);
  const text = JSON.stringify([shown, refused, policy.state]);
  expect(text).toContain('(redacted, new)');
  expect(text).toContain('K8s update success');
  for (const value of ['sealed-value', 'copied-value', 'former-value'])
    expect(text).not.toMatch(new RegExp(`${value}|${btoa(value)}`));
});
