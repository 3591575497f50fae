import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseSetBinding } from '../../../../src/api/cluster-set.js';
import type { JsonObject } from '../../../../src/api/json.js';
import { parsePlacement } from '../../../../src/api/placement-spec.js';
import { parseBinding } from '../../../../src/api/placement.js';
import { parsePolicySet } from '../../../../src/api/policy-set.js';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { cellText, fleetText } from '../../../../src/cli/explain/text.js';
import { formatReport } from '../../../../src/cli/hub-query.js';
import { expectRendered } from '../../../../src/inspect/explain/expectation.js';
import { Grouping } from '../../../../src/inspect/explain/explain-fleet.js';
import { explain } from '../../../../src/inspect/explain/explain.js';
import type { CellFacts } from '../../../../src/inspect/explain/facts.js';
import { policyFactsOf } from '../../../../src/inspect/explain/gather.js';
import { compilePolicy } from '../../../../src/replicated-policy/render/compiled-policy.js';
import {
  binding,
  definition,
  ENFORCING,
  policy,
  policySet,
  RESTRICTED,
  setSubject,
  templates,
  type Manifest,
} from '../../../support/objects.js';

const plain = ({ metadata, body }: Manifest): JsonObject => ({
  ...body,
  metadata: { namespace: 'ns', ...metadata },
});
const SELECTIONS: Record<string, Set<string>> = { all: new Set(['east']), none: new Set() };
const direct = binding('b', 'all', ['p']);
const viaSet = (name: string) => binding('s', 'all', [setSubject(name)]);
const sets = [policySet('open', ['p']), policySet('shut', ['p'], { p: ['east'] })]
  .map(plain)
  .map(parsePolicySet);

function cell(more: Partial<CellFacts> = {}, bindings = [direct], root = policy('p')): CellFacts {
  return {
    ...policyFactsOf(plain(root), {
      bindings: bindings.map(plain).map(parseBinding),
      setNamed: (name) => sets.find((set) => set.name === name),
      selectionOf: ({ name }) => SELECTIONS[name],
    }),
    cluster: 'east',
    managedCluster: { metadata: { name: 'east' } },
    namespace: 'present',
    replica: plain(root),
    ...more,
  };
}

const reporting = (compliant: string, message = ''): JsonObject => ({
  ...plain(policy('p')),
  status: { compliant, details: [{ templateMeta: { name: 'settings' }, compliant, history: [{ message }] }] },
});

test.each([
  ['a binding', [direct], 'awaiting', ['binding places']],
  ['no binding', [], 'not-placed', ['binding withholds']],
  ['a set', [viaSet('open')], 'awaiting', ['set places']],
  ['an exclusion', [viaSet('shut')], 'not-placed', ['exclusion withholds']],
  [
    'an exclusion beside a binding',
    [direct, viaSet('shut')],
    'awaiting',
    ['binding places', 'exclusion none'],
  ],
  [
    'a restricted binding',
    [binding('r', 'all', ['p'], { ...RESTRICTED, ...ENFORCING })],
    'not-placed',
    ['binding none'],
  ],
  [
    'an override',
    [binding('o', 'all', ['p'], ENFORCING)],
    'awaiting',
    ['binding places', 'override modifies'],
  ],
  ['a missing placement', [binding('m', 'gone', ['p'])], 'not-placed', ['placement withholds']],
])('%s', (_, bindings, outcome, reasons) => {
  const answer = explain(cell(outcome === 'not-placed' ? { replica: 'absent' } : {}, bindings));
  expect(answer.outcome).toBe(outcome);
  expect(answer.reasons.map(({ topic, effect }) => `${topic} ${effect}`)).toEqual(reasons);
});

test('a disabled policy is placed nowhere', () => {
  const { outcome, reasons } = explain(cell({}, [direct], policy('p', { disabled: true })));
  expect([outcome, reasons[0]?.text]).toEqual(['not-placed', expect.stringContaining('disabled')]);
});

test.each([
  [{}, [], [], 'No ManagedClusterSetBinding'],
  [{}, ['other'], [], 'none of the cluster sets'],
  [{}, ['global'], [{ key: 'gpu', effect: 'NoSelect' }], 'taint gpu'],
  [
    { predicates: [{ requiredClusterSelector: { labelSelector: { matchLabels: { env: 'prod' } } } }] },
    ['global'],
    [],
    'label env',
  ],
  [
    { numberOfClusters: 1, tolerations: [{ operator: 'Exists' }] },
    ['global'],
    [{ key: 'gpu', effect: 'NoSelect' }],
    'at most 1',
  ],
])('a Placement passes a cluster over: %#', (spec, bound, taints, cause) => {
  const scheduling = {
    placements: [parsePlacement({ metadata: { name: 'none' }, spec })],
    sets: [],
    setBindings: bound.map((name) =>
      parseSetBinding({ metadata: { namespace: 'ns', name }, spec: { clusterSet: name } }),
    ),
    now: 0,
  };
  const managedCluster = { metadata: { name: 'east' }, spec: { taints } };
  expect(
    explain(cell({ scheduling, managedCluster }, [binding('b', 'none', ['p'])])).reasons[0]?.text,
  ).toContain(cause);
});

