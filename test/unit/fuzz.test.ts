import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAutomation } from '../../src/api/automation.js';
import { parseClusterSet, parseSetBinding } from '../../src/api/cluster-set.js';
import { decodeObject, encodeJson } from '../../src/api/json-codec.js';
import { jsonEqual } from '../../src/api/json.js';
import { parseCluster, parseScore } from '../../src/api/managed-cluster.js';
import { parseOverride } from '../../src/api/override.js';
import { parsePlacement } from '../../src/api/placement-spec.js';
import { parseBinding, parseDecided, parseDecision } from '../../src/api/placement.js';
import { parsePolicySet } from '../../src/api/policy-set.js';
import { parsePolicy } from '../../src/api/policy.js';
import { parseReplicaStatus } from '../../src/api/replica-status.js';
import { parseRollout } from '../../src/api/rollout.js';
import { parseSyncTarget } from '../../src/api/sync-target.js';
import { ANNOTATIONS, LABELS } from '../../src/api/well-known.js';
import { parseKeySecret } from '../../src/encryption/key-secret.js';
import { cacheNamespace } from '../../src/hub/cached-namespace.js';
import { cachePolicy } from '../../src/hub/cached-policy.js';
import { readEvents } from '../../src/kube/watch-stream.js';
import { parseSpec as parseCertificatePolicy } from '../../src/standalone/providers/certificate-policy/spec.js';
import { parsePolicy as parseConfigurationPolicy } from '../../src/standalone/providers/configuration-policy/spec.js';
import { parsePage } from '../../src/standalone/scheduler/page.js';
import { parseLease } from '../../src/standalone/sync-target/cache.js';
import { parseReplica } from '../../src/standalone/syncer/replica.js';

/** A validator that asks for its length cannot turn that into a number. */
const FALSE_LIST = { length: { toString: null } };
const seed = Number(process.env.FUZZ_SEED ?? 1);
const numRuns = Number(process.env.FUZZ_RUNS ?? 300);

const nested = (depth: number, leaf: unknown, inMaps: boolean) =>
  Array.from({ length: depth }).reduce((inner) => (inMaps ? { a: inner } : [inner]), leaf);
const integer = fc
  .bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })
  .map((value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value));
const looksLikeJson = fc
  .array(fc.constantFrom('"', '\\', ':', ',', '[', ']', '}', ' ', '\n', '€', '9007199254740993'))
  .map((parts) => parts.join(''));
const key = fc.oneof(
  looksLikeJson,
  fc.constantFrom('__proto__', 'constructor', 'toString', 'length', 'name'),
);
const { value: shallow } = fc.letrec((tie) => ({
  value: fc.oneof(
    { depthSize: 'small' },
    fc.oneof(
      integer,
      looksLikeJson,
      fc
        .jsonValue({ maxDepth: 0 })
        .filter((one) => !Object.is(one, -0) && (typeof one !== 'number' || Math.abs(one) < 2 ** 53)),
    ),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
  ),
}));
const depth = fc.constantFrom(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 480, 500, 990, 9000);

test('the watch decoder gives back any JSON, wherever its chunks end', async () => {
  const property = fc.asyncProperty(
    fc.array(shallow, { maxLength: 4 }),
    fc.integer({ min: 1, max: 64 }),
    async (values, size) => {
      const sent = values.map((value) => ({ type: 'ADDED', object: { value } }));
      const bytes = Buffer.from(sent.map((event) => `${encodeJson(event)}\n`).join(''));
      async function* chunks() {
        for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
      }
      const read: unknown[] = [];
      await readEvents(chunks(), (event) => read.push(event));
      expect(jsonEqual(read, sent)).toBe(true);
    },
  );
  await fc.assert(property, { seed, numRuns });
});

test('the decoder accepts exactly the texts that the built-in parser does', () => {
  const accepts = (parse: (text: string) => unknown, text: string) => {
    try {
      return parse(text) !== undefined;
    } catch {
      return false;
    }
  };
  const property = fc.property(looksLikeJson, looksLikeJson, (first, second) => {
    for (const text of [`{"a":[${first}]}`, `{"a":"${first}","b":[${second}]}`])
      expect(accepts(decodeObject, text)).toBe(accepts(JSON.parse, text));
  });
  fc.assert(property, { seed, numRuns: numRuns * 10 });
});

