import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_JSON_DEPTH } from '../../../../src/api/json-size.js';
import type { Json } from '../../../../src/api/json.js';
import {
  STRICT,
  type Rules,
} from '../../../../src/standalone/providers/configuration-policy/comparison-rules.js';
import { recordDiff } from '../../../../src/standalone/providers/configuration-policy/diff.js';
import { differingFields } from '../../../../src/standalone/providers/configuration-policy/differences.js';
import { Evidence } from '../../../../src/standalone/providers/configuration-policy/evidence.js';
import { ItemIndex } from '../../../../src/standalone/providers/configuration-policy/item-index.js';
import { Pairing } from '../../../../src/standalone/providers/configuration-policy/pairing.js';
import {
  compareObject,
  matchesContent,
} from '../../../../src/standalone/providers/configuration-policy/wanted-object.js';
import { step } from '../../../../src/standalone/providers/configuration-policy/work.js';
import { finish, matches } from '../../../support/comparison.js';

const range = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
const scalar = fc.constantFrom<Json>(
  null,
  false,
  true,
  0,
  1,
  0.5,
  '',
  '1',
  '1.0',
  'x',
  '500m',
  '1Gi',
  '1024Mi',
  2n ** 62n,
);
const RULES: Rules[] = [
  STRICT,
  { exact: true, zeroIsAbsent: false },
  { exact: false, zeroIsAbsent: true },
  { ...STRICT, supposing: 'dropped' },
  { ...STRICT, supposing: 'defaulted' },
];

/** Tries every live item for every stated one. Gives the stated partner of each live item. */
function pairNaively(stated: number, live: number, fits: (one: number, other: number) => boolean) {
  const holders = range<number | undefined>(live, () => undefined);
  const place = (one: number, tried: Set<number>): boolean => {
    let found = holders.findIndex((holder, other) => holder === undefined && fits(one, other));
    if (found < 0)
      found = holders.findIndex(
        (holder, other) => !tried.has(other) && fits(one, other) && place(holder, tried.add(other)),
      );
    if (found >= 0) holders[found] = one;
    return found >= 0;
  };
  for (let one = 0; one < stated; one++) place(one, new Set());
  return holders;
}

test('pairing through the index chooses the partners that trying every pair does', () => {
  const leaf = fc.oneof(
    scalar,
    fc.array(scalar, { maxLength: 2 }),
    fc.dictionary(fc.constant('cpu'), scalar),
  );
  const anyItem = fc.oneof(scalar, fc.dictionary(fc.constantFrom('name', 'a', 'limits'), leaf));
  const alikeItem = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.constantFrom(1, 2), { minKeys: 2 });
  const lists = fc
    .constantFrom<fc.Arbitrary<Json>>(anyItem, alikeItem)
    .map((item) => fc.array(item, { minLength: 9, maxLength: 40, size: 'max' }))
    .chain((list) => fc.tuple(list, list));
  const property = fc.property(lists, fc.constantFrom(...RULES), ([stated, live], rules) => {
    const fits = (one: number, other: number) => matches(stated[one], live[other], rules, ['[]']);
    const index = new ItemIndex(live, stated.length);
    const relation = {
      *candidates(one: number) {
        return [yield* index.candidatesFor(stated[one], rules)];
      },
      fits: (one: number, other: number) => step(() => fits(one, other)),
    };
    const pairing = new Pairing();
    for (const one of stated.keys()) finish(pairing.add(one, relation));
    const expected = pairNaively(stated.length, live.length, fits);
    expect([...pairing.partners]).toEqual(
      expected.flatMap((one, other) => (one === undefined ? [] : [[one, other]])),
    );
  });
  fc.assert(property, { seed: 11, numRuns: 400 });
});

const grid = (index: number, length: number) => {
  const side = Math.sqrt(length);
  return { row: `r${Math.floor(index / side)}`, column: `c${index % side}` };
};

