import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { SET_LABEL } from '../../../../src/api/cluster-resources.js';
import { parseClusterSet, parseSetBinding, type SetBinding } from '../../../../src/api/cluster-set.js';
import type { JsonObject } from '../../../../src/api/json.js';
import { parseCluster, parseScore, type Cluster } from '../../../../src/api/managed-cluster.js';
import { parsePlacement } from '../../../../src/api/placement-spec.js';
import type { PlacementDecision } from '../../../../src/api/placement.js';
import { formatTime } from '../../../../src/api/time.js';
import {
  decide,
  type SchedulingDecision,
  type SchedulingInput,
} from '../../../../src/placement/scheduler/decide.js';
import { loadCel } from '../../../../src/placement/scheduler/predicates.js';
import { orderWrites } from '../../../../src/standalone/scheduler/page.js';

const NOW = 1_700_000_000_000;
const cel = await loadCel();

const cluster = (name: string, labels: JsonObject = {}, body: JsonObject = {}): Cluster =>
  parseCluster({ metadata: { name, labels }, ...body });
const bind = (name: string, clusterSet = name, namespace = 'ns'): SetBinding =>
  parseSetBinding({ metadata: { namespace, name }, spec: { clusterSet } });
const page = (placement: string, ...clusters: string[]): PlacementDecision => ({
  namespace: 'ns',
  name: placement,
  uid: '',
  resourceVersion: '',
  placement,
  clusters,
});
const memory = (amount: string): JsonObject => ({
  allocatable: { memory: amount },
  capacity: { memory: amount },
});
const selecting = (...selectors: JsonObject[]): JsonObject => ({
  predicates: selectors.map((requiredClusterSelector) => ({ requiredClusterSelector })),
});
const withCel = (expression: string): JsonObject =>
  selecting({ celSelector: { celExpressions: [expression] } });
const ranked = (scoreCoordinate: JsonObject, weight = 1): JsonObject => ({
  numberOfClusters: 1,
  prioritizerPolicy: { mode: 'Exact', configurations: [{ scoreCoordinate, weight }] },
});

const FLEET = [
  cluster('a', { env: 'dev' }, { status: memory('900Mi') }),
  cluster(
    'b',
    { env: 'prod', constructor: 'x', [SET_LABEL]: 'blue' },
    {
      spec: { leaseDurationSeconds: 60 },
      status: {
        ...memory('2Gi'),
        version: { kubernetes: 'v1.31.2' },
        clusterClaims: [
          { name: 'url', value: 'https://b/' },
          { name: 'json', value: '{"n":[1,2]}' },
        ],
      },
    },
  ),
  cluster('c', {}, { status: memory('1G') }),
];
const SCORES = [
  parseScore({
    metadata: { namespace: 'b', name: 'load' },
    status: { scores: [{ name: 'idle', value: 80 }], validUntil: formatTime(NOW + 5000) },
  }),
];

function run(spec: JsonObject, input: Partial<SchedulingInput> = {}): SchedulingDecision {
  const placement = parsePlacement({ metadata: { namespace: 'ns', name: 'p' }, spec });
  return decide({
    placement,
    clusters: FLEET,
    sets: [],
    bindings: [bind('global')],
    scores: SCORES,
    decisions: [],
    now: NOW,
    cel,
    ...input,
  });
}

function chosen(spec: JsonObject, input?: Partial<SchedulingInput>): string {
  const decision = run(spec, input);
  return decision.kind === 'scheduled'
    ? decision.pages.flatMap(({ clusters }) => clusters).join()
    : decision.message;
}

describe('candidates', () => {
  const sets = [
    parseClusterSet({ metadata: { name: 'blue' } }),
    parseClusterSet({
      metadata: { name: 'none' },
      spec: { clusterSelector: { selectorType: 'LabelSelector' } },
    }),
  ];

  it.each<[JsonObject, SetBinding[], string, string]>([
    [{}, [bind('blue')], 'b', 'AllDecisionsScheduled'],
    [{}, [bind('default')], 'a,c', 'AllDecisionsScheduled'],
    [{ numberOfClusters: 2 }, [bind('blue')], 'b', 'NotAllDecisionsScheduled'],
    [{ numberOfClusters: 0 }, [bind('blue')], '', 'NoManagedClusterMatched'],
    [{}, [bind('none')], '', 'AllManagedClusterSetsEmpty'],
    [{ clusterSets: ['global'] }, [bind('blue')], '', 'NoIntersection'],
    [
      {},
      [bind('gone'), bind('blue', 'global'), bind('global', 'global', 'other')],
      '',
      'NoManagedClusterSetBindings',
    ],
  ])('come from bound sets only (%#)', (spec, bindings, names, reason) => {
    expect(chosen(spec, { sets, bindings })).toBe(names);
    expect(run(spec, { sets, bindings })).toMatchObject({ satisfied: { reason } });
  });

  it('pass if all parts of any predicate match', () => {
    const claimSelector = { matchExpressions: [{ key: 'url', operator: 'In', values: ['https://b/'] }] };
    const labelSelector = { matchLabels: { env: 'dev' } };
    expect(chosen(selecting({ claimSelector }, { labelSelector }))).toBe('a,b');
    expect(chosen(selecting({ claimSelector, labelSelector }))).toBe('');
  });
});

