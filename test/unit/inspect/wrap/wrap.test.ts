import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { afterAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { encodeJson } from '../../../../src/api/json-codec.js';
import type { JsonObject } from '../../../../src/api/json.js';
import { ANNOTATIONS, STOCK_TAINTS } from '../../../../src/api/well-known.js';
import { lint } from '../../../../src/inspect/lint/lint.js';
import { appliedBytes } from '../../../../src/inspect/wrap/sizes.js';
import { split } from '../../../../src/inspect/wrap/split.js';
import { exactYamlOf } from '../../../../src/inspect/wrap/yaml.js';
import { ScratchFolder } from '../../../../src/sandbox/scratch-folder.js';
import { parseRawTemplates } from '../../../../src/templates/managed/compile.js';
import { core, objectsOf, SHOP, sized, streamOf } from '../../../support/wrap.js';
import { command } from '../preview/command.js';

const folder = new ScratchFolder();
afterAll(() => folder.remove());

type Input = string | readonly JsonObject[];
const USUAL = ['web', '-n', 'policies', '--selector', 'env=prod'];
const shop = readFileSync(SHOP, 'utf8');
const base64 = (text: string) => Buffer.from(text).toString('base64');
const settings = core('ConfigMap', 'settings', { data: { a: 'b' } });

function run(input: Input, args: readonly string[]) {
  const file = folder.write('input.yaml', typeof input === 'string' ? input : streamOf(input));
  return command('wrap', ...args, '-f', file);
}

const definitionOf = (policy) => policy.spec['policy-templates'][0].objectDefinition;
function entriesOf(policy) {
  const { 'object-templates': listed, 'object-templates-raw': raw } = definitionOf(policy).spec;
  return listed ?? parseRawTemplates(raw).value;
}
const carriedBy = (policy) => entriesOf(policy).map(({ objectDefinition }) => objectDefinition);
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

/** Every output must pass lint with no warning. */
async function wrapped(input: Input, flags: readonly string[] = [], usual = USUAL) {
  const { status, out, err } = await run(input, [...usual, ...flags]);
  expect(status, err).toBe(0);
  if (!flags.includes('--server-side'))
    expect((await lint(['-'], { stdin: Readable.from([Buffer.from(out)]) })).findings).toEqual([]);
  const objects = objectsOf(out);
  const all = (kind: string) => objects.filter((object) => object.kind === kind);
  return { out, err, objects, all, policies: all('Policy'), carried: all('Policy').flatMap(carriedBy) };
}

async function refused(input: Input, args = USUAL): Promise<string> {
  const { status, out, err } = await run(input, args);
  expect({ status, out }).toEqual({ status: 1, out: '' });
  return err;
}

describe('placing', () => {
  it('prints a policy that only reports, and all that places it', async () => {
    const { objects, all, policies, err } = await wrapped([settings], ['--target-namespace', 'default']);
    expect(objects.map(({ kind }) => kind)).toEqual([
      'Policy',
      'ManagedClusterSetBinding',
      'Placement',
      'PlacementBinding',
    ]);
    expect(policies[0].spec.remediationAction).toBe('inform');
    expect(all('Placement')[0].spec).toEqual({
      clusterSets: ['global'],
      predicates: [{ requiredClusterSelector: { labelSelector: { matchLabels: { env: 'prod' } } } }],
      tolerations: Object.values(STOCK_TAINTS).map((key) => ({ key, operator: 'Exists' })),
    });
    expect(all('PlacementBinding')[0]).toMatchObject({
      placementRef: { kind: 'Placement', name: 'web' },
      subjects: [{ kind: 'Policy', name: 'web' }],
    });
    expect(err).toBe('');
  });

  it('enforces on request, and even then prunes nothing', async () => {
    const { policies } = await wrapped(shop, ['--enforce']);
    expect(policies.map(({ spec }) => spec.remediationAction)).toEqual(['enforce', 'enforce', 'enforce']);
    expect(policies.map((policy) => definitionOf(policy).spec.pruneObjectBehavior)).toEqual([
      'None',
      'None',
      'None',
    ]);
  });

  it('prunes on request, except what Helm is told to keep', async () => {
    const kept = core(
      'PersistentVolumeClaim',
      'data',
      {},
      { annotations: { 'helm.sh/resource-policy': 'keep' } },
    );
    const { policies } = await wrapped([kept, settings], ['--prune']);
    expect(
      policies.map((policy) => [
        definitionOf(policy).spec.pruneObjectBehavior,
        ...namesOf(carriedBy(policy)),
      ]),
    ).toEqual([
      ['DeleteIfCreated', 'settings'],
      ['None', 'data'],
    ]);
  });

  it('keeps the Namespace and the CRD of an object that is kept', async () => {
    const metadata = { name: 'data', namespace: 'stays', annotations: { 'helm.sh/resource-policy': 'keep' } };
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'stores.example.com' },
      spec: { group: 'example.com', scope: 'Namespaced', names: { kind: 'Store', plural: 'stores' } },
    };
    const input = [
      core('Namespace', 'stays'),
      core('Namespace', 'goes'),
      crd,
      { apiVersion: 'example.com/v1', kind: 'Store', metadata },
    ];
    const { policies } = await wrapped(input, ['--prune']);
    expect(policies.map((policy) => [policy.metadata.name, ...namesOf(carriedBy(policy))])).toEqual([
      ['web', 'goes'],
      ['web.kept', 'stays', 'stores.example.com', 'data'],
    ]);
  });

  it("skips none of a folder's files, since a missing object may be pruned", async () => {
    const own = new ScratchFolder();
    own.write('good.yaml', streamOf([settings]));
    own.write(
      'unrendered.yaml',
      'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-x\n',
    );
    const result = await command('wrap', ...USUAL, '-f', own.path).finally(() => own.remove());
    expect(result).toMatchObject({ status: 1, out: '', err: expect.stringContaining('unrendered.yaml:4') });
  });

  it('warns that arguments merge, unless fields are to be replaced', async () => {
    const pod = core('Pod', 'job', { spec: { containers: [{ name: 'a', args: ['x'] }] } });
    expect((await wrapped([pod])).err).toMatch(/--compliance-type mustonlyhave: Pod default\/job/);
    const { policies, err } = await wrapped([pod], ['--compliance-type', 'mustonlyhave']);
    expect(entriesOf(policies[0])).toMatchObject([
      { complianceType: 'mustonlyhave', metadataComplianceType: 'musthave' },
    ]);
    expect(err).not.toMatch(/arguments/);
  });

  it('takes the whole syntax of selectors, and several of them', async () => {
    const { all } = await wrapped(
      [settings],
      ['-l', 'env==no,tier!=db,zone in (a,b),x notin (1),gpu,!old,v=1.10'],
    );
    expect(all('Placement')[0].spec.predicates[0].requiredClusterSelector.labelSelector).toEqual({
      matchLabels: { env: 'prod', v: '1.10' },
      matchExpressions: [
        { key: 'env', operator: 'In', values: ['no'] },
        { key: 'tier', operator: 'NotIn', values: ['db'] },
        { key: 'zone', operator: 'In', values: ['a', 'b'] },
        { key: 'x', operator: 'NotIn', values: ['1'] },
        { key: 'gpu', operator: 'Exists' },
        { key: 'old', operator: 'DoesNotExist' },
      ],
    });
  });

  it('can choose every cluster of a set that is already bound', async () => {
    const flags = ['--all-clusters', '--cluster-set', 'edge', '--no-set-binding'];
    const { all } = await wrapped([settings], flags, ['web', '-n', 'policies']);
    expect(all('Placement')[0].spec).toEqual({ clusterSets: ['edge'], tolerations: expect.anything() });
    expect(all('ManagedClusterSetBinding')).toEqual([]);
  });

  it('gives two wraps of a namespace the same set binding, and nothing else in common', async () => {
    const [one, other] = [
      await wrapped(shop),
      await wrapped(shop, [], ['api', '-n', 'policies', '-l', 'a=b']),
    ];
    const idOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;
    const shared = one.objects.filter((object) => other.objects.map(idOf).includes(idOf(object)));
    expect(shared).toEqual(other.all('ManagedClusterSetBinding'));
    expect(shared[0].metadata).toEqual({ name: 'global', namespace: 'policies' });
  });

  it.each([
    [['web', '-n', 'policies'], /--selector, such as/],
    [['web', '-l', 'a=b'], /required option '-n/],
    [['web', '-n', 'policies', '-l', ' '], /--selector is empty/],
    [['web', '-n', 'policies', '-l', 'a in b'], /--selector is not valid.*expected: '\('/],
    [['web', '-n', 'policies', '-l', 'size>3'], /cannot compare numbers/],
    [[...USUAL, '--all-clusters'], /cannot be used with/],
    [['web.secrets', '-n', 'policies', '-l', 'a=b'], /The name must be lower-case/],
    [['My_App', '-n', 'policies', '-l', 'a=b'], /The name must be lower-case/],
    [['web', '-n', 'a.b', '-l', 'a=b'], /--namespace must be lower-case/],
    [[...USUAL, '--target-namespace', ''], /--target-namespace must be/],
    [['w'.repeat(55), '-n', 'policies', '-l', 'a=b'], /cannot exceed 62 characters, and here it is 63/],
  ])('refuses the flags %j', async (args, message) => {
    expect(await refused([settings], args)).toMatch(message);
  });

  it('counts a suffix against the limit on names', async () => {
    const args = ['w'.repeat(54), '-n', 'policies', '-l', 'a=b'];
    expect((await wrapped([settings], [], args)).policies).toHaveLength(1);
    expect(await refused(shop, args)).toMatch(/w\.secrets would be refused.*here it is 70/);
  });
});

