import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import type { Hub } from '../../src/sandbox/hub.js';
import { borrowMember } from '../support/shared-servers.js';

type Fields = Record<string, unknown>;
type Kind = keyof typeof VERSIONS;

const CRDS = fileURLToPath(new URL('../../crds', import.meta.url));
const NAMESPACE = 'policies';
const POLICY = 'policy.open-cluster-management.io';
const CLUSTER = 'cluster.open-cluster-management.io';
const APPS = 'apps.open-cluster-management.io';
const VERSIONS = { Policy: 'v1', PlacementBinding: 'v1', PolicySet: 'v1beta1', PolicyAutomation: 'v1beta1' };

const GROUPS = [
  {
    folder: 'policy',
    group: POLICY,
    plurals: ['placementbindings', 'policies', 'policyautomations', 'policysets'],
  },
  {
    folder: 'cluster',
    group: CLUSTER,
    plurals: [
      'addonplacementscores',
      'managedclusters',
      'managedclustersetbindings',
      'managedclustersets',
      'placementdecisions',
      'placements',
    ],
  },
  { folder: 'placement-rule', group: APPS, plurals: ['placementrules'] },
  {
    folder: 'propagator',
    group: 'policy-propagator.io',
    plurals: [
      'maintenancewindows',
      'policyoverrides',
      'policyplans',
      'policyrollouts',
      'rolloutsnapshots',
      'synctargets',
    ],
  },
];
const ALL = GROUPS.flatMap(({ folder, group, plurals }) =>
  plurals.map((plural) => ({
    folder,
    name: `${plural}.${group}`,
    file: join(CRDS, folder, `${plural}.yaml`),
  })),
);

let hub: Hub;

beforeAll(async () => {
  hub = await borrowMember();
  await hub.kubectl(['create', 'namespace', NAMESPACE]);
});

afterAll(() => hub?.stop());

async function install(folder: string): Promise<void> {
  await hub.kubectl(['apply', '-k', join(CRDS, folder)]);
  // Polled because `kubectl wait` fails outright on a CRD that has no conditions yet.
  const established = `jsonpath={range .items[*]}{.status.conditions[?(@.type=="Established")].status},{end}`;
  await vi.waitFor(
    async () => expect(await hub.kubectl(['get', 'crds', '-o', established])).toMatch(/^(True,)+$/),
    { timeout: 30_000 },
  );
}

async function installed(): Promise<string[]> {
  return (await hub.kubectl(['get', 'crds', '-o', 'jsonpath={.items[*].metadata.name}']))
    .split(' ')
    .toSorted();
}

/**
 * The fields that the server keeps of a new object. Unknown ones are pruned, as for any lenient client.
 * Without a name, it is a dry run.
 */
async function create(kind: Kind, fields: Fields, name?: string): Promise<Fields> {
  const object = {
    apiVersion: `${POLICY}/${VERSIONS[kind]}`,
    kind,
    metadata: { name: name ?? 'trial', namespace: NAMESPACE },
    ...fields,
  };
  const dryRun = name === undefined ? 'server' : 'none';
  const args = ['create', `--dry-run=${dryRun}`, '--validate=false', '-o', 'json', '-f', '-'];
  const kept = JSON.parse(await hub.kubectl(args, JSON.stringify(object)));
  for (const key of ['apiVersion', 'kind', 'metadata']) delete kept[key];
  return kept;
}

/** The status that the server would keep on the object named `existing`. */
async function writeStatus(kind: Kind, status: Fields): Promise<unknown> {
  const target = [`${kind}.${VERSIONS[kind]}.${POLICY}`, 'existing', '-n', NAMESPACE, '--subresource=status'];
  const patch = ['--type=merge', '-p', JSON.stringify({ status })];
  return JSON.parse(await hub.kubectl(['patch', ...target, ...patch, '--dry-run=server', '-o', 'json']))
    .status;
}

const policy = (spec: Fields = {}) => ({ spec: { disabled: false, 'policy-templates': [], ...spec } });
const template = (fields: Fields) => policy({ 'policy-templates': [{ objectDefinition: {}, ...fields }] });
const policySet = (spec: Fields = {}) => ({ spec: { policies: ['a'], ...spec } });
const exclusion = (fields: Fields) =>
  policySet({ exclusions: [{ policyName: 'a', clusterNames: ['c1'], ...fields }] });
