import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Json, JsonObject } from '../../../../src/api/json.js';
import { comparisonError } from '../../../../src/standalone/providers/configuration-policy/wanted-object.js';
import { compareObject, matches, matchesContent, merge } from '../../../support/comparison.js';

const MATCH = Symbol('match');
const STATED = Symbol('the definition');
type Expected = Json | typeof MATCH | typeof STATED;
const musthave = { complianceType: 'musthave' } as const;
const mustonlyhave = { complianceType: 'mustonlyhave' } as const;

describe('a definition against a live value', () => {
  test.each<[Json, Json, Expected, Expected]>([
    [{ a: 1 }, { a: 1, b: 2 }, MATCH, STATED],
    [['b', 'a'], ['a', 'b'], MATCH, MATCH],
    [['b', 'c'], ['a', 'b'], ['b', 'c', 'a'], STATED],
    [['a'], ['a', 'a'], MATCH, STATED],
    [['a', 'a'], ['a'], STATED, STATED],
    [
      [{ name: 'x', v: 2 }],
      [{ name: 'w' }, { name: 'x', v: 1, k: 'z' }],
      [{ name: 'x', v: 2, k: 'z' }, { name: 'w' }],
      STATED,
    ],
    [[{ verbs: ['get'] }], [{ verbs: ['get', 'list'], resources: ['pods'] }], MATCH, STATED],
    [
      [{ port: 80, p: 'UDP' }],
      [{ port: 80, p: 'TCP' }],
      [
        { port: 80, p: 'UDP' },
        { port: 80, p: 'TCP' },
      ],
      STATED,
    ],
    [{ m: '1Gi' }, { m: '1024Mi' }, MATCH, MATCH],
    [{ m: 1 }, { m: '1' }, MATCH, MATCH],
    [{ m: 'true' }, { m: true }, MATCH, MATCH],
    [['1Gi'], ['1024Mi'], ['1Gi', '1024Mi'], STATED],
    [{ m: '1' }, { m: 1 }, STATED, STATED],
    [{ m: 0.5 }, { m: '500m' }, STATED, STATED],
    [{ b: [] }, { b: ['a'] }, MATCH, STATED],
    [{ b: {} }, { b: { a: 1 } }, MATCH, STATED],
    [{ b: null }, { b: { a: 1 } }, MATCH, STATED],
    [{ b: null }, { b: 'x' }, STATED, STATED],
    [{ b: null }, { b: ['x'] }, STATED, STATED],
    [{ b: false }, {}, STATED, STATED],
    [{ b: [] }, {}, STATED, MATCH],
    [{ b: null }, {}, STATED, MATCH],
    [{ b: {} }, {}, STATED, STATED],
    [{ version: '1.10' }, { version: '1.1' }, STATED, STATED],
    [{ labels: { size: '1Gi' } }, { labels: { size: '1024Mi' } }, STATED, STATED],
    [{ limits: { cpu: '1.0' } }, { limits: { cpu: '1' } }, MATCH, MATCH],
    [[{ n: 100000000 }, 2n ** 62n], [2n ** 62n, { n: 100000000 }], MATCH, MATCH],
    [
      [{ a: 1 }, { a: 1, b: 2 }],
      [
        { a: 1, b: 2 },
        { a: 1, c: 3 },
      ],
      MATCH,
      STATED,
    ],
    [[{ k: 1 }, { name: 'x', v: 2 }], [{ name: 'x', k: 1 }], [{ k: 1 }, { name: 'x', k: 1, v: 2 }], STATED],
    [{ args: ['b', 'a'] }, { args: ['a', 'b'] }, MATCH, STATED],
    [{ verbs: ['b', 'a'] }, { verbs: ['a', 'b'] }, MATCH, MATCH],
    [[{}], [{ a: 1 }], [{}, { a: 1 }], STATED],
    [[{}], [{ a: 1 }, {}], MATCH, STATED],
    [[{ b: {} }], [{ a: 1 }], [{ b: {} }, { a: 1 }], STATED],
    [[{ name: 'v', emptyDir: {} }], [{ name: 'v', emptyDir: { medium: 'Memory' } }], MATCH, STATED],
    [
      { from: [{ podSelector: {} }] },
      { from: [{ podSelector: { matchLabels: { a: 'b' } } }] },
      { from: [{ podSelector: {} }, { podSelector: { matchLabels: { a: 'b' } } }] },
      STATED,
    ],
    [
      { volumeMounts: [{ name: 'v', mountPath: '/b' }] },
      { volumeMounts: [{ name: 'v', mountPath: '/a' }] },
      {
        volumeMounts: [
          { name: 'v', mountPath: '/b' },
          { name: 'v', mountPath: '/a' },
        ],
      },
      STATED,
    ],
    [
      { volumeMounts: [{ name: 'w', mountPath: '/a' }] },
      { volumeMounts: [{ name: 'v', mountPath: '/a' }] },
      STATED,
      STATED,
    ],
    [
      { subjects: [{ kind: 'User', name: 'x' }] },
      { subjects: [{ kind: 'Group', name: 'x' }] },
      {
        subjects: [
          { kind: 'User', name: 'x' },
          { kind: 'Group', name: 'x' },
        ],
      },
      STATED,
    ],
  ])('%o and %o', (stated, live, merged, replaced) => {
    for (const [entry, expected] of [
      [musthave, merged],
      [mustonlyhave, replaced],
    ] as const) {
      const { wanted, differs } = compareObject({ spec: stated }, { spec: live }, entry);
      expect(differs).toBe(expected !== MATCH);
      expect(wanted.spec).toEqual(expected === MATCH ? live : expected === STATED ? stated : expected);
    }
  });

  test.each<Json>([[false], [0], [[]], [null], [{}], ['']] as Json[])(
    '%o against an absent field in a search',
    (b) => {
      for (const exact of [false, true])
        expect(matchesContent({ spec: { b } }, { spec: {} }, exact)).toBe(b !== '');
    },
  );

  test.each<[Json, Json, boolean]>([
    [{ ingress: [{}] }, { ingress: [{ ports: [{ port: 80 }] }] }, false],
    [{ ingress: [{}] }, { ingress: [{}] }, true],
    [{ to: [{ podSelector: {} }] }, { to: [{ ipBlock: { cidr: '10.0.0.0/8' } }] }, false],
    [{ volumes: [{ hostPath: {} }] }, { volumes: [{ name: 'v', emptyDir: {} }] }, false],
    [{ volumes: [{ hostPath: {} }] }, { volumes: [{ name: 'v', hostPath: { path: '/' } }] }, true],
    [
      { volumes: [{ name: 'v', emptyDir: {} }] },
      { volumes: [{ name: 'v', hostPath: { path: '/' } }] },
      false,
    ],
    [{ containers: [{ name: 'c', securityContext: {} }] }, { containers: [{ name: 'c' }] }, true],
  ])('a search for %j in %j', (stated, live, expected) => {
    expect(matchesContent({ spec: stated }, { spec: live }, false)).toBe(expected);
  });

  test('merging is idempotent, and what it gives matches', () => {
    const { value } = fc.letrec<{ value: Json }>((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom<Json>(null, false, true, 0, 1, '', '1', 'x', 'y', '1Gi', '1024Mi'),
        fc.array(tie('value'), { maxLength: 4 }),
        fc.dictionary(fc.constantFrom('name', 'a', 'limits'), tie('value')),
      ),
    }));
    const property = fc.property(value, value, (stated, live) => {
      const merged = merge(stated, live, []);
      expect(matches(stated, merged, { exact: false, zeroIsAbsent: false }, [])).toBe(true);
      expect(merge(stated, merged, [])).toEqual(merged);
    });
    fc.assert(property, { seed: 7, numRuns: 2000 });
  });
});