describe('CEL', () => {
  it.each([
    'managedCluster.metadata.labels["env"] == ("prod")',
    'managedCluster.metadata.?labels[?"env"].orValue("") in ["prod", r"\\d"]',
    'has(managedCluster.status.version) && !(managedCluster.spec.leaseDurationSeconds - (1 + 1) < -(-58))',
    'managedCluster.metadata.name.matches("(?i)^B$")',
    'managedCluster.scores("load").filter(s, s.name == "idle").exists(s, s.value > 50)',
    'managedCluster.status.clusterClaims.exists(c, c.name == "json" && c.value.parseJSON().n[1] == 2)',
    'quantity(managedCluster.status.allocatable.memory).isGreaterThan(quantity("1Gi"))',
    'semver(managedCluster.status.version.kubernetes, true).isGreaterThan(semver("1.4.0"))',
    'cel.bind(n, managedCluster.metadata.name, [n, "x"].map(s, s + s).join("-").replace("x", "y") == "bb-yy")',
    'managedCluster.metadata.labels.exists(k, k == "constructor") ? {"k": true}.k : false',
  ])('selects by %s', (expression) => expect(chosen(withCel(expression))).toBe('b'));

  it('excludes a cluster that lacks the score, unless the rest of the expression decides', () => {
    const scores = [parseScore({ metadata: { namespace: 'b', name: 'load' } })];
    const calm = 'managedCluster.scores("load").all(s, s.value > 50)';
    expect(chosen(withCel(calm), { scores })).toBe('b');
    expect(chosen(withCel('size(managedCluster.scores("other")) == 0'), { scores })).toBe('');
    expect(chosen(withCel(`${calm} || managedCluster.metadata.name == "a"`), { scores })).toBe('a,b');
  });

  it.each([
    '"héllo".charAt(1) == "é" && "a😀b".charAt(1) == "😀" && "a😀b".charAt(2) == "b"',
    '"abc".charAt(3) == "" && "".charAt(0) == ""',
    '"1 b 22 c 333".findAll("[0-9]+") == ["1", "22", "333"] && "abc".findAll("[0-9]").size() == 0',
    '"1 2 3".findAll("[0-9]", 2) == ["1", "2"] && "1 2 3".findAll("[0-9]", 0).size() == 0',
    '"1 2".findAll("[0-9]", -1) == ["1", "2"] && "1 2".findAll("[0-9]", 9) == ["1", "2"]',
    '"baaac".findAll("a*") == ["", "aaa", ""] && "😀".findAll("") == ["", ""]',
    '"aaa".findAll("^a") == ["a"] && "ab ab".findAll(r"\\b(a)|\\bb") == ["a", "a"]',
    `"${'7'.repeat(1024)}".findAll("[0-9]").size() == 1024`,
    'quantity("50m").sign() == 1 && quantity("-1Gi").sign() == -1 && quantity("-0").sign() == 0',
    'sign(quantity("1").sub(quantity("2"))) == -1',
  ])('holds everywhere (%#)', (expression) => expect(chosen(withCel(expression))).toBe('a,b,c'));

  it.each(['"abc".charAt(4) == ""', '"abc".charAt(-1) == ""', '"😀".charAt(2) == ""'])(
    'fails on %s',
    (expression) => expect(chosen(withCel(expression))).toBe(''),
  );

  it('does not backtrack', () => expect(chosen(withCel(`"${'a'.repeat(60)}!".matches("^(a+)+$")`))).toBe(''));

  it.each([
    'managedCluster.metadata.name.nope()',
    'nope(1)',
    'cluster.x',
    '1 +',
    '1 + 1',
    'managedCluster.metadata.name.matches("(")',
    'matches(managedCluster.metadata.name, "(")',
    'managedCluster.metadata.name.findAll("(").size() == 0',
    'managedCluster.metadata.name.findAll("(", 1).size() == 0',
  ])('refuses %s', (expression) =>
    expect(chosen(withCel(expression))).toMatch(/^Predicate:compilation failed: /),
  );

  it.each([
    `${'[0,1,2,3,4,5,6,7,8,9].all(x, '.repeat(12)}true${')'.repeat(12)}`,
    `cel.bind(s, "aa", ${'cel.bind(s, s + s, '.repeat(40)}s == ""${')'.repeat(41)}`,
    `"${'a'.repeat(9000)}".findAll("a*b|a").size() > 0`,
  ])('stops a costly expression (%#)', (expression) =>
    expect(chosen(withCel(expression))).toMatch(/^Predicate:cost limit/),
  );
});

