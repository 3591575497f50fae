import {
  MANAGED_CLUSTERS,
  POLICIES,
  POLICY_GROUP,
  POLICY_OVERRIDES,
  POLICY_ROLLOUTS,
  POLICY_SETS,
} from '../../dist/api/resources.js';
import {
  binding,
  configMap,
  definition,
  musthave,
  object,
  placement,
  policy,
  range,
} from '../tenants/objects.js';

const POLICIES_PER_NAMESPACE = 4;

export const nameOf = (index) => `policy-${index}`;
const settings = (value) =>
  musthave({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { value } });
const plain = (name, value = 'on', spec = {}) => policy(name, [definition(name, settings(value))], spec);
const fleet = (name, spec) => placement(name, { labelSelector: { matchLabels: { group: 'fleet' } } }, spec);
const dependingOn = ({ apiVersion, kind }, name) => ({
  dependencies: [{ apiVersion, kind, name, compliance: 'Compliant' }],
});

export const cluster = (name) =>
  object(MANAGED_CLUSTERS, name, {
    metadata: { labels: { group: 'fleet' } },
    spec: { hubAcceptsClient: true },
  });

export const within = (namespace, objects) =>
  objects.map(({ resource, body }) => ({
    resource,
    body: { ...body, metadata: { ...body.metadata, namespace } },
  }));

export const manifestOf = ({ resource: { apiVersion, kind }, body }) => ({ apiVersion, kind, ...body });

function boundSet(name, policies) {
  const { resource, body } = binding('fleet', name);
  const subjects = [{ apiGroup: POLICY_GROUP, kind: 'PolicySet', name }];
  return [object(POLICY_SETS, name, { spec: { policies } }), { resource, body: { ...body, subjects } }];
}

const rollout = (kind, name) =>
  object(POLICY_ROLLOUTS, name, {
    spec: { targetRef: { kind, name }, waves: [{ name: 'all', clusterSelector: {} }] },
  });

function override(name) {
  const patches = [{ template: name, patch: [{ op: 'add', path: '/spec/severity', value: 'high' }] }];
  return object(POLICY_OVERRIDES, name, {
    spec: { policyName: name, reason: 'a trial', clusterSelector: {}, patches },
  });
}

export const boundAlone = (name) => [plain(name), fleet(name), binding(name, name)];

/** Each gives a list of files for so many policies, and a file is a list of objects. */
export const LAYOUTS = {
  /** One file, with one binding for all. */
  shared: (count) => [
    [
      ...range(count, nameOf).map((name) => plain(name)),
      fleet('fleet'),
      binding('fleet', ...range(count, nameOf)),
    ],
  ],

  /** A file for each policy, with its own binding, Placement, ConfigMap, override and rollout. */
  each: (count) =>
    range(count, nameOf).map((name) => [
      plain(name, `{{hub fromConfigMap "" "${name}" "value" hub}}`),
      configMap(name, { value: name }),
      fleet(name),
      binding(name, name),
      override(name),
      rollout('Policy', name),
    ]),

  /** One set of all, under a rollout. Each policy depends on the one before it. */
  sets: (count) => [
    [
      ...range(count, (index) =>
        plain(nameOf(index), 'on', index > 0 ? dependingOn(POLICIES, nameOf(index - 1)) : {}),
      ),
      fleet('fleet'),
      ...boundSet('all', range(count, nameOf)),
      rollout('PolicySet', 'all'),
    ],
  ],

  /** Many namespaces that use the same names. */
  namespaces: (count) =>
    range(Math.ceil(count / POLICIES_PER_NAMESPACE), (index) => {
      const names = range(POLICIES_PER_NAMESPACE, nameOf);
      return within(`team-${index}`, [
        ...names.map((name) => plain(name)),
        fleet('fleet'),
        ...boundSet('all', names),
      ]);
    }),

  /** Each policy finds its ConfigMap by a label. */
  selectors: (count) => [
    [
      ...range(count, nameOf).flatMap((name) => [
        plain(name, `{{hub len (lookup "v1" "ConfigMap" "" "" "for=${name}").items hub}}`),
        configMap(name, { value: name }, { labels: { for: name } }),
      ]),
      fleet('fleet'),
      binding('fleet', ...range(count, nameOf)),
    ],
  ],

  /** Each policy's own Placement chooses one of the clusters, with regard to what the others chose. */
  balanced: (count) => [
    range(count, nameOf).flatMap((name) => [
      plain(name),
      fleet(name, { numberOfClusters: 1 }),
      binding(name, name),
    ]),
  ],
};