test.each<[string, (index: number, length: number) => Json, ((item) => Json)?]>([
  ['scalars', (index) => `item-${index}`],
  ['equal scalars', (index) => index % 2],
  ['named items', (index) => ({ name: `n${index}`, value: 'new' }), (item) => ({ ...item, value: 'old' })],
  ['unnamed maps', (index) => ({ key: `k${index}`, effect: 'All' }), (item) => ({ ...item, more: 1 })],
  ['maps that no one field tells apart', grid, (item) => ({ ...item, more: 1 })],
])(
  'comparing and probing %s takes steps in proportion to the list',
  (_name, make, asLive = (item) => item) => {
    const stepsFor = (length: number, complianceType: 'musthave' | 'mustonlyhave') => {
      const items = range(length, (index) => make(index, length));
      const stated = { apiVersion: 'v1', list: items };
      const live = {
        list: [
          ...items
            .slice(length / 4)
            .map(asLive)
            .reverse(),
          ...range(length / 4, () => 'other'),
        ],
      };
      const probe = { guess: 'dropped', lists: [] } as const;
      const { value, steps } = finish(
        compareObject(stated, live, { complianceType }, { evidence: new Evidence(), probe }),
      );
      expect(value.differs).toBe(true);
      return probe.lists.reduce(
        (sum, list) => sum + finish(list.evidence.learn(list, value.wanted.list)).steps,
        steps,
      );
    };
    for (const type of ['musthave', 'mustonlyhave'] as const)
      expect(stepsFor(3600, type)).toBeLessThan(10 * stepsFor(400, type));
  },
);

test('the diff of a large object shows what differs, or says that it is too large', () => {
  const target = {
    entry: {},
    resource: { apiVersion: 'a/v1', kind: 'A' },
    secrets: [],
    namespace: '',
    name: 'a',
  };
  const list = range(30_000, (index) => `item-${index}`);
  const diffTo = (wanted: Json) => finish(recordDiff(target, { list }, { list: wanted }, undefined)).value;
  expect(diffTo(list.with(20_000, 'new'))).toContain('\n-- item-20000\n+- new\n');
  expect(diffTo(list.toReversed())).toBe('# The difference is too large to show.');
});

test('any JSON gets a result, or runs out of steps', () => {
  const key = fc.constantFrom(
    ...[
      '__proto__',
      'constructor',
      'toString',
      '[]',
      'name',
      'metadata',
      'labels',
      'annotations',
      'spec',
      'status',
    ],
    ...[
      'containers',
      'volumes',
      'volumeMounts',
      'ports',
      'port',
      'subjects',
      'from',
      'podSelector',
      'limits',
    ],
    ...['rules', 'aggregationRule', 'stringData', 'data', 'webhooks', 'args'],
  );
  const mapOf = (value: fc.Arbitrary<Json>) =>
    fc.array(fc.tuple(key, value), { maxLength: 5 }).map(Object.fromEntries);
  const { value } = fc.letrec<{ value: Json }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(scalar, fc.string(), fc.bigInt(), fc.double({ noNaN: true, noDefaultInfinity: true })),
      fc.array(tie('value'), { maxLength: 12, size: 'max' }),
      mapOf(tie('value')),
    ),
  }));
  const kind = fc.constantFrom('Pod', 'Secret', 'Service', 'ServiceAccount', 'Other');
  const wrappers = [(inner) => [inner], (inner) => ({ a: inner }), (inner) => [inner, 'x']];
  const depth = fc.oneof(
    { weight: 30, arbitrary: fc.constant(0) },
    { weight: 1, arbitrary: fc.constant(MAX_JSON_DEPTH) },
  );
  const property = fc.property(
    kind,
    mapOf(value),
    mapOf(value),
    depth,
    fc.constantFrom(...wrappers),
    (kind, one, other, levels, wrap) => {
      const [stated, live] = [one, other].map((content) => ({
        apiVersion: 'v1',
        kind,
        ...content,
        deep: range(levels, () => 0).reduce(wrap, content),
      }));
      try {
        for (const complianceType of ['musthave', 'mustonlyhave'] as const) {
          finish(matchesContent(stated, live, complianceType === 'mustonlyhave'), 300_000);
          const options = { evidence: new Evidence(), probe: { guess: 'defaulted', lists: [] } } as const;
          const { wanted } = finish(compareObject(stated, live, { complianceType }, options), 300_000).value;
          for (const list of options.probe.lists)
            finish(list.evidence.learn(list, finish(list.locate(wanted)).value), 300_000);
          finish(differingFields(live, wanted, kind), 300_000);
          expect(Object.getPrototypeOf(wanted)).toBe(Object.prototype);
        }
      } catch (error) {
        if (levels === 0 || error.message !== 'more than 300000 steps') throw error;
      }
    },
  );
  fc.assert(property, { seed: 5, numRuns: 250 });
});
