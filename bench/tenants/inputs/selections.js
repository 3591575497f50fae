import { PLACEMENTS, POLICY_GROUP, POLICY_SETS } from '../../../dist/api/resources.js';
import { binding, definition, object, placement, policy, range } from '../objects.js';

const nested = (body) => `cel.bind(l, [${range(30, String)}], l.all(a, l.all(b, l.all(c, ${body}))))`;
const withCel = (name, celExpressions) => placement(name, { celSelector: { celExpressions } });
const costly = (count) => range(count, (index) => nested(`c != ${index + 100}`));
const conditionsOf = (name) => (tenant) => tenant.conditions(PLACEMENTS, name);

/** Placements, bindings and sets that are costly to work out. */
export const SELECTIONS = [
  {
    name: '1,000 CEL expressions, each under the limit',
    create: (tenant) => tenant.onHub(withCel('costly', costly(1000))),
    read: conditionsOf('costly'),
    outcome: /the Placement takes more than \d+ steps/,
  },
  {
    name: '50 Placements that each have 100 of them',
    create: (tenant) => tenant.onHub(range(50, (index) => withCel(`costly-${index}`, costly(100)))),
    read: conditionsOf('costly-0'),
    outcome: /the Placement takes more than \d+ steps/,
  },
  {
    name: 'a CEL expression that fails 27,000 times on each cluster',
    create: (tenant) => tenant.onHub(withCel('failing', [nested('c / 0 > 0')])),
    read: conditionsOf('failing'),
    outcome: /cost limit exceeded/,
  },
  {
    name: '100 bindings of a set that excludes 20,000 clusters',
    create: (tenant) => {
      const exclusions = [{ policyName: 'p', clusterNames: range(20_000, (index) => `c${index}`) }];
      const subjects = [{ apiGroup: POLICY_GROUP, kind: 'PolicySet', name: 's' }];
      const bindings = range(100, (index) => binding('fleet', `b${index}`));
      return tenant.onHub(
        object(POLICY_SETS, 's', { spec: { policies: ['p'], exclusions } }),
        bindings.map(({ resource, body }) => ({ resource, body: { ...body, subjects } })),
        policy('p', [definition('p', {})]),
      );
    },
    read: (tenant) => tenant.warnings(),
    outcome: /more than 50000 entries and exclusions/,
  },
];