const down = { status: { conditions: [{ type: 'ManagedClusterConditionAvailable', status: 'Unknown' }] } };
const pastBudget = {
  ...definition(),
  metadata: {
    name: 'settings',
    annotations: {
      [ANNOTATIONS.templateError]: 'template limit exceeded: more than 6 MiB of output in one policy',
    },
  },
};
const marked = {
  ...definition(),
  metadata: { name: 'settings', annotations: { [ANNOTATIONS.templateError]: 'no' } },
};
const long = 'p'.repeat(63);
const enforcing = { spec: { ...cell().root.spec, remediationAction: 'enforce' }, unknown: new Set<number>() };

test.each([
  ['no namespace', 'delivery-failure', cell({ replica: 'absent', namespace: 'absent' })],
  ['no replica', 'delivery-failure', cell({ replica: 'absent' })],
  [
    'limit is 63',
    'delivery-failure',
    cell({ replica: 'absent' }, [binding('b', 'all', [long])], policy(long)),
  ],
  ['out of date', 'delivery-failure', cell({ replica: reporting('Compliant'), expected: enforcing })],
  [
    'could not render',
    'delivery-failure',
    cell({ replica: { ...reporting('NonCompliant'), spec: templates(marked) } }),
  ],
  [
    'could not render template settings',
    'delivery-failure',
    cell({
      replica: plain(policy('p', templates(pastBudget))),
      expected: { spec: policy('p').body.spec, unknown: new Set() },
    }),
  ],
  [
    'could not apply',
    'delivery-failure',
    cell({ replica: reporting('NonCompliant', 'NonCompliant; template-error; no CRD') }),
  ],
  ['unavailable', 'delivery-failure', cell({ replica: reporting('Compliant'), managedCluster: down })],
  ['unavailable', 'violation', cell({ replica: reporting('NonCompliant'), managedCluster: down })],
  ['pending', 'pending', cell({ replica: reporting('Pending') })],
  ['complies', 'compliant', cell({ replica: reporting('Compliant') })],
])('%s: %s', (summary, outcome, facts) => {
  expect(explain(facts)).toMatchObject({ outcome, summary: expect.stringContaining(summary) });
});

async function rendered(text: string, inReplica: string) {
  const withValue = (value: string) => policy('p', templates(definition({ value })));
  const facts = cell({ replica: plain(withValue(inReplica)) }, [direct], withValue(text));
  const lookups = { isNamespaced: () => true, read: () => [{ data: { k: 'hunter2' } }] };
  const compiledPolicy = compilePolicy(facts.root, {}, { denylist: [] });
  return explain({ ...facts, ...(await expectRendered(compiledPolicy, { cluster: 'east' }, lookups)) });
}

test('a changed lookup makes a replica stale, and the time does not', async () => {
  const text = '{{hub fromConfigMap "" "c" "k" hub}}';
  expect((await rendered(text, 'hunter2')).outcome).toBe('awaiting');
  expect((await rendered(text, 'old')).outcome).toBe('delivery-failure');
  expect((await rendered('{{hub now | date "2006" hub}}', 'old')).outcome).toBe('awaiting');
});

test("a name made of a Secret's value is hidden", async () => {
  const answer = await rendered(
    '{{hub fromConfigMap "" (upper (lookup "v1" "Secret" "" "s").data.k) "k" hub}}',
    '',
  );
  expect(answer.reads.map(({ name }) => name)).toEqual(['s', '[computed]']);
  expect(JSON.stringify(answer)).not.toMatch(/hunter2/i);
});

test('3,000 clusters with one answer take a few lines', () => {
  const grouping = new Grouping();
  const facts = cell({ replica: 'absent' });
  for (let index = 0; index < 3000; index++) grouping.add(explain({ ...facts, cluster: `c${index}` }));
  const text = fleetText({ policy: 'ns/p', groups: grouping.groups(), notes: [] });
  expect(text).toContain('and 2992 more');
  expect(text.length).toBeLessThan(400);
});

test("a cluster's control characters reach no terminal, and survive in JSON and YAML", () => {
  const answer = explain(cell({ replica: reporting('NonCompliant', 'a\u001b[2J\u009b\u202e\nb') }));
  for (const output of ['text', 'json', 'yaml'] as const) {
    const text = formatReport(answer, output, cellText);
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    if (output !== 'text') expect(parse(text)).toEqual(answer);
  }
});