describe('the input', () => {
  it('keeps templates, integers and misleading strings as they are, with templates off at both stages', async () => {
    const { policies, carried, out } = await wrapped(shop);
    const [rule, texts] = objectsOf(shop);
    expect(carried.find(({ kind }) => kind === 'Rule').spec).toEqual(rule.spec);
    expect(carried.find(({ kind }) => kind === 'ConfigMap').data).toEqual(texts.data);
    for (const { metadata } of [policies[0], definitionOf(policies[0])])
      expect(metadata.annotations).toEqual({ [ANNOTATIONS.disableTemplates]: 'true' });
    expect(definitionOf(policies[2]).spec['object-templates-raw']).toContain('"largest":9223372036854775807');
    expect(encodeJson(policies[2])).not.toMatch(/\{\{|<<hub|\$ocm_encrypted/);
    expect(out).not.toMatch(/[^\P{Cc}\n]|[\u2028\u202e\ufeff]/u);
  });

  it('writes any string so that it reads back, as a key and as a value', () => {
    const pieces = [
      ...'\n\n\t\r \'"#:-|>\\=0189.eExo_~ya\u0085\u00a0\u2028\ufeff',
      '---',
      '<<',
      'null',
      '🙂',
    ];
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 }), (text) => {
        const object = core('Thing', 'a', { spec: { [text]: text, list: [text, [text]] } });
        expect(objectsOf(exactYamlOf(object))).toEqual([object]);
      }),
      { numRuns: 300 },
    );
  });

  it('reads Helm on standard input, and leaves out hooks and tests with a note', async () => {
    const hook = (kind: string, metadata: JsonObject, when: string) => ({
      apiVersion: 'v1',
      kind,
      metadata: { ...metadata, annotations: { 'helm.sh/hook': when } },
    });
    const hooks = [
      hook('Pod', { name: 'probe' }, 'test'),
      hook('Pod', { generateName: 'migrate-' }, 'pre-install'),
    ];
    const text = `---\n# Source: web/templates/empty.yaml\n---\n${streamOf([settings, ...hooks])}`;
    const stdin = vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([Buffer.from(text)]));
    onTestFinished(() => stdin.mockRestore());
    const { out, err } = await command('wrap', ...USUAL, '-f', '-');
    expect(namesOf(carriedBy(objectsOf(out)[0]))).toEqual(['settings']);
    expect(err).toMatch(/Hooks and tests are left out.*: Pod probe, Pod migrate-\n/);
    expect(await refused(hooks)).toMatch(/only hooks/);
  });

  it('gives a namespace only to objects that need one and name none', async () => {
    const input = [
      { apiVersion: 'example.com/v1', kind: 'Zone', metadata: { name: 'a' } },
      settings,
      core('ConfigMap', 'other', {}, { namespace: 'own' }),
      { ...core('ClusterRole', 'b', {}, { namespace: 'stray' }), apiVersion: 'rbac.authorization.k8s.io/v1' },
      {
        ...core('CustomResourceDefinition', 'zones.example.com'),
        apiVersion: 'apiextensions.k8s.io/v1',
        spec: { group: 'example.com', scope: 'Cluster', names: { kind: 'Zone' } },
      },
    ];
    const placesOf = ({ carried }) => carried.map(({ metadata }) => metadata.namespace);
    const targeted = await wrapped(input, ['--target-namespace', 'web']);
    expect(placesOf(targeted)).toEqual([undefined, undefined, 'web', 'own', undefined]);
    expect(targeted.err).toMatch(/clusters must have them: web, own\n/);
    const usual = await wrapped(input);
    expect(placesOf(usual)).toEqual([undefined, undefined, 'default', 'own', undefined]);
    expect(usual.err).toMatch(/--target-namespace: ConfigMap default\/settings\n/);
  });

  it("opens an exported List, and drops what belongs to the export's cluster", async () => {
    const stored = {
      namespace: 'default',
      uid: 'u',
      resourceVersion: '7',
      creationTimestamp: '2024-01-02T03:04:05Z',
      managedFields: [{ manager: 'kubectl' }],
      ownerReferences: [{ kind: 'App', name: 'a', uid: 'v' }],
      annotations: { [ANNOTATIONS.lastApplied]: '{}' },
    };
    const service = (name: string, clusterIP: string, metadata: JsonObject) =>
      core(
        'Service',
        name,
        { spec: { clusterIP, type: 'ClusterIP' }, status: { loadBalancer: {} } },
        metadata,
      );
    const items = [
      service('assigned', '10.0.0.7', stored),
      service('headless', 'None', stored),
      service('written', '10.0.0.10', {}),
      core(
        'PersistentVolumeClaim',
        'data',
        { spec: { volumeName: 'pvc-1' } },
        {
          ...stored,
          annotations: { 'pv.kubernetes.io/bind-completed': 'yes' },
        },
      ),
      core(
        'Secret',
        'token',
        { type: 'kubernetes.io/service-account-token', data: { token: 'dG9rZW4=' } },
        stored,
      ),
    ];
    const { carried, err, all } = await wrapped([{ apiVersion: 'v1', kind: 'List', items }]);
    const namespace = 'default';
    expect(carried).toEqual([
      core('Service', 'assigned', { spec: { type: 'ClusterIP' } }, { namespace }),
      core('Service', 'headless', { spec: { clusterIP: 'None', type: 'ClusterIP' } }, { namespace }),
      core('Service', 'written', { spec: { clusterIP: '10.0.0.10', type: 'ClusterIP' } }, { namespace }),
      core('PersistentVolumeClaim', 'data', { spec: {} }, { namespace }),
      core('Secret', 'token', { type: 'kubernetes.io/service-account-token' }, { namespace }),
    ]);
    expect(all('Secret')).toEqual([]);
    expect(err).toMatch(/that a server fills in are left out of: Service default\/assigned/);
  });

  it('reads nulls as a server does', async () => {
    const metadata = { namespace: 'default', annotations: null, labels: { blank: null } };
    const { carried, err } = await wrapped([
      core('ConfigMap', 'a', { data: { b: null }, immutable: null }, metadata),
    ]);
    expect(carried).toEqual([
      core('ConfigMap', 'a', { data: { b: '' } }, { namespace: 'default', labels: { blank: '' } }),
    ]);
    expect(err).toMatch(/Null fields .*: ConfigMap default\/a/);
  });

  it('wraps an object that is repeated once', async () => {
    const { carried, err } = await wrapped([
      settings,
      { ...settings, metadata: { name: 'settings', namespace: 'default' } },
    ]);
    expect(carried).toHaveLength(1);
    expect(err).toMatch(/more than once.*: ConfigMap default\/settings/);
  });

  it('escapes names in its notes', async () => {
    expect((await wrapped([{ ...core('Thing', 'a\u001b[2J'), apiVersion: 'example.com/v1' }])).err).toContain(
      'a\\u001b[2J',
    );
  });

  const nested = (levels: number): JsonObject => (levels === 0 ? {} : { a: nested(levels - 1) });
  it.each([
    [
      'two versions of an object',
      [settings, core('ConfigMap', 'settings')],
      /yaml:3:1: .* also defined at .*yaml:1,/,
    ],
    ['a generateName', [{ ...settings, metadata: { generateName: 'a-' } }], /only a generateName/],
    ['a name that no server takes', [core('Service', 'My Web')], /name must be lower-case/],
    ['no name', [{ apiVersion: 'v1', kind: 'Pod' }], /has no metadata.name/],
    ['a number as a name', [{ ...settings, metadata: { name: 7 } }], /name must be a string/],
    ['a number as a label', [core('Pod', 'a', {}, { labels: { v: 1 } })], /labels.v must be a string/],
    [
      'a Policy',
      [{ ...core('Policy', 'a'), apiVersion: 'policy.open-cluster-management.io/v1' }],
      /already a policy/,
    ],
    ['too many levels', [core('Thing', 'a', nested(495))], /nests more than 492 levels/],
    ['nothing', '# nothing\n', /no objects/],
  ])('refuses %s', async (_, input, message) => {
    expect(await refused(input)).toMatch(message);
  });

  it("takes another tool's Policy", async () => {
    const { carried } = await wrapped([{ ...core('Policy', 'a'), apiVersion: 'kyverno.io/v1' }]);
    expect(carried).toMatchObject([{ apiVersion: 'kyverno.io/v1' }]);
  });
});

