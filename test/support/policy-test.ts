import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { HOUR, makeCertificate } from './certificate-policy.js';

export const API = 'policy.open-cluster-management.io/v1';
export const PASSWORD = 'correct-horse-battery';
export const OSLO = { name: 'oslo', labels: { region: 'eu' } };

export const object = (apiVersion: string, kind: string, name: string, namespace?: string, body = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  ...body,
});
export const configMap = (name: string, data?: object, namespace = 'web') =>
  object('v1', 'ConfigMap', name, namespace, { data });
export const secret = (name: string, stringData: object, namespace = 'web') =>
  object('v1', 'Secret', name, namespace, { stringData });
export const WEB = object('v1', 'Namespace', 'web');
export const deployment = (container = {}, more = {}, app = 'a') =>
  object('apps/v1', 'Deployment', 'app', 'web', {
    spec: {
      selector: { matchLabels: { app } },
      template: {
        metadata: { labels: { app } },
        spec: { containers: [{ name: 'main', image: 'app:1', ...container }] },
      },
    },
    ...more,
  });

export const must = (complianceType: string, objectDefinition: object, more = {}) => ({
  complianceType: `must${complianceType}`,
  objectDefinition,
  ...more,
});
export const configuration = (name: string, entries: object[], spec = {}) =>
  object(API, 'ConfigurationPolicy', name, undefined, { spec: { 'object-templates': entries, ...spec } });
export const policyOf = (name: string, definitions: object[], spec = {}) =>
  object(API, 'Policy', name, 'team', {
    spec: {
      disabled: false,
      remediationAction: 'inform',
      'policy-templates': definitions.map((objectDefinition) => ({ objectDefinition })),
      ...spec,
    },
  });
export const site = (entries: object[], spec = {}) =>
  policyOf('site', [configuration('site', entries)], spec);
export const after = (name: string) => ({
  dependencies: [{ apiVersion: API, kind: 'Policy', name, compliance: 'Compliant' }],
});

export const testOf = (cases: object[], spec: object = { files: ['policy.yaml'] }, name = 'site') =>
  object('policy-propagator.io/v1alpha1', 'PolicyTest', name, undefined, { spec: { ...spec, cases } });

/** Writes texts, or lists of objects, to a folder that goes when the test ends. */
export function folderWith(files: Record<string, string | object[]>): string {
  const folder = mkdtempSync(join(tmpdir(), 'policy-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const yaml = (one: object) => stringify(one, { version: '1.1', aliasDuplicateObjects: false });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      typeof content === 'string' ? content : content.map(yaml).join('---\n'),
    );
  }
  return folder;
}

export interface Situation {
  readonly hub: object[];
  readonly objects?: object[];
  readonly cluster?: object;
  /** Each is about the policy `site`, unless it names another. */
  readonly expect: object[];
}

/** A folder with a test of one case for each situation, in order. */
export function folderOf(situations: Record<string, Situation>): string {
  const files = Object.entries(situations).flatMap(
    ([name, { hub, objects, cluster = OSLO, expect }], index) => {
      const expectations = expect.map((one) => ({ policy: 'site', ...one }));
      return [
        [`${100 + index}/policy.yaml`, hub],
        [`${100 + index}/test.yaml`, [testOf([{ name, cluster, objects, expect: expectations }])]],
      ];
    },
  );
  return folderWith(Object.fromEntries(files));
}

const widget = (body = {}) => object('example.com/v1', 'Widget', 'w', 'web', body);
const WIDGETS = object(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'widgets.example.com',
  undefined,
  {
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  },
);
const [COMPLIANT, VIOLATED] = [{ compliance: 'Compliant' }, { compliance: 'NonCompliant' }];
const ENFORCE = { remediationAction: 'enforce' };
const expiring = makeCertificate({ notBefore: Date.now() - HOUR, notAfter: Date.now() + HOUR });

