// The fields of an object that the API server or a controller writes, and a policy leaves to them.
import {
  isJsonArray,
  isJsonObject,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { without } from '../../../api/object.js';
import { ANNOTATIONS } from '../../../api/well-known.js';
import { ITEM, type Path } from './lists.js';

const SERVER_METADATA = [
  'resourceVersion',
  'uid',
  'creationTimestamp',
  'generation',
  'managedFields',
  'selfLink',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
];
const JOB_UID_LABELS = ['controller-uid', 'batch.kubernetes.io/controller-uid'];
const JOB_LABELS = [...JOB_UID_LABELS, 'job-name', 'batch.kubernetes.io/job-name'];
const TEMPLATE_LABELS = ['spec', 'template', 'metadata', 'labels'];
const STORAGE_ANNOTATIONS = ['pv.kubernetes.io/', 'volume.kubernetes.io/', 'volume.beta.kubernetes.io/'];
const CA_INJECTION = /^(?:cert-manager\.io\/inject-|service\.(?:alpha|beta)\.openshift\.io\/inject-cabundle)/;
const TOKEN_VOLUME = 'kube-api-access-';

/** By group and kind, the starts of the labels and annotations that controllers set. */
const FILLED_IN_METADATA: Readonly<Record<string, readonly string[]>> = {
  '/Namespace': ['openshift.io/sa.scc.'],
  '/Node': ['node.alpha.kubernetes.io/ttl', 'volumes.kubernetes.io/', 'csi.volume.kubernetes.io/'],
  '/PersistentVolume': STORAGE_ANNOTATIONS,
  '/PersistentVolumeClaim': STORAGE_ANNOTATIONS,
  '/Secret': ['kubernetes.io/service-account.uid', 'kubernetes.io/legacy-token-'],
  '/ServiceAccount': ['openshift.io/internal-registry-pull-secret-ref'],
  'apps/Deployment': ['deployment.kubernetes.io/revision'],
  'apps/DaemonSet': ['deprecated.daemonset.template.generation'],
};

const under = (parent: Path, ...keys: readonly string[]): Path[] => keys.map((key) => [...parent, key]);

/** By group and kind, the fields that are set at creation or later, and that an update does not set again. */
const FILLED_IN: Readonly<Record<string, readonly Path[]>> = {
  '/ServiceAccount': under([], 'secrets', 'imagePullSecrets'),
  '/Node': under(['spec'], 'podCIDR', 'podCIDRs', 'providerID'),
  '/PersistentVolume': [
    ['spec', 'claimRef'],
    ...under(['spec', 'claimRef'], 'apiVersion', 'kind', 'uid', 'resourceVersion'),
  ],
  '/PersistentVolumeClaim': under(['spec'], 'volumeName', 'storageClassName'),
  '/Pod': under(
    ['spec'],
    'nodeName',
    'serviceAccount',
    'serviceAccountName',
    'imagePullSecrets',
    'priority',
    'priorityClassName',
    'preemptionPolicy',
    'overhead',
  ),
  'batch/Job': [['spec', 'selector'], ...under(TEMPLATE_LABELS, ...JOB_LABELS)],
  'networking.k8s.io/Ingress': [['spec', 'ingressClassName']],
};

const CA_BUNDLES: readonly Path[] = [
  ['webhooks', ITEM, 'clientConfig', 'caBundle'],
  ['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle'],
  ['spec', 'caBundle'],
  ['data', 'service-ca.crt'],
];

function groupKindOf(object: JsonObject): string {
  const apiVersion = stringAt(object, 'apiVersion') ?? '';
  return `${apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0))}/${stringAt(object, 'kind') ?? ''}`;
}

function omit(object: JsonObject, [key, ...rest]: Path, keys: readonly string[]): JsonObject {
  if (key === undefined) return without(object, ...keys);
  const member = objectAt(object, key);
  return member ? { ...object, [key]: omit(member, rest, keys) } : object;
}

/** Without what `kubectl get` shows of one object's identity, which no other object can have. */
export function withoutServerFields(definition: JsonObject): JsonObject {
  const lean = omit(definition, ['metadata'], SERVER_METADATA);
  const hasGeneratedSelector =
    groupKindOf(lean) === 'batch/Job' &&
    valueAt(lean, 'spec', 'manualSelector') !== true &&
    JOB_UID_LABELS.some((label) => valueAt(lean, 'spec', 'selector', 'matchLabels', label) !== undefined);
  if (!hasGeneratedSelector) return lean;
  return [['metadata', 'labels'], TEMPLATE_LABELS].reduce(
    (job, path) => omit(job, path, JOB_UID_LABELS),
    omit(lean, ['spec'], ['selector']),
  );
}

/** What is sent to create the object. */
export function forCreation(definition: JsonObject): JsonObject {
  return without(withoutServerFields(definition), 'status');
}

/** Whether `mustonlyhave` keeps this label or annotation although the definition lacks it. */
export function isFilledInKey(definition: JsonObject, key: string): boolean {
  const starts = FILLED_IN_METADATA[groupKindOf(definition)] ?? [];
  return key === ANNOTATIONS.lastApplied || starts.some((start) => key.startsWith(start));
}

/** Whether a controller writes the `rules` of the object that the definition asks for. */
export function isAggregatedRole(definition: JsonObject, live: JsonObject, exact: boolean): boolean {
  const rule = definition.aggregationRule ?? (exact ? undefined : live.aggregationRule);
  return groupKindOf(definition) === 'rbac.authorization.k8s.io/ClusterRole' && isJsonObject(rule);
}

function namesake(item: Json, live: Json | undefined): Json | undefined {
  return isJsonArray(live) ? live.find((one) => stringAt(one, 'name') === stringAt(item, 'name')) : undefined;
}

/** Puts the live value at the path, unless one is stated. */
function fill(stated: Json | undefined, live: Json | undefined, [key, ...rest]: Path): Json | undefined {
  if (live === undefined) return stated;
  if (key === undefined) return stated ?? live;
  if (key === ITEM)
    return isJsonArray(stated)
      ? stated.map((item) => fill(item, namesake(item, live), rest) ?? item)
      : stated;
  const map = stated ?? {};
  const member = fill(valueAt(map, key), valueAt(live, key), rest);
  return isJsonObject(map) && member !== undefined ? { ...map, [key]: member } : stated;
}

/** The volume with the service account's token, and its mounts, which admission adds to a new Pod. */
function withTokenVolume(spec: JsonObject, live: Json | undefined): JsonObject {
  const withItems = (stated: JsonObject, found: Json | undefined, field: string): JsonObject => {
    const [own, all] = [stated[field] ?? [], valueAt(found, field)];
    if (!isJsonArray(own) || !isJsonArray(all)) return stated;
    const added = all.filter(
      (item) => stringAt(item, 'name')?.startsWith(TOKEN_VOLUME) && !namesake(item, own),
    );
    return added.length > 0 ? { ...stated, [field]: [...own, ...added] } : stated;
  };
  const containers = ['containers', 'initContainers'].flatMap((field): [string, Json][] => {
    const list = spec[field];
    const withMount = (item: Json): Json =>
      isJsonObject(item) ? withItems(item, namesake(item, valueAt(live, field)), 'volumeMounts') : item;
    return isJsonArray(list) ? [[field, list.map(withMount)]] : [];
  });
  return { ...withItems(spec, live, 'volumes'), ...Object.fromEntries(containers) };
}

/** The content of a `mustonlyhave` definition, with the live fields that it would otherwise wipe again and again. */
export function withFilledInFields(content: JsonObject, live: JsonObject): JsonObject {
  const groupKind = groupKindOf(live);
  const isToken = groupKind === '/Secret' && live.type === 'kubernetes.io/service-account-token';
  const getsCa = Object.keys(objectAt(live, 'metadata', 'annotations') ?? {}).some((key) =>
    CA_INJECTION.test(key),
  );
  const paths = [
    ...(FILLED_IN[groupKind] ?? []),
    ...(isToken ? under(['data'], 'token', 'ca.crt', 'namespace', 'service-ca.crt') : []),
    ...(getsCa ? CA_BUNDLES : []),
  ];
  const filled = paths.reduce((object, path) => objectAt(fill(object, live, path)) ?? object, content);
  const podSpec = groupKind === '/Pod' ? objectAt(filled, 'spec') : undefined;
  return podSpec ? { ...filled, spec: withTokenVolume(podSpec, live.spec) } : filled;
}