describe('whole objects', () => {
  const core = (kind: string, rest: JsonObject) => ({ apiVersion: 'v1', kind, ...rest });

  test('mustonlyhave drops other fields, but not what the platform fills in', () => {
    const kept = { metadata: { labels: { a: 'b' } }, secrets: [{ name: 's' }], status: { x: 1 } };
    const live = core('ServiceAccount', { ...kept, automountServiceAccountToken: true });
    expect(compareObject(core('ServiceAccount', {}), live, mustonlyhave).wanted).toEqual(
      core('ServiceAccount', kept),
    );
  });

  test.each<[string, JsonObject, JsonObject]>([
    [
      'a bound claim',
      core('PersistentVolumeClaim', { metadata: { annotations: {} }, spec: { volumeMode: 'Block' } }),
      {
        metadata: { annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
        spec: { volumeMode: 'Block', volumeName: 'pv-1', storageClassName: 'fast' },
      },
    ],
    [
      'a token',
      core('Secret', { type: 'kubernetes.io/service-account-token' }),
      { data: { token: 'eA==', 'ca.crt': 'eA==', namespace: 'eA==' } },
    ],
    [
      'an injected authority',
      { kind: 'ValidatingWebhookConfiguration', webhooks: [{ name: 'w', clientConfig: { url: 'u' } }] },
      {
        metadata: { annotations: { 'cert-manager.io/inject-ca-from': 'a/b' } },
        webhooks: [{ name: 'w', clientConfig: { url: 'u', caBundle: 'eA==' } }],
      },
    ],
    [
      'a scheduled pod',
      core('Pod', { spec: { containers: [{ name: 'c' }] } }),
      {
        spec: {
          nodeName: 'n',
          volumes: [{ name: 'kube-api-access-x' }],
          containers: [{ name: 'c', volumeMounts: [{ name: 'kube-api-access-x', mountPath: '/t' }] }],
        },
      },
    ],
  ])('mustonlyhave leaves %s as it is', (_name, stated, filledIn) => {
    expect(compareObject(stated, { ...stated, ...filledIn }, mustonlyhave).differs).toBe(false);
  });

  test('a revision that was copied into the definition is left to the controller', () => {
    const at = (revision: string) => ({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { annotations: { 'deployment.kubernetes.io/revision': revision } },
    });
    for (const entry of [musthave, mustonlyhave])
      expect(compareObject(at('7'), at('1'), entry).differs).toBe(false);
  });

  test('a repair keeps the order of a set in a built-in kind, and writes the stated one in a custom kind', () => {
    const repaired = (apiVersion: string) =>
      compareObject(
        { apiVersion, spec: { n: 2, list: ['b', 'a'] } },
        { spec: { n: 1, list: ['a', 'b'] } },
        mustonlyhave,
      ).wanted.spec;
    for (const apiVersion of ['v1', 'apps/v1', 'rbac.authorization.k8s.io/v1'])
      expect(repaired(apiVersion)).toEqual({ n: 2, list: ['a', 'b'] });
    expect(repaired('example.com/v1')).toEqual({ n: 2, list: ['b', 'a'] });
  });

  test('metadata has a compliance type of its own', () => {
    const scc = { 'openshift.io/sa.scc.mcs': 's0' };
    const live = core('Namespace', { metadata: { annotations: { ...scc, other: 'x' } } });
    const stated = core('Namespace', { metadata: { annotations: { a: 'b' }, finalizers: ['f'] } });
    const { wanted } = compareObject(stated, live, { ...musthave, metadataComplianceType: 'mustonlyhave' });
    expect(wanted.metadata).toEqual({ annotations: { ...scc, a: 'b' } });
  });

  test('stringData is compared with data', () => {
    const [stated, live] = [
      core('Secret', { stringData: { a: 'x' } }),
      core('Secret', { data: { a: 'eA==', b: 'eQ==' } }),
    ];
    expect(compareObject(stated, live, musthave).differs).toBe(false);
    expect(compareObject(stated, live, mustonlyhave).wanted.data).toEqual({ a: 'eA==' });
  });

  test('a status is compared and never written', () => {
    expect(compareObject({ status: { phase: 'A' } }, { status: { phase: 'B' } }, musthave)).toMatchObject({
      differs: false,
      wanted: { status: { phase: 'B' } },
      unwritten: { status: { phase: 'A' } },
    });
  });

  test('what cannot be compared is named', () => {
    expect(comparisonError({ spec: [] }, { spec: {} })).toMatch(/^Error merging changes into key "spec"/);
    expect(comparisonError({ metadata: { labels: { a: 1 } } }, {})).toMatch(/^invalid label, error: .*"a"/);
  });
});