describe('Secrets', () => {
  it('moves each value to a hub Secret, and warns not to commit it', async () => {
    const { all, objects, policies, err } = await wrapped(shop);
    const [hubSecret] = all('Secret');
    const { stringData } = objectsOf(shop)[2];
    expect(objects[0]).toBe(hubSecret);
    expect(hubSecret.data).toMatchObject({
      binary: 'AP/+gAE=',
      empty: '',
      password: base64(stringData.password),
    });
    const from = (key: string) => `<<hub fromSecret "" "${hubSecret.metadata.name}" "${key}" hub>>`;
    const [secret] = carriedBy(policies[1]);
    expect(secret.data).toEqual(
      Object.fromEntries(['binary', 'empty', 'password', '.config'].map((key) => [key, from(key)])),
    );
    expect(secret.metadata.annotations).toEqual({
      plain: 'text',
      template: expect.stringMatching(/^<<hub fromSecret/),
    });
    expect(encodeJson(policies) + err).not.toMatch(/hunter2|aHVudGVy|AP\/\+gAE|secret-line/);
    expect(err).toMatch(/do not commit it/);
  });

  it('lets stringData win, reads wrapped base64, and leaves no copy in an annotation', async () => {
    const copy = '{"stringData":{"a":"hunter2"}}';
    const annotations = { [ANNOTATIONS.lastApplied]: copy, 'kapp.k14s.io/original': copy };
    const rest = { data: { a: 'b2xk', b: 'YWJj\nZGVm\n', c: null }, stringData: { a: 'hunter2' } };
    const { all, policies } = await wrapped([core('Secret', 'db', rest, { annotations })]);
    expect(all('Secret')[0].data).toMatchObject({ a: base64('hunter2'), b: 'YWJjZGVm', c: '' });
    expect(encodeJson(policies)).not.toContain('hunter2');
  });

  it('keeps apart Secrets of one name in two namespaces', async () => {
    const secrets = ['a', 'b'].map((namespace) =>
      core('Secret', 'db', { stringData: { k: namespace } }, { namespace }),
    );
    expect(new Set(namesOf((await wrapped(secrets)).all('Secret'))).size).toBe(2);
  });

  it('leaves the hub Secrets out on request', async () => {
    const { all, err, policies } = await wrapped(shop, ['--no-hub-secrets']);
    expect(all('Secret')).toEqual([]);
    expect(policies).toEqual((await wrapped(shop)).policies);
    expect(err).toMatch(/need these hub Secrets, which are left out: web-database-/);
  });

  it('shows a terminal no value', async () => {
    const { isTTY } = process.stdout;
    onTestFinished(() => void (process.stdout.isTTY = isTTY));
    process.stdout.isTTY = true;
    const { all, out, err, policies } = await wrapped(shop);
    expect(all('Secret')).toEqual([]);
    expect(policies).toHaveLength(3);
    expect(out + err).not.toMatch(/hunter2|aHVudGVy/);
    expect(err).toMatch(/not shown on a terminal, so pipe/);
  });

  it.each([
    [{ data: { a: 'hunter2!' } }, /data.a of Secret default\/db is not base64/],
    [{ stringData: { a: ['hunter2'] } }, /stringData.a must be a string/],
    [{ stringData: 'hunter2' }, /stringData must be a map/],
    [{ stringData: { 'a=hunter2': null } }, /a key of Secret default\/db may have only/],
    [{ stringdata: { a: 'hunter2' } }, /a field here that no Secret has/],
    [{ apiVersion: 'core/v1', stringData: { a: 'hunter2' } }, /must have the apiVersion v1/],
    [{ kind: 'secret', stringData: { a: 'hunter2' } }, /and the kind Secret/],
    [{ kind: 'Secret.', stringData: { a: 'hunter2' } }, /not spelt as a kind is/],
    [{ apiVersion: 'V1', stringData: { a: 'hunter2' } }, /not an API version/],
    [{ type: '{{ x }}', stringData: { a: 'hunter2' } }, /template syntax outside/],
  ])('refuses the Secret %j without quoting it', async (rest, message) => {
    const err = await refused([core('Secret', 'db', rest)]);
    expect(err).toMatch(message);
    expect(err).not.toContain('hunter2');
  });
});