it.each<[JsonObject, RegExp]>([
  [selecting({ labelSelector: { matchExpressions: [{ key: 'a', operator: 'Is' }] } }), /^Predicate:"Is"/],
  [{ tolerations: [{ value: 'x' }] }, /key is empty/],
  [{ tolerations: [{ operator: 'Exists', value: 'x' }] }, /value should be empty/],
  [{ tolerations: [{ key: 'k', operator: 'Gt' }] }, /tolerations.0.operator/],
  [{ prioritizerPolicy: { mode: 'Odd' } }, /mode: Odd/],
  [ranked({ builtIn: 'Odd' }), /prioritizer: Odd/],
  [ranked({ type: 'AddOn' }), /addOn should not be empty/],
  [{ decisionStrategy: { groupStrategy: { clustersPerDecisionGroup: -1 } } }, /positive/],
])('names a misconfiguration, even with no candidates (%#)', (spec, message) =>
  expect(chosen(spec, { bindings: [] })).toMatch(message),
);

describe('taints', () => {
  const clusters = ['NoSelect', 'NoSelectIfNew', 'PreferNoSelect'].map((effect) =>
    cluster(effect, {}, { spec: { taints: [{ key: 'k', effect, timeAdded: formatTime(NOW) }] } }),
  );

  it('act by their effect', () => {
    expect(chosen({}, { clusters })).toBe('PreferNoSelect');
    expect(chosen({}, { clusters, decisions: [page('p', 'NoSelect', 'NoSelectIfNew')] })).toBe(
      'NoSelectIfNew,PreferNoSelect',
    );
  });

  it('are tolerated for a time', () => {
    const spec = { tolerations: [{ key: 'k', effect: 'NoSelect', tolerationSeconds: 10 }] };
    expect(run(spec, { clusters })).toMatchObject({
      validUntil: NOW + 10_000,
      pages: [{ clusters: ['NoSelect', 'PreferNoSelect'] }],
    });
    expect(chosen(spec, { clusters, now: NOW + 10_000 })).toBe('PreferNoSelect');
  });
});

it('ranks by name, steadiness, balance, amounts and scores', () => {
  const one = { numberOfClusters: 1 };
  expect(chosen(one)).toBe('a');
  expect(chosen(one, { decisions: [page('p', 'c')] })).toBe('c');
  expect(chosen(one, { decisions: [page('q', 'a')] })).toBe('b');
  expect(chosen(ranked({ builtIn: 'ResourceAllocatableMemory' }))).toBe('b');
  expect(chosen(ranked({ builtIn: 'ResourceAllocatableMemory' }, -1))).toBe('a');
  const byScore = ranked({ type: 'AddOn', addOn: { resourceName: 'load', scoreName: 'idle' } });
  expect(run(byScore)).toMatchObject({ validUntil: NOW + 5000, pages: [{ clusters: ['b'] }] });
  expect(chosen(byScore, { now: NOW + 5000 })).toBe('a');
});

it('cuts groups and pages', () => {
  const clusters = Array.from({ length: 250 }, (_, index) =>
    cluster(`c${index}`, { canary: String(index < 5) }),
  );
  const group = (groupName: string): JsonObject => ({
    groupName,
    groupClusterSelector: { labelSelector: { matchLabels: { canary: 'true' } } },
  });
  const groupStrategy = { decisionGroups: [group('first'), group('empty')], clustersPerDecisionGroup: '60%' };
  const decision = run({ decisionStrategy: { groupStrategy } }, { clusters });
  expect(
    decision.kind === 'scheduled' &&
      decision.pages.map((item) => [item.name, item.groupIndex, item.groupName, item.clusters.length]),
  ).toEqual([
    ['p-decision-1', 0, 'first', 5],
    ['p-decision-2', 1, '', 100],
    ['p-decision-3', 1, '', 50],
    ['p-decision-4', 2, '', 95],
  ]);
});

it.each([0, '0%'])('takes %j clusters per group for all', (clustersPerDecisionGroup) => {
  expect(run({ decisionStrategy: { groupStrategy: { clustersPerDecisionGroup } } })).toMatchObject({
    pages: [{ groupIndex: 0, clusters: ['a', 'b', 'c'] }],
  });
});

