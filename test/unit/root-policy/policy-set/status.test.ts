import { expect, it } from 'vitest';
import type { Exclusion } from '../../../../src/api/policy-set.js';
import type { Compliance } from '../../../../src/api/policy.js';
import { setStatus, type SetMember } from '../../../../src/root-policy/policy-set/status.js';

const REPORTING = 'All policies are reporting status';
const AWAITING = 'No status provided while awaiting policy status';
const PENDING = 'Policies awaiting pending dependencies';
const EXCLUDED = 'One or more policies were excluded. For details, see status.exclusions.';

const member = (verdicts: Record<string, Compliance | undefined>): SetMember => ({
  disabled: false,
  entries: [
    { placementBinding: 'b2', placement: 'both', policySet: 's' },
    { placementBinding: 'b1', policySet: 's' },
    { placementBinding: 'elsewhere', placement: 'far', policySet: 'other' },
  ],
  rows: Object.entries(verdicts).map(([clustername, compliant]) => ({ clustername, compliant })),
});

const MEMBERS: Record<string, SetMember> = {
  good: member({ c1: 'Compliant', c2: undefined, c3: 'NonCompliant' }),
  bad: member({ c1: 'Compliant', c2: 'NonCompliant' }),
  pending: member({ c1: 'Compliant', c2: 'Pending' }),
  silent: member({ c1: undefined, c3: 'Compliant' }),
  off: { ...member({}), disabled: true },
  unbound: { ...member({ c1: 'Compliant' }), entries: [] },
};

const statusOf = (members: string[], exclusions: Exclusion[] = []) =>
  setStatus(
    { namespace: 'ns', name: 's', uid: 'u', resourceVersion: '1', members, exclusions },
    {
      memberNamed: (name) => MEMBERS[name],
      selectionOf: ({ name }) => new Set(name === 'both' ? ['c1', 'c2'] : ['c3']),
    },
  );

it.each<[string[], Compliance | undefined, string]>([
  [['good'], 'Compliant', REPORTING],
  [['good', 'pending'], 'Pending', `${PENDING}: pending`],
  [['pending', 'silent'], undefined, `${PENDING}: pending; ${AWAITING}: silent`],
  [['silent', 'bad'], 'NonCompliant', `${AWAITING}: silent`],
  [['z', 'good', 'off', 'a'], 'Compliant', 'Disabled policies: off; Deleted policies: z, a'],
  [
    ['z', 'silent', 'off', 'pending'],
    undefined,
    `${PENDING}: pending; Disabled policies: off; ${AWAITING}: silent; Deleted policies: z`,
  ],
  [['off'], undefined, 'Disabled policies: off'],
  [['unbound'], undefined, `${AWAITING}: unbound`],
])('sums up %j', (members, compliant, statusMessage) => {
  expect(statusOf(members)).toMatchObject({ compliant, statusMessage });
});

it('ignores excluded clusters, and a member that is excluded everywhere', () => {
  const exclusions = [
    { policyName: 'silent', clusterNames: ['c2', 'c9', 'c1'] },
    { policyName: 'bad', clusterNames: ['c2'] },
  ];
  expect(statusOf(['bad', 'silent'], exclusions)).toEqual({
    compliant: 'Compliant',
    statusMessage: `${REPORTING}; ${EXCLUDED}`,
    placement: [{ placementBinding: 'b1' }, { placementBinding: 'b2', placement: 'both' }],
    exclusions: [
      { policyName: 'bad', clusters: ['c2'] },
      { policyName: 'silent', clusters: ['c1', 'c2', 'c9'] },
    ],
  });
});

it('lists no placement when no member exists', () => {
  expect(statusOf(['z'])).toEqual({ statusMessage: 'Deleted policies: z' });
});

it('reports nothing for an empty set', () => {
  expect(statusOf([], [{ policyName: 'good', clusterNames: ['c1'] }])).toEqual({});
});