describe('large input', () => {
  const ANNOTATION_BYTES = 256 * 1024;
  const many = Array.from({ length: 24 }, (_, index) => sized(`part-${index}`, 5, '<'));

  it('splits by the size that kubectl writes, binds every part, and puts Namespaces and CRDs first', async () => {
    const { policies, carried, all, err } = await wrapped([...many, ...objectsOf(shop)]);
    expect(policies.length).toBeGreaterThan(4);
    for (const policy of policies) expect(appliedBytes(policy)).toBeLessThan(ANNOTATION_BYTES);
    expect(namesOf(carriedBy(policies[0]))).toEqual(['shop', 'rules.example.com']);
    expect(carried).toHaveLength(30);
    expect(all('PlacementBinding')[0].subjects.map(({ name }) => name)).toEqual(namesOf(policies));
    expect(err).toMatch(/these policies: web\.setup, web\.secrets, web, web\.1/);
  });

  it('changes one policy when a manifest is added', async () => {
    const before = (await wrapped(many)).policies.map(encodeJson);
    const after = (await wrapped([settings, ...many])).policies.map(encodeJson);
    expect(before.filter((policy) => !after.includes(policy))).toHaveLength(1);
  });

  it('moves only items of the part that a new one falls in, and keeps their order', () => {
    fc.assert(
      fc.property(fc.array(fc.integer({ min: 1, max: 120 }), { minLength: 1, maxLength: 40 }), (sizes) => {
        const items = sizes.map((bytes, index) => ({ id: `item-${index}`, index, bytes }));
        const [before, after] = [split(items.slice(1), 100), split(items, 100)];
        const kept = new Set(after.map((part) => encodeJson(part)));
        expect(before.filter((part) => !kept.has(encodeJson(part))).length).toBeLessThanOrEqual(1);
        expect(new Set(after.map(({ number }) => number)).size).toBe(after.length);
        expect(after.flatMap((part) => part.items)).toHaveLength(items.length);
        for (const part of after) {
          expect(part.items).toEqual(part.items.toSorted((a, b) => a.index - b.index));
          expect(
            part.items.length === 1 || part.items.reduce((sum, { bytes }) => sum + bytes, 0) <= 100,
          ).toBe(true);
        }
      }),
    );
  });

  it('spreads a large Secret over several hub Secrets', async () => {
    const stringData = { a: 'a'.repeat(150_000), b: 'b'.repeat(150_000) };
    const { all, carried } = await wrapped([core('Secret', 'db', { stringData })]);
    expect(all('Secret').map(({ data }) => Object.keys(data))).toEqual([['a'], ['b']]);
    expect(Object.values(carried[0].data)).toEqual(
      namesOf(all('Secret')).map((name) => expect.stringContaining(name)),
    );
  });

  it('keeps a policy within its limit on lookups', async () => {
    const secrets = Array.from({ length: 520 }, (_, index) =>
      core('Secret', `s${index}`, { stringData: { a: 'b' } }),
    );
    const { policies, carried } = await wrapped(secrets);
    expect(carried).toHaveLength(520);
    for (const policy of policies) expect(carriedBy(policy).length).toBeLessThan(500);
  });

  it('asks for server-side apply for one large object, and gives it a policy of its own', async () => {
    const input = [settings, sized('large', 300)];
    expect(await refused(input)).toMatch(
      /yaml:3:1: ConfigMap default\/large takes 301 KiB.*add --server-side/,
    );
    const { policies, err } = await wrapped(input, ['--server-side']);
    expect(policies.map((policy) => carriedBy(policy).length)).toEqual([1, 1]);
    expect(err).toMatch(/kubectl apply --server-side.*: ConfigMap default\/large/);
  });

  it.each([
    [sized('huge', 1025), /takes 1026 KiB, and a policy can carry 1024 KiB/],
    [
      core('Secret', 'huge', { stringData: { a: 'a'.repeat(700_000) } }),
      /KiB once encrypted, and a policy can/,
    ],
  ])('refuses an object that no policy can carry (%#)', async (object, message) => {
    expect(await refused([object], [...USUAL, '--server-side'])).toMatch(message);
  });
});