const metadata = { namespace: 'ns', name: 'ns.p', uid: 'u', resourceVersion: '1', generation: 1 };
const selector = { matchLabels: { a: 'b' }, matchExpressions: [{ key: 'a', operator: 'In', values: ['b'] }] };
const reference = { apiGroup: 'policy.open-cluster-management.io', kind: 'Policy', name: 'p' };
const conditions = [
  { type: 'Ready', status: 'True', reason: 'R', message: 'm', lastTransitionTime: '2030-01-01T00:00:00Z' },
];
const entry = {
  complianceType: 'musthave',
  objectSelector: selector,
  objectDefinition: { apiVersion: 'v1', kind: 'Secret', metadata, data: { a: 'Yg==' } },
};
const namespaceSelector = { include: ['*'], ...selector };
const template = {
  apiVersion: 'policy.open-cluster-management.io/v1',
  kind: 'ConfigurationPolicy',
  metadata,
  spec: { namespaceSelector, 'object-templates': [entry] },
};
const dependencies = [
  { apiVersion: template.apiVersion, kind: 'Policy', name: 'q', compliance: 'Compliant' },
];
const spec = {
  disabled: false,
  remediationAction: 'enforce',
  dependencies,
  'policy-templates': [{ objectDefinition: template, extraDependencies: dependencies }],
};
const root = {
  metadata,
  spec,
  status: { compliant: 'Compliant', status: [{ clustername: 'a' }], placement: [{ placement: 'a' }] },
};
const history = [
  { eventName: 'ns.p.1', lastTimestamp: '2030-01-01T00:00:00Z', message: 'NonCompliant; violation' },
];
const replica = {
  metadata: {
    ...metadata,
    labels: { [LABELS.rootPolicy]: 'ns.p' },
    annotations: { [ANNOTATIONS.receipt]: '{}', [ANNOTATIONS.encryptionIv]: 'a' },
  },
  spec,
  status: {
    compliant: 'NonCompliant',
    details: [{ templateMeta: { name: 'ns.p' }, compliant: 'NonCompliant', history }],
  },
};
const decided = {
  metadata: { ...metadata, ownerReferences: [reference] },
  status: { decisions: [{ clusterName: 'a' }] },
};
const having = (spec: object, status: object = { conditions }) => ({ metadata, spec, status });

const PARSERS = [
  ['a root', [parsePolicy, cachePolicy], root],
  ['a replica', [cachePolicy, parseReplica, parseReplicaStatus], replica],
  [
    'a binding',
    [parseBinding],
    {
      metadata,
      placementRef: reference,
      subjects: [reference],
      bindingOverrides: { remediationAction: 'enforce' },
    },
  ],
  [
    'a set',
    [parsePolicySet],
    having({ policies: ['p'], exclusions: [{ policyName: 'p', clusterNames: ['a'] }] }),
  ],
  ['a decision', [parseDecision, parseDecided, parsePage], decided],
  [
    'a rollout',
    [parseRollout],
    having(
      { targetRef: reference, waves: [{ name: 'a', clusterSelector: selector }] },
      { conditions, revision: 1, waves: [{ name: 'a' }] },
    ),
  ],
  [
    'an override',
    [parseOverride],
    having({
      policyName: 'p',
      reason: 'r',
      clusterSelector: selector,
      patches: [{ template: 't', patch: [{ op: 'add', path: '/a', value: 1 }] }],
    }),
  ],
  [
    'an automation',
    [parseAutomation],
    having({ policyRef: 'p', mode: 'once', automationDef: { name: 'a', secret: 's', extra_vars: { a: 1 } } }),
  ],
  [
    'a Placement',
    [parsePlacement],
    having({
      predicates: [
        { requiredClusterSelector: { labelSelector: selector, celSelector: { celExpressions: ['true'] } } },
      ],
      tolerations: [{ key: 'a' }],
    }),
  ],
  [
    'a cluster',
    [parseCluster],
    having(
      { taints: [{ key: 'a', effect: 'NoSelect' }] },
      { clusterClaims: [{ name: 'a', value: 'b' }], allocatable: { cpu: '1' }, capacity: { cpu: '1' } },
    ),
  ],
  [
    'a cluster set',
    [parseClusterSet, parseSetBinding],
    having({ clusterSet: 'a', clusterSelector: { selectorType: 'LabelSelector', labelSelector: selector } }),
  ],
  [
    'a score',
    [parseScore],
    having({}, { scores: [{ name: 'a', value: 1 }], validUntil: '2030-01-01T00:00:00Z' }),
  ],
  [
    'a SyncTarget',
    [parseSyncTarget],
    having({ mode: 'Push', cells: { a: 'b' }, kubeconfigSecretRef: { name: 'a' }, heartbeatSeconds: 1 }),
  ],
  [
    'a core object',
    [parseLease, parseKeySecret, cacheNamespace],
    { ...having({ renewTime: 'now' }), data: { key: 'Yg==' } },
  ],
  ['a ConfigurationPolicy', [parseConfigurationPolicy], template],
  [
    'a CertificatePolicy',
    [parseCertificatePolicy],
    {
      ...template,
      kind: 'CertificatePolicy',
      spec: { namespaceSelector, minimumDuration: '1h', allowedSANPattern: 'a' },
    },
  ],
] as const;

function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) => [
    [key],
    ...pathsIn(member).map((path) => [key, ...path]),
  ]);
}

function replaced(value: unknown, [key, ...rest]: readonly string[], replacement: unknown): unknown {
  if (key === undefined) return replacement;
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: replaced(value[key], rest, replacement),
  });
}

test.each(PARSERS)(
  'any JSON anywhere in %s gives a result or an error that names its cause',
  (_, parsers, sample) => {
    for (const parse of parsers) expect(typeof parse(sample)).toBe('object');
    const examples = pathsIn(sample).map((path) => [path, FALSE_LIST, 0, false]);
    const property = fc.property(
      fc.constantFrom(...pathsIn(sample)),
      shallow,
      depth,
      fc.boolean(),
      (path, leaf, levels, inMaps) => {
        const value = nested(levels, leaf, inMaps);
        for (const parse of parsers) {
          try {
            parse(replaced(sample, path, value));
          } catch (error) {
            // A TypeError or a RangeError would be a fault of the parser's own.
            expect(String(error), path.join('.')).toMatch(/^Error: .+ is (malformed: .|nested more than)/);
          }
        }
      },
    );
    fc.assert(property, { seed, numRuns, examples, endOnFailure: true });
  },
);