it('orders writes so that a cluster that stays is always on a page', () => {
  const layout = fc.array(fc.integer({ min: -1, max: 3 }), { minLength: 8, maxLength: 8 }).map((homes) =>
    [0, 1, 2, 3].map((index) => ({
      name: `p${index}`,
      groupIndex: 0,
      groupName: '',
      clusters: homes.flatMap((home, id) => (home === index ? [`c${id}`] : [])),
    })),
  );
  fc.assert(
    fc.property(layout, layout, (before, after) => {
      const state = new Map<string, readonly string[]>(before.map(({ name, clusters }) => [name, clusters]));
      const staying = after
        .flatMap(({ clusters }) => clusters)
        .filter((name) => before.some(({ clusters }) => clusters.includes(name)));
      for (const { name, clusters } of orderWrites(before, after)) {
        expect(clusters).not.toEqual(state.get(name));
        state.set(name, clusters);
        expect([...state.values()].flat()).toEqual(expect.arrayContaining(staying));
      }
      expect([...state.values()]).toEqual(after.map(({ clusters }) => clusters));
    }),
    { numRuns: 500 },
  );
});

describe('the budget of a Placement', () => {
  const range = <T>(length: number, make: (index: number) => T): T[] =>
    Array.from({ length }, (_, index) => make(index));
  const clusterClaims = range(25, (index) => ({ name: `claim-${index}.example.com`, value: 'v'.repeat(40) }));
  const taints = [{ key: 'k', effect: 'PreferNoSelect' }];
  const clusters = range(5000, (index) =>
    cluster(`c${index}`, { env: 'prod' }, { spec: { taints }, status: { clusterClaims } }),
  );
  const allOf = (celExpressions: string[]): JsonObject => selecting({ celSelector: { celExpressions } });
  const loops = range(
    100,
    (index) =>
      `cel.bind(l, [${range(20, String).join()}], l.all(a, l.all(b, l.all(c, c != ${index + 100}))))`,
  );
  const absent = { labelSelector: { matchLabels: { absent: 'x' } } };

  it('has room for ordinary expressions on 5,000 clusters', () => {
    const spec = allOf([
      'managedCluster.metadata.labels["env"].matches("^prod.*$")',
      ...range(
        3,
        (index) => `managedCluster.status.clusterClaims.exists(c, c.name == "claim-2${index}.example.com")`,
      ),
    ]);
    expect(chosen(spec, { clusters }).split(',')).toHaveLength(5000);
  });

  it.each<[string, JsonObject, Cluster[]]>([
    ['compiling', allOf(range(5000, (index) => `${index} > 0`)), []],
    ['predicates', selecting(...range(20_000, () => absent)), clusters.slice(0, 500)],
    ['tolerations', { tolerations: range(40_000, () => ({ operator: 'Exists' })) }, clusters.slice(0, 500)],
    [
      'decision groups',
      {
        decisionStrategy: {
          groupStrategy: {
            decisionGroups: range(20_000, () => ({ groupName: 'g', groupClusterSelector: absent })),
          },
        },
      },
      clusters.slice(0, 500),
    ],
    [
      'prioritizers',
      {
        numberOfClusters: 1,
        prioritizerPolicy: {
          configurations: range(10_000, (index) => ({
            scoreCoordinate: { type: 'AddOn', addOn: { resourceName: 'r', scoreName: `s${index}` } },
          })),
        },
      },
      clusters.slice(0, 200),
    ],
  ])('covers %s', (_, spec, fleet) =>
    expect(chosen(spec, { clusters: fleet })).toContain('the Placement takes more than'),
  );

  it('counts results that are remembered', () => {
    const spec = allOf(loops);
    expect(chosen(spec)).toContain('the Placement takes more than');
    expect(chosen(spec)).toContain('the Placement takes more than');
  });

  it('charges for errors that an expression goes on after', () => {
    const over = (body: string): string =>
      chosen(
        withCel(`cel.bind(l, [${range(20, String).join()}], l.all(a, l.all(b, l.all(c, ${body} || true))))`),
      );
    expect(over('c / 1 > 0')).toBe('a,b,c');
    expect(over('c / 0 > 0')).toMatch(/^Predicate:cost limit/);
  });

  it('charges for a time zone', () => {
    const inTokyo = 'timestamp(0).getHours("Asia/Tokyo") == 9';
    expect(chosen(withCel(inTokyo))).toBe('a,b,c');
    const often = `cel.bind(l, [${range(30, String).join()}], l.all(a, l.all(b, ${inTokyo})))`;
    expect(chosen(withCel(often))).toMatch(/^Predicate:cost limit/);
  });
});
