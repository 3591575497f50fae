import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { canonicalJson, objectAt, stringAt, type JsonObject } from '../../../src/api/json.js';
import type { Policy, PolicySpec } from '../../../src/api/policy.js';
import { POLICY_SETS } from '../../../src/api/resources.js';
import { ANNOTATIONS, LABELS, POLICY_KEY_PREFIX } from '../../../src/api/well-known.js';
import { encrypt } from '../../../src/encryption/cipher.js';
import { buildReplica, type Built, type Destination } from '../../../src/replicated-policy/render/build.js';
import { compilePolicy } from '../../../src/replicated-policy/render/compiled-policy.js';
import type { RenderInputs } from '../../../src/replicated-policy/render/render-definitions.js';
import { LookupError, type LookupSource } from '../../../src/templates/environment.js';

const KEY = Buffer.alloc(32, 9);
const ivOf = (fill: number): string => Buffer.alloc(16, fill).toString('base64');
const [REPLICA_IV, ROOT_IV, RANDOM_IV] = [ivOf(1), ivOf(2), ivOf(3)];
const OWN_LABELS = {
  [LABELS.rootPolicy]: 'team.a.b',
  [LABELS.clusterName]: 'east',
  [LABELS.clusterNamespace]: 'east',
};
const OWN_ANNOTATIONS = { [ANNOTATIONS.argoCompareOptions]: 'IgnoreExtraneous' };
const NAME = '<<hub ManagedClusterName hub>>';
const PROTECTED = '<<hub protect "hunter2" hub>>';
const MISSING = '<<hub fromConfigMap "" "absent" "key" hub>>';

const lookups: LookupSource = {
  isNamespaced: () => true,
  read: ({ name }) => {
    if (name === 'down') throw new LookupError('transient', 'the server is down');
    return [];
  },
};
const INPUTS: RenderInputs = {
  resolver: () => Promise.resolve({ kind: 'ready', lookups }),
  key: () => Promise.resolve(KEY),
  now: () => 0,
  randomBytes: (length) => Buffer.alloc(length, 3),
};

interface Case extends Pick<Policy, 'labels' | 'annotations'> {
  /** One definition for each. */
  readonly values?: readonly string[];
  readonly spec?: Partial<PolicySpec>;
  readonly destination?: Partial<Destination>;
  readonly inputs?: Partial<RenderInputs>;
}

function attempt({
  values = [],
  spec,
  destination,
  inputs,
  ...metadata
}: Case): ReturnType<typeof buildReplica> {
  const templates = values.map((value) => ({ objectDefinition: { value } }));
  const root = {
    namespace: 'team',
    name: 'a.b',
    ...metadata,
    spec: { disabled: false, 'policy-templates': templates, ...spec },
  };
  return buildReplica(
    compilePolicy(root, {}, { denylist: [] }),
    { cluster: 'east', ...destination },
    { ...INPUTS, ...inputs },
  );
}

async function build(given: Case): Promise<Built & { readonly definitions: JsonObject[] }> {
  const result = await attempt(given);
  if (result.kind !== 'built') throw new Error(result.reason);
  return {
    ...result,
    definitions: result.replica.spec['policy-templates'].map(({ objectDefinition }) => objectDefinition),
  };
}

const markOf = (definition: JsonObject): string | undefined =>
  stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.templateError);

describe('metadata', () => {
  const standard = { [`${POLICY_KEY_PREFIX}standards`]: 'NIST' };
  const labels = { team: 'a', ...standard, [LABELS.clusterName]: 'forged' };
  const annotations = {
    note: 'b',
    ...standard,
    [ANNOTATIONS.argoCompareOptions]: 'other',
    [ANNOTATIONS.lastApplied]: '{}',
    [ANNOTATIONS.triggerUpdate]: '1',
  };

  it("copies the root's under its own, but for the annotations that never travel", async () => {
    expect((await build({ labels, annotations })).replica).toEqual({
      namespace: 'east',
      name: 'team.a.b',
      labels: { team: 'a', ...standard, ...OWN_LABELS },
      annotations: { note: 'b', ...standard, ...OWN_ANNOTATIONS },
      spec: { disabled: false, 'policy-templates': [] },
    });
  });

  it("copies only the policy group's keys on request, while templates still see the root's", async () => {
    const values = ['<<hub PolicyMetadata.labels hub>>'];
    const { replica, definitions } = await build({
      labels,
      annotations,
      values,
      spec: { copyPolicyMetadata: false },
    });
    expect(replica.labels).toEqual({ ...standard, ...OWN_LABELS });
    expect(replica.annotations).toEqual({ ...standard, ...OWN_ANNOTATIONS });
    expect(replica.spec.copyPolicyMetadata).toBe(false);
    expect(objectAt(definitions[0], 'value')).toEqual(labels);
  });
});

