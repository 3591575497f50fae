import { expect, it } from 'vitest';
import { overallCompliance, type Compliance } from '../../../src/api/policy.js';
import { rollUp } from '../../../src/root-policy/roll-up.js';

it.each<[(Compliance | undefined)[], Compliance | undefined]>([
  [[], 'Compliant'],
  [['Compliant', 'Compliant'], 'Compliant'],
  [['Compliant', undefined], undefined],
  [[undefined, 'Pending', 'Compliant'], 'Pending'],
  [[undefined, 'Pending', 'NonCompliant'], 'NonCompliant'],
])('rolls %j up to %s', (verdicts, expected) => {
  expect(overallCompliance(verdicts)).toBe(expected);
});

it('leaves out all that is empty', () => {
  expect(
    rollUp({ targets: new Map(), entries: [], remainingBindings: new Map() }, () => 'Compliant'),
  ).toEqual({});
});

it('gives each target a row, reported or not', () => {
  const entries = [{ placementBinding: 'direct' }];
  const placement = {
    targets: new Map([
      ['c1', {}],
      ['c2', {}],
    ]),
    entries,
    remainingBindings: new Map([['c2', ['direct']]]),
  };
  expect(rollUp(placement, (cluster) => (cluster === 'c1' ? 'Compliant' : undefined))).toEqual({
    placement: entries,
    status: [
      { clustername: 'c1', clusternamespace: 'c1', compliant: 'Compliant' },
      { clustername: 'c2', clusternamespace: 'c2', remainingBindings: [{ placementBinding: 'direct' }] },
    ],
  });
});

it('keeps the rows that need attention when not all fit, and still judges by all', () => {
  const verdicts: Record<string, Compliance | undefined> = {
    a: 'Compliant',
    b: undefined,
    c: 'NonCompliant',
  };
  const targets = new Map(Object.keys(verdicts).map((cluster) => [cluster, {}]));
  const rolled = (maxRows: number) =>
    rollUp({ targets, entries: [], remainingBindings: new Map() }, (cluster) => verdicts[cluster], maxRows);
  expect(rolled(2).status?.map((row) => row.clustername)).toEqual(['b', 'c']);
  expect(rolled(0)).toEqual({ compliant: 'NonCompliant' });
});