/** Each passes both in memory and on a server. Some come after one whose leftovers would fail them. */
export const SITUATIONS: Record<string, Situation> = {
  'both stages of templates run, with encryption between them': {
    hub: [
      secret('db', { password: PASSWORD }, 'team'),
      site([
        must(
          'have',
          configMap('app', {
            region: '{{hub .ManagedClusterLabels.region hub}}',
            zone: '{{ fromConfigMap "web" "local" "zone" }}',
            tier: '{{ fromClusterClaim "tier" }}',
          }),
        ),
        must(
          'have',
          object('v1', 'Secret', 'db', 'web', {
            data: { password: '{{hub fromSecret "" "db" "password" hub}}' },
          }),
        ),
      ]),
    ],
    cluster: { ...OSLO, claims: { tier: 'gold' } },
    objects: [configMap('local', { zone: 'b' })],
    expect: [
      {
        ...VIOLATED,
        message: 'configmaps [app] not found in namespace web',
        afterEnforcing: {
          ...COMPLIANT,
          present: [
            configMap('app', { region: 'eu', zone: 'b', tier: 'gold', other: null }),
            secret('db', { password: PASSWORD }),
          ],
        },
      },
    ],
  },
  'a member has nothing of an earlier case, and no namespace that nothing needs': {
    hub: [site([must('have', configMap('app'))])],
    expect: [{ ...VIOLATED, afterEnforcing: { ...VIOLATED, absent: [WEB] } }],
  },
  'a policy that enforces reports its repair': {
    hub: [site([must('have', WEB), must('have', configMap('app', { a: 'b' }))], ENFORCE)],
    expect: [{ ...COMPLIANT, message: 'was created successfully' }],
  },
  'InformOnly is never enforced': {
    hub: [
      policyOf('site', [configuration('site', [must('have', WEB)], { remediationAction: 'InformOnly' })]),
    ],
    expect: [{ afterEnforcing: { ...VIOLATED, absent: [WEB] } }],
  },
  'mustonlyhave drops what is not stated': {
    hub: [site([must('onlyhave', configMap('app', { a: 'b' }))])],
    objects: [configMap('app', { a: 'b', c: 'd' })],
    expect: [{ ...VIOLATED, afterEnforcing: { present: [configMap('app', { a: 'b', c: null })] } }],
  },
  'a namespace is deleted with its contents': {
    hub: [site([must('nothave', WEB)])],
    objects: [configMap('app')],
    expect: [{ ...VIOLATED, afterEnforcing: { ...COMPLIANT, absent: [WEB, configMap('app')] } }],
  },
  'a finalizer holds an object': {
    hub: [site([must('nothave', configMap('app'))])],
    objects: [{ ...configMap('app'), metadata: { name: 'app', namespace: 'web', finalizers: ['a.b/c'] } }],
    expect: [{ afterEnforcing: { ...VIOLATED, present: [configMap('app')] } }],
  },
  'a namespace can be given as terminating': {
    hub: [site([must('have', { ...WEB, status: { phase: 'Terminating' } })])],
    objects: [{ ...WEB, metadata: { name: 'web', deletionTimestamp: '2020-01-01T00:00:00Z' } }],
    expect: [COMPLIANT],
  },
  'a given status is kept': {
    hub: [site([must('have', deployment({}, { status: { replicas: 2 } }))])],
    objects: [deployment({}, { status: { replicas: 2 } })],
    expect: [COMPLIANT],
  },
  'a status is never written': {
    hub: [site([must('have', deployment({ image: 'app:2' }, { status: { replicas: 3 } }))])],
    objects: [deployment({}, { status: { replicas: 2 } })],
    expect: [
      {
        afterEnforcing: {
          ...VIOLATED,
          present: [deployment({ image: 'app:2' }, { status: { replicas: 2 } })],
        },
      },
    ],
  },
  'an immutable field is not updated': {
    hub: [site([must('have', deployment({}, {}, 'b'))], ENFORCE)],
    objects: [deployment()],
    expect: [{ ...VIOLATED, message: 'field is immutable' }],
  },
  'a misplaced field, bad base64, a bad name and a number for a string are refused': {
    hub: [
      policyOf(
        'site',
        [
          { ...WEB, metadata: { name: 'other' }, labels: { a: 'b' } },
          object('v1', 'Secret', 's', 'web', { data: { a: 'not base64' } }),
          configMap('Upper_Case'),
          configMap('app', { a: 1 }),
          configMap('keys', { 'a b': 'c' }),
          { ...WEB, metadata: { name: 'labelled', labels: { a: 'b c' } } },
        ].map((one, index) => configuration(`t${index}`, [must('have', one)])),
        ENFORCE,
      ),
    ],
    objects: [WEB],
    expect: [0, 1, 2, 3, 4, 5].map((index) => ({
      template: `t${index}`,
      ...VIOLATED,
      message: 'cannot be created',
    })),
  },
  'an object of a custom kind brings its CRD': {
    hub: [site([must('have', widget({ status: { ready: true } }))])],
    objects: [widget({ status: { ready: true } })],
    expect: [COMPLIANT],
  },
  "an earlier case's kind is not served": {
    hub: [site([must('have', widget())])],
    expect: [{ ...VIOLATED, message: "couldn't find mapping resource with kind Widget" }],
  },
  'a policy can create a CRD and then use it': {
    hub: [site([must('have', widget({ size: 2 })), must('have', WEB), must('have', WIDGETS)])],
    expect: [{ afterEnforcing: { ...COMPLIANT, present: [widget({ size: 2 })] } }],
  },
  'a CRD is deleted with its objects': {
    hub: [site([must('nothave', WIDGETS)])],
    objects: [widget(), WIDGETS],
    expect: [{ afterEnforcing: { ...COMPLIANT, absent: [widget()] } }],
  },
  'dependencies hold a policy back until they are met': {
    hub: [
      policyOf('a', [configuration('a', [must('have', WEB)])], after('site')),
      policyOf('b', [configuration('b', [must('have', WEB)])], after('unmet')),
      policyOf('unmet', [configuration('unmet', [must('have', configMap('none'))])]),
      site([must('have', WEB)], ENFORCE),
    ],
    expect: [
      { policy: 'a', ...COMPLIANT },
      { policy: 'team/b', compliance: 'Pending', message: 'Policy team.unmet' },
    ],
  },
  "policies that undo each other's repairs back off": {
    hub: [
      policyOf('a', [configuration('a', [must('have', configMap('app', { a: '1' }))])], ENFORCE),
      site([must('have', configMap('app', { a: '2' }))], ENFORCE),
    ],
    objects: [WEB],
    expect: [{ policy: 'a', ...VIOLATED, message: 'again and again' }],
  },
  'two policies cannot share a template name': {
    hub: [policyOf('a', [configuration('site', [])]), site([])],
    expect: [{ ...VIOLATED, message: 'Template name must be unique' }],
  },
  "a hub template's failure is the verdict": {
    hub: [site([must('have', configMap('app', { a: '{{hub fromConfigMap "" "none" "a" hub}}' }))])],
    expect: [{ ...VIOLATED, message: 'template-error' }],
  },
  'a CertificatePolicy is evaluated': {
    hub: [
      policyOf('site', [
        object(API, 'CertificatePolicy', 'certs', undefined, {
          spec: { namespaceSelector: { include: ['web'] }, minimumDuration: '100h' },
        }),
      ]),
    ],
    objects: [secret('tls', { 'tls.crt': expiring.cert })],
    expect: [{ ...VIOLATED, message: 'web:tls' }],
  },
};

/** Only a server fills in the pull policy that this forbids. */
export const ALTERED_BY_DEFAULTS: Situation = {
  hub: [
    site([
      must('nothave', {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { namespace: 'web' },
        spec: deployment({ imagePullPolicy: 'IfNotPresent' }).spec,
      }),
    ]),
  ],
  objects: [deployment()],
  expect: [COMPLIANT],
};