describe('the spec', () => {
  it('drops empty optional values, but not inside a definition', async () => {
    const objectDefinition = { list: [], text: '', ignorePending: false };
    const dependency = { apiVersion: 'v1', kind: 'Other', name: 'x' };
    const { replica } = await build({
      spec: {
        dependencies: [],
        hubTemplateOptions: { serviceAccountName: '' },
        'policy-templates': [
          { objectDefinition, ignorePending: false, extraDependencies: [] },
          {
            objectDefinition: {},
            ignorePending: true,
            extraDependencies: [{ ...dependency, namespace: '' }],
          },
        ],
      },
    });
    expect(JSON.parse(canonicalJson(replica.spec))).toStrictEqual({
      disabled: false,
      hubTemplateOptions: {},
      'policy-templates': [
        { objectDefinition },
        { objectDefinition: {}, ignorePending: true, extraDependencies: [dependency] },
      ],
    });
  });

  it.each([
    ['inform', 'Enforce', 'Enforce'],
    [undefined, 'enforce', 'enforce'],
    ['Enforce', 'enforce', 'Enforce'],
    ['Inform', undefined, 'Inform'],
    [undefined, undefined, undefined],
  ])('makes %s with the override %s into %s', async (own, override, expected) => {
    const { replica } = await build({
      spec: { remediationAction: own },
      destination: { remediationAction: override },
    });
    expect(replica.spec.remediationAction).toBe(expected);
  });

  it('copies definitions without templates, and asks for nothing', async () => {
    const inputs = { resolver: vi.fn(INPUTS.resolver), key: vi.fn(INPUTS.key) };
    const texts = fc.array(fc.string()).filter((values) => !values.join().includes('hub'));
    await fc.assert(
      fc.asyncProperty(texts, async (values) => {
        expect((await build({ values, inputs })).definitions).toEqual(values.map((value) => ({ value })));
      }),
      { seed: 1 },
    );
    expect(inputs.resolver).not.toHaveBeenCalled();
    expect(inputs.key).not.toHaveBeenCalled();
  });
});

describe('encryption', () => {
  it.each([
    ["the replica's", REPLICA_IV, ROOT_IV, REPLICA_IV],
    ["the root's", undefined, ROOT_IV, ROOT_IV],
    ['a random one where there are no annotations', undefined, undefined, RANDOM_IV],
    ["a random one for the replica's invalid one", 'c2hvcnQ=', ROOT_IV, RANDOM_IV],
    ["a random one for the root's invalid one", undefined, '!', RANDOM_IV],
  ])('takes as IV %s', async (_, iv, rootIv, expected) => {
    const annotations = rootIv === undefined ? undefined : { [ANNOTATIONS.encryptionIv]: rootIv };
    const { replica, definitions } = await build({
      values: [PROTECTED, NAME, PROTECTED],
      annotations,
      destination: { iv },
    });
    const sealed = {
      value: encrypt(Buffer.from('hunter2'), KEY, Buffer.from(expected, 'base64')),
      metadata: { annotations: { [ANNOTATIONS.encryptionIv]: expected } },
    };
    expect(replica.annotations?.[ANNOTATIONS.encryptionIv]).toBe(expected);
    expect(definitions).toEqual([sealed, { value: 'east' }, sealed]);
  });

  it.each([REPLICA_IV, undefined])('leaves the IV as %s where nothing encrypts', async (iv) => {
    const key = vi.fn(INPUTS.key);
    const { replica } = await build({ values: [NAME], destination: { iv }, inputs: { key } });
    expect(replica.annotations?.[ANNOTATIONS.encryptionIv]).toBe(iv);
    expect(key).not.toHaveBeenCalled();
  });

  it.each([
    [0, 'AESKey must be set to use this encryption mode'],
    [5, 'the AES key is invalid: crypto/aes: invalid key size 5'],
  ])('marks only what encrypts when the key has %d bytes', async (length, cause) => {
    const { definitions } = await build({
      values: [PROTECTED, NAME],
      inputs: { key: () => Promise.resolve(Buffer.alloc(length)) },
    });
    expect(definitions.map(markOf)).toEqual([`error validating EncryptionConfig: ${cause}`, undefined]);
  });
});

