// Valid objects that state zero values, numbers for quantities and unnamed items, and leave defaults out.
import fc from 'fast-check';
import type { Json, JsonObject } from '../../src/api/json.js';

type Shape = Record<string, fc.Arbitrary<Json>>;

const oneOf = (...values: Json[]) => fc.constantFrom(...values);
const map = (required: Shape, optional: Shape = {}): fc.Arbitrary<JsonObject> =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required), noNullPrototype: true });
const list = (item: fc.Arbitrary<Json>, minLength = 0) => fc.array(item, { minLength, maxLength: 3 });
const keyed = (item: fc.Arbitrary<JsonObject>, key: string, minLength = 0) =>
  fc.uniqueArray(item, { minLength, maxLength: 3, selector: (one) => one[key] });
const someOf = (...values: Json[]) => fc.shuffledSubarray(values, { minLength: 1 });

const small = map({}, { cpu: oneOf(0.1, '0.1', '100m', 0.25), memory: oneOf('64Mi', '0.125Gi', 67108864) });
const large = map({}, { cpu: oneOf(0.5, '0.5', '1000m', 2), memory: oneOf('1024Mi', '1.5Gi', 2147483648) });

const container = map(
  { name: oneOf('app', 'proxy', 'log'), image: oneOf('app:1', 'app:2') },
  {
    args: list(oneOf('-v', '--to', 'a', '')),
    env: keyed(map({ name: oneOf('A', 'B', 'C') }, { value: oneOf('', 'x', '$(A)') }), 'name'),
    ports: keyed(
      map({ containerPort: oneOf(80, 443) }, { protocol: oneOf('', 'TCP', 'UDP'), hostPort: oneOf(0) }),
      'containerPort',
    ),
    envFrom: list(
      map(
        { configMapRef: map({ name: oneOf('a', 'b') }, { optional: fc.boolean() }) },
        { prefix: oneOf('', 'P_') },
      ),
    ),
    resources: map({}, { requests: small, limits: large }),
    securityContext: map({}, { runAsUser: oneOf(0, 1000), readOnlyRootFilesystem: fc.boolean() }),
    imagePullPolicy: oneOf('', 'Always'),
    stdin: fc.boolean(),
  },
);

const toleration = fc.oneof(
  map(
    { key: oneOf('a', 'b'), operator: oneOf('Exists') },
    { value: oneOf(''), effect: oneOf('', 'NoSchedule') },
  ),
  map({ key: oneOf('a', 'b') }, { operator: oneOf('', 'Equal'), value: oneOf('', 'x') }),
  map({ key: oneOf('a'), effect: oneOf('NoExecute') }, { tolerationSeconds: oneOf(0, 60, null) }),
);

const podSpec = map(
  { containers: keyed(container, 'name', 1) },
  {
    tolerations: list(toleration),
    volumes: keyed(
      map({
        name: oneOf('v', 'w'),
        emptyDir: map({}, { medium: oneOf('', 'Memory'), sizeLimit: oneOf(0.5, '1024Mi') }),
      }),
      'name',
    ),
    topologySpreadConstraints: keyed(
      map(
        {
          topologyKey: oneOf('zone', 'host'),
          maxSkew: oneOf(1, 2),
          whenUnsatisfiable: oneOf('DoNotSchedule'),
        },
        { matchLabelKeys: oneOf([]) },
      ),
      'topologyKey',
    ),
    automountServiceAccountToken: fc.boolean(),
    hostPID: fc.boolean(),
    nodeSelector: oneOf({}, { disk: 'ssd' }),
  },
);

const labels = { app: 'app' };
const portOptions = { protocol: oneOf('', 'TCP'), targetPort: oneOf(0, 8080, 'http', '') };
const namedPort = fc
  .constantFrom(80, 443, 8443)
  .chain((port) => map({ name: oneOf(`p${port}`), port: oneOf(port) }, portOptions));
const service = (ports: fc.Arbitrary<Json>) =>
  map({
    spec: map(
      { ports },
      {
        selector: oneOf({}, labels),
        sessionAffinity: oneOf('', 'None'),
        publishNotReadyAddresses: fc.boolean(),
        externalIPs: oneOf([]),
      },
    ),
  });

const rule = map(
  {
    apiGroups: someOf('', 'apps'),
    resources: someOf('pods', 'secrets'),
    verbs: someOf('get', 'list', 'watch'),
  },
  { resourceNames: oneOf([], ['a'], null) },
);
const subject = fc.oneof(
  map(
    { kind: oneOf('ServiceAccount'), name: oneOf('x', 'y'), namespace: oneOf('a', 'b') },
    { apiGroup: oneOf('') },
  ),
  map({ kind: oneOf('User', 'Group'), name: oneOf('x', 'y') }, { apiGroup: oneOf(''), namespace: oneOf('') }),
);
const limit = fc.oneof(
  map(
    { type: oneOf('Container') },
    {
      min: small,
      max: oneOf({ cpu: 4.5 }, { cpu: '8' }, { cpu: 8.0 }),
      default: map({}, { cpu: oneOf(0.5, '1000m') }),
      defaultRequest: oneOf({}, { cpu: 0.25 }),
    },
  ).map(
    // A limit that the server has filled in from an earlier maximum would exceed a lower one.
    (item) => ({
      ...item,
      default: { cpu: 0.5, ...(item.default as JsonObject) },
      defaultRequest: { cpu: 0.25, memory: '0.25Gi' },
    }),
  ),
  map({ type: oneOf('Pod') }, { min: small, max: large }),
);

const RBAC = 'rbac.authorization.k8s.io';
const KINDS: [string, string, fc.Arbitrary<JsonObject>][] = [
  [
    'apps/v1',
    'Deployment',
    map({
      spec: map(
        {
          selector: oneOf({ matchLabels: labels }),
          template: map({ metadata: oneOf({ labels }, { labels, creationTimestamp: null }), spec: podSpec }),
        },
        { replicas: oneOf(0, 2), paused: fc.boolean(), minReadySeconds: oneOf(0, 5), strategy: oneOf({}) },
      ),
    }),
  ],
  ['v1', 'Service', service(keyed(namedPort, 'name', 1))],
  ['v1', 'Service', service(fc.tuple(map({ port: oneOf(80) }, { ...portOptions, name: oneOf('') })))],
  [`${RBAC}/v1`, 'Role', map({ rules: list(rule) })],
  [
    `${RBAC}/v1`,
    'RoleBinding',
    map({ roleRef: oneOf({ kind: 'Role', name: 'r' }), subjects: list(subject) }),
  ],
  [
    'v1',
    'ResourceQuota',
    map({
      spec: map(
        {
          hard: map(
            {},
            {
              pods: oneOf(0, 10, '1e1', '2000'),
              cpu: oneOf(0.5, '0.5', '1500m'),
              memory: oneOf('1024Mi', 1073741824),
            },
          ),
        },
        { scopes: oneOf([]) },
      ),
    }),
  ],
  ['v1', 'LimitRange', map({ spec: map({ limits: keyed(limit, 'type', 1) }) })],
];

/** Two versions of one object, without metadata. Each is valid, and so is their merge. */
export const objectVersions: fc.Arbitrary<[JsonObject, JsonObject]> = fc.oneof(
  ...KINDS.map(([apiVersion, kind, content]) => {
    const object = content.map((fields): JsonObject => ({ apiVersion, kind, ...fields }));
    return { arbitrary: fc.tuple(object, object), weight: kind === 'Deployment' ? 4 : 1 };
  }),
);