const placementRef = { apiGroup: CLUSTER, kind: 'Placement', name: 'all' };
const subject = { apiGroup: POLICY, kind: 'Policy', name: 'a' };
const binding = (fields: Fields = {}) => ({ placementRef, subjects: [subject], ...fields });
const bindingTo = (fields: Fields) => binding({ placementRef: { ...placementRef, ...fields } });
const bindingOf = (fields: Fields) => binding({ subjects: [{ ...subject, ...fields }] });
const automationDef = { name: 'job', secret: 'tower' };
const automation = (spec: Fields = {}) => ({
  spec: { policyRef: 'a', mode: 'once', eventHook: 'noncompliant', automationDef, ...spec },
});
const job = (fields: Fields) => automation({ automationDef: { ...automationDef, ...fields } });

describe('on an empty hub', () => {
  beforeAll(() => hub.kubectl(['delete', 'crds', '--all']).then(() => undefined));

  it.each(GROUPS)('crds/$folder installs alone', async ({ folder }) => {
    onTestFinished(async () => void (await hub.kubectl(['delete', 'crds', '--all'])));
    await install(folder);
    expect(await installed()).toEqual(
      ALL.filter((crd) => crd.folder === folder)
        .map((crd) => crd.name)
        .toSorted(),
    );
  });
});