describe('failures', () => {
  const unusable = (transient: boolean): Partial<RenderInputs> => ({
    resolver: () => Promise.resolve({ kind: 'unusable', transient, message: 'no account' }),
  });

  it('marks each failing definition, leaves it as written and renders the rest', async () => {
    const broken = '<<hub #if hub>>';
    const { definitions, failures } = await build({ values: [MISSING, NAME, broken] });
    expect(definitions.map(({ value }) => value)).toEqual([MISSING, 'east', broken]);
    expect(failures).toEqual([expect.stringContaining('configmaps "absent" not found'), expect.any(String)]);
    expect(definitions.map(markOf)).toEqual([failures[0], undefined, failures[1]]);
  });

  it('marks every templated definition for an unusable account, with nothing to report as an Event', async () => {
    const { definitions, failures } = await build({
      values: [NAME, 'plain', PROTECTED],
      inputs: unusable(false),
    });
    expect(definitions.map(markOf)).toEqual(['no account', undefined, 'no account']);
    expect(failures).toEqual([]);
  });

  it.each<Case>([
    { values: [NAME], inputs: unusable(true) },
    { values: [NAME, '<<hub fromConfigMap "" "down" "key" hub>>'] },
  ])('builds nothing on a transient failure (%#)', async (given) => {
    expect((await attempt(given)).kind).toBe('deferred');
  });

  it.each(['1', 't', 'T', 'true', 'True', 'TRUE'])(
    'neither renders nor marks with disable-templates %s',
    async (word) => {
      const annotations = { [ANNOTATIONS.disableTemplates]: word, [ANNOTATIONS.triggerUpdate]: '1' };
      const { replica, definitions } = await build({
        values: [PROTECTED],
        annotations,
        inputs: unusable(false),
      });
      expect(definitions).toEqual([{ value: PROTECTED }]);
      expect(replica.annotations).toEqual({ [ANNOTATIONS.disableTemplates]: word, ...OWN_ANNOTATIONS });
    },
  );

  it.each(['false', 'yes', 'tRUE', ''])('renders with disable-templates %j', async (word) => {
    const { definitions } = await build({
      values: [NAME],
      annotations: { [ANNOTATIONS.disableTemplates]: word },
    });
    expect(definitions).toEqual([{ value: 'east' }]);
  });
});

describe('the budget of a policy', () => {
  const times = (count: number, value: string): string[] => Array.from({ length: count }, () => value);
  const LOOP = '{{hub range until 300 hub}}{{hub range until 300 hub}}{{hub end hub}}{{hub end hub}}x';

  it.each([
    ['6 MiB of output', times(600, '<<hub repeat 2000000 "x" hub>>')],
    ['16 MiB of memory', times(600, '<<hub until 100000 hub>>')],
    ['20000000 steps', times(600, LOOP)],
    ['20000000 steps', times(200, `{{hub print ${'1 '.repeat(3000)}hub}}`)],
  ])('marks every template, and no other definition, past %s', async (limit, values) => {
    let costMs = 0;
    const { definitions } = await build({
      values: ['plain', NAME, ...values],
      inputs: { onCost: (more) => (costMs += more) },
    });
    const [plain, ...marks] = definitions.map(markOf);
    expect(plain).toBeUndefined();
    expect([...new Set(marks)]).toEqual([expect.stringContaining(`more than ${limit} in one policy`)]);
    expect(costMs).toBeLessThan(2200);
  });

  it('counts a failure that is remembered from another cluster', async () => {
    const value = `{{hub range until 9000 hub}}${LOOP}{{hub end hub}}`;
    const templates = times(25, value).map((text) => ({ objectDefinition: { text } }));
    const root = { namespace: 'team', name: 'p', spec: { disabled: false, 'policy-templates': templates } };
    const compiledPolicy = compilePolicy(root, {}, { denylist: [] });
    for (const cluster of ['east', 'west'])
      expect((await buildReplica(compiledPolicy, { cluster }, INPUTS)).failures).toEqual([
        expect.stringContaining('in one policy'),
      ]);
  });

  it('builds nothing where sets expand to too many dependencies', async () => {
    const set = {
      apiVersion: POLICY_SETS.apiVersion,
      kind: 'PolicySet',
      name: 's',
      compliance: 'Compliant',
    } as const;
    const outcome = async (count: number): Promise<unknown> => {
      const spec = { disabled: false, 'policy-templates': [], dependencies: Array(count).fill(set) };
      const compiledPolicy = compilePolicy(
        { namespace: 'team', name: 'p', spec },
        { 'team/s': times(10_000, 'm') },
        { denylist: [] },
      );
      return buildReplica(compiledPolicy, { cluster: 'east' }, INPUTS);
    };
    expect(await outcome(1)).toMatchObject({ kind: 'built' });
    expect(await outcome(10_000)).toMatchObject({
      kind: 'deferred',
      reason: expect.stringContaining('16 MiB'),
    });
  });
});