describe('after kubectl apply -k crds', () => {
  beforeAll(async () => {
    await install('.');
    await create('Policy', policy({ remediationAction: 'inform' }), 'existing');
    await create('PlacementBinding', binding(), 'existing');
    await create('PolicySet', policySet(), 'existing');
    await create('PolicyAutomation', automation(), 'existing');
  });

  it('every CRD is installed', async () => {
    expect(await installed()).toEqual(ALL.map((crd) => crd.name).toSorted());
  });

  it.each(ALL)('kubectl explain $name shows the descriptions', async ({ name, file }) => {
    const root = parse(readFileSync(file, 'utf8')).spec.versions[0].schema.openAPIV3Schema;
    const body =
      root.properties.spec ?? root.properties.subjects ?? root.properties.status ?? root.properties.data;
    const explain = async () => (await hub.kubectl(['explain', name])).replace(/\s+/g, ' ');
    // The server publishes a schema a little after it starts to serve the kind.
    await expect.poll(explain, { timeout: 30_000 }).toContain(root.description);
    expect(await explain()).toContain(body.description);
  });

  it.each([
    ['plc', ['NAME', 'REMEDIATION ACTION', 'COMPLIANCE STATE', 'AGE']],
    ['pb', ['NAME', 'AGE']],
    ['plcset', ['NAME', 'COMPLIANCE STATE', 'AGE']],
    ['plca', ['NAME', 'AGE']],
  ])('kubectl get %s prints its columns', async (shortName, columns) => {
    const table = await hub.kubectl(['get', shortName, 'existing', '-n', NAMESPACE]);
    expect(table.split('\n')[0]?.split(/ {2,}/)).toEqual(columns);
  });

  it.each([
    ['resources', ['Policy', 'PlacementBinding', 'PolicySet']],
    ['rollouts', ['PolicyRollout', 'Policy']],
    ['overrides', ['PolicyOverride']],
  ])('the examples in docs/%s.md apply with no unknown field', async (name, kinds) => {
    const page = readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8');
    const examples = [...page.matchAll(/^```yaml\n(.*?)^```$/gms)].map((match) => match[1] ?? '');
    const objects = examples.map((example) => parse(example));
    expect(objects.map(({ kind }) => kind)).toEqual(expect.arrayContaining(kinds));

    const applied = await hub.kubectl(
      ['apply', '--validate=strict', '-o', 'name', '-f', '-'],
      examples.join('---\n'),
    );
    expect(applied.trim().split('\n')).toEqual(
      objects.map(
        ({ apiVersion, kind, metadata }) =>
          `${kind.toLowerCase()}.${apiVersion.split('/')[0]}/${metadata.name}`,
      ),
    );
  });

  /** Objects that are stored unchanged, and objects that are refused with the given words. */
  function rules(kind: Kind, accepted: [string, Fields][], refused: [string, Fields, string][]): void {
    it.each(accepted)('accepts %s', async (_, fields) => {
      expect(await create(kind, fields)).toEqual(fields);
    });
    it.each(refused)('refuses %s', async (_, fields, message) => {
      await expect(create(kind, fields)).rejects.toThrow(message);
    });
  }

  describe('Policy', () => {
    rules(
      'Policy',
      [
        ['no templates, and defaults nothing', policy()],
        ...['Inform', 'inform', 'Enforce', 'enforce'].map<[string, Fields]>((remediationAction) => [
          `the action ${remediationAction}`,
          policy({ remediationAction }),
        ]),
        [
          'its options',
          policy({ copyPolicyMetadata: false, hubTemplateOptions: { serviceAccountName: 'reader' } }),
        ],
        ['an empty definition', template({ ignorePending: true })],
        [
          'any content in a definition',
          template({ objectDefinition: { a: [{ b: 1 }], metadata: { c: 2 } } }),
        ],
      ],
      [
        ['no spec', {}, 'spec: Required value'],
        ['no disabled', policy({ disabled: undefined }), 'spec.disabled: Required value'],
        ['a quoted boolean', policy({ disabled: 'false' }), 'must be of type boolean'],
        [
          'no list of templates',
          policy({ 'policy-templates': undefined }),
          'policy-templates: Required value',
        ],
        ['no definition', template({ objectDefinition: undefined }), 'objectDefinition: Required value'],
        ['a definition that is text', template({ objectDefinition: 'kind: A' }), 'must be of type object'],
        ['an action in capitals', policy({ remediationAction: 'ENFORCE' }), 'Unsupported value: "ENFORCE"'],
      ],
    );

    it('prunes unknown fields, and a status given at creation', async () => {
      expect(await create('Policy', { ...policy({ extra: 1 }), status: { compliant: 'Compliant' } })).toEqual(
        policy(),
      );
    });
  });

  describe.each([
    ['dependencies', (entry: Fields) => policy({ dependencies: [entry] })],
    ['extraDependencies', (entry: Fields) => template({ extraDependencies: [entry] })],
  ])('Policy %s', (_, holder) => {
    const on = (fields: Fields) =>
      holder({ apiVersion: `${POLICY}/v1`, kind: 'Policy', name: 'a', compliance: 'Compliant', ...fields });
    rules(
      'Policy',
      [
        ['a Policy in another namespace', on({ namespace: 'other', compliance: 'Pending' })],
        [
          'a ConfigurationPolicy with no namespace',
          on({ kind: 'ConfigurationPolicy', compliance: 'NonCompliant' }),
        ],
        ['a CertificatePolicy with an empty namespace', on({ kind: 'CertificatePolicy', namespace: '' })],
        [
          'a namespace on a kind with a similar name',
          on({ kind: 'MyConfigurationPolicy', namespace: 'other' }),
        ],
      ],
      [
        [
          'a namespace on a ConfigurationPolicy',
          on({ kind: 'ConfigurationPolicy', namespace: 'other' }),
          'oneOf',
        ],
        [
          'a namespace on a CertificatePolicy',
          on({ kind: 'CertificatePolicy', namespace: 'other' }),
          'oneOf',
        ],
        ['an unknown compliance', on({ compliance: 'compliant' }), 'Unsupported value: "compliant"'],
        ...['apiVersion', 'kind', 'name', 'compliance'].map<[string, Fields, string]>((key) => [
          `no ${key}`,
          on({ [key]: undefined }),
          `.${key}: Required value`,
        ]),
      ],
    );
  });

  describe('PlacementBinding', () => {
    rules(
      'PlacementBinding',
      [
        ['a Placement', binding()],
        ['a PlacementRule', bindingTo({ apiGroup: APPS, kind: 'PlacementRule' })],
        ['a set as subject', bindingOf({ kind: 'PolicySet' })],
        ['a repeated subject', binding({ subjects: [subject, subject] })],
        ['an override', binding({ bindingOverrides: { remediationAction: 'Enforce' } })],
        [
          'a restricted override',
          binding({ bindingOverrides: { remediationAction: 'enforce' }, subFilter: 'restricted' }),
        ],
      ],
      [
        ['no placementRef', binding({ placementRef: undefined }), 'placementRef: Required value'],
        ['a Placement in the apps group', bindingTo({ apiGroup: APPS }), 'oneOf'],
        ['a PlacementRule in the cluster group', bindingTo({ kind: 'PlacementRule' }), 'oneOf'],
        ['an empty placement name', bindingTo({ name: '' }), 'placementRef.name: Invalid value'],
        ['no subjects', binding({ subjects: undefined }), 'subjects: Required value'],
        ['empty subjects', binding({ subjects: [] }), 'at least 1 items'],
        ['a subject of another kind', bindingOf({ kind: 'Pod' }), 'Unsupported value: "Pod"'],
        ['a subject of another group', bindingOf({ apiGroup: 'apps' }), 'Unsupported value: "apps"'],
        ['an empty subject name', bindingOf({ name: '' }), 'subjects[0].name: Invalid value'],
        [
          'an override to inform',
          binding({ bindingOverrides: { remediationAction: 'inform' } }),
          'Unsupported value: "inform"',
        ],
        ['another subFilter', binding({ subFilter: 'open' }), 'Unsupported value: "open"'],
      ],
    );
  });

  describe('PolicySet', () => {
    rules(
      'PolicySet',
      [
        ['no members', policySet({ policies: [], description: 'To be filled.' })],
        ['an exclusion', exclusion({ reason: 'Maintenance.' })],
      ],
      [
        ['no spec', {}, 'spec: Required value'],
        ['no list of members', policySet({ policies: undefined }), 'spec.policies: Required value'],
        ['an empty member name', policySet({ policies: [''] }), 'spec.policies[0]: Invalid value'],
        ['an exclusion of no policy', exclusion({ policyName: undefined }), 'policyName: Required value'],
        ['an exclusion from no cluster', exclusion({ clusterNames: [] }), 'at least 1 items'],
        ['an empty cluster name', exclusion({ clusterNames: [''] }), 'clusterNames[0]: Invalid value'],
      ],
    );
  });

  describe('PolicyAutomation', () => {
    rules(
      'PolicyAutomation',
      [
        ['everyEvent with a delay', automation({ mode: 'everyEvent', delayAfterRunSeconds: 0 })],
        ['the fields that have no effect', automation({ mode: 'disabled', rescanAfter: '10m' })],
        ['any variables', job({ type: 'AnsibleJob', extra_vars: { a: [{ b: 1 }] } })],
        ['a zero TTL and a large limit', job({ jobTtl: 0, policyViolationsLimit: 100_000 })],
      ],
      [
        ['no spec', {}, 'spec: Required value'],
        ['an empty policyRef', automation({ policyRef: '' }), 'spec.policyRef: Invalid value'],
        ['no mode', automation({ mode: undefined }), 'spec.mode: Required value'],
        ['the retired scan mode', automation({ mode: 'scan' }), 'Unsupported value: "scan"'],
        ['another eventHook', automation({ eventHook: 'compliant' }), 'Unsupported value: "compliant"'],
        ['a negative delay', automation({ delayAfterRunSeconds: -1 }), 'delayAfterRunSeconds: Invalid value'],
        ['no job', automation({ automationDef: undefined }), 'automationDef: Required value'],
        ['an empty job name', job({ name: '' }), 'automationDef.name: Invalid value'],
        ['no secret', job({ secret: undefined }), 'secret: Required value'],
        ['a negative TTL', job({ jobTtl: -1 }), 'jobTtl: Invalid value'],
        ['a negative limit', job({ policyViolationsLimit: -1 }), 'policyViolationsLimit: Invalid value'],
      ],
    );

    it('defaults eventHook and nothing else', async () => {
      expect(await create('PolicyAutomation', automation({ eventHook: undefined }))).toEqual(automation());
    });
  });

  describe('status', () => {
    const time = '2025-01-01T00:00:00Z';
    const route = { placementBinding: 'b', placement: 'p', placementRule: 'r' };

    it.each<[Kind, Fields]>([
      [
        'Policy',
        {
          compliant: 'Pending',
          placement: [
            {
              ...route,
              policySet: 's',
              exclusions: [{ clusterName: 'c1' }],
              decisions: [{ clusterName: 'c1', clusterNamespace: 'c1' }],
            },
          ],
          status: [
            {
              clustername: 'c1',
              clusternamespace: 'c1',
              compliant: 'Compliant',
              remainingBindings: [{ placementBinding: 'b' }],
            },
          ],
          details: [
            {
              templateMeta: { name: 't', extra: 1 },
              compliant: 'NonCompliant',
              history: [{ lastTimestamp: time, message: 'm', eventName: 'e' }],
            },
          ],
        },
      ],
      [
        'PolicySet',
        {
          compliant: 'Compliant',
          statusMessage: 'm',
          placement: [route],
          exclusions: [{ policyName: 'a', clusters: ['c1'] }],
        },
      ],
      ['PolicyAutomation', { clustersWithEvent: { c1: { automationStartTime: time, eventTime: time } } }],
      ['PlacementBinding', {}],
    ])('of a %s keeps its own fields and prunes others', async (kind, status) => {
      expect(await writeStatus(kind, { ...status, observedGeneration: 1 })).toEqual(status);
    });

    it.each<[Kind, string, Fields, string]>([
      ['Policy', 'an unknown compliance', { compliant: 'Unknown' }, 'Unsupported value: "Unknown"'],
      ['Policy', 'an empty compliance in a row', { status: [{ compliant: '' }] }, 'Unsupported value: ""'],
      ['Policy', 'a malformed time', { details: [{ history: [{ lastTimestamp: 'now' }] }] }, 'date-time'],
      [
        'PolicySet',
        'an exclusion from no cluster',
        { exclusions: [{ policyName: 'a', clusters: [] }] },
        'at least 1 items',
      ],
      [
        'PolicyAutomation',
        'half an entry',
        { clustersWithEvent: { c1: { eventTime: time } } },
        'automationStartTime: Required value',
      ],
    ])('of a %s refuses %s', async (kind, _, status, message) => {
      await expect(writeStatus(kind, status)).rejects.toThrow(message);
    });
  });
});
