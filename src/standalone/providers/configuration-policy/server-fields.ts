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
const REVISION_ANNOTATIONS = [
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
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
  'apps/Deployment': REVISION_ANNOTATIONS,
  'apps/DaemonSet': REVISION_ANNOTATIONS,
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
    'imagePullSecrets',
    'priority',
    'priorityClassName',
    'preemptionPolicy',
    'overhead',
  ),
  'batch/Job': [['spec', 'selector'], ...under(TEMPLATE_LABELS, ...JOB_LABELS)],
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

/** Without what `kubectl get` shows of one object's identity and history, which no policy can set. */
export function withoutServerFields(definition: JsonObject): JsonObject {
  const counters = /^apps\/(?:Deployment|DaemonSet)$/.test(groupKindOf(definition))
    ? REVISION_ANNOTATIONS
    : [];
  const lean = omit(omit(definition, ['metadata'], SERVER_METADATA), ['metadata', 'annotations'], counters);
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

/** Finds the first item of the list that has the name of a given item. */
function namesakesIn(list: Json | undefined): (item: Json) => Json | undefined {
  const byName = new Map(
    (isJsonArray(list) ? list : []).toReversed().map((one) => [stringAt(one, 'name'), one]),
  );
  return (item) => byName.get(stringAt(item, 'name'));
}

/** Puts the live value at the path, unless one is stated. */
function fill(stated: Json | undefined, live: Json | undefined, [key, ...rest]: Path): Json | undefined {
  if (live === undefined) return stated;
  if (key === undefined) return stated === undefined ? live : stated;
  if (key === ITEM) {
    const namesake = namesakesIn(live);
    return isJsonArray(stated) ? stated.map((item) => fill(item, namesake(item), rest) ?? item) : stated;
  }
  const map = stated ?? {};
  const member = fill(valueAt(map, key), valueAt(live, key), rest);
  return isJsonObject(map) && member !== undefined ? { ...map, [key]: member } : stated;
}

/** The volume with the service account's token, and its mounts, which admission adds to a new Pod. */
function withTokenVolume(spec: JsonObject, live: Json | undefined): JsonObject {
  const withItems = (stated: JsonObject, found: Json | undefined, field: string): JsonObject => {
    const [own, all] = [stated[field] ?? [], valueAt(found, field)];
    if (!isJsonArray(own) || !isJsonArray(all)) return stated;
    const namesake = namesakesIn(own);
    const added = all.filter((item) => stringAt(item, 'name')?.startsWith(TOKEN_VOLUME) && !namesake(item));
    return added.length > 0 ? { ...stated, [field]: [...own, ...added] } : stated;
  };
  const containers = ['containers', 'initContainers'].flatMap((field): [string, Json][] => {
    const [list, namesake] = [spec[field], namesakesIn(valueAt(live, field))];
    const withMount = (item: Json): Json =>
      isJsonObject(item) ? withItems(item, namesake(item), 'volumeMounts') : item;
    return isJsonArray(list) ? [[field, list.map(withMount)]] : [];
  });
  return { ...withItems(spec, live, 'volumes'), ...Object.fromEntries(containers) };
}

/** The content of a `mustonlyhave` definition, with the live fields that it would otherwise wipe again and again. */
export function withFilledInFields(content: JsonObject, live: JsonObject): JsonObject {
  const groupKind = groupKindOf(live);
  const isToken = groupKind === '/Secret' && live.type === 'kubernetes.io/service-account-token';
  const hasDefaultAccount =
    groupKind === '/Pod' && stringAt(live, 'spec', 'serviceAccountName') === 'default';
  const getsCa = Object.keys(objectAt(live, 'metadata', 'annotations') ?? {}).some((key) =>
    CA_INJECTION.test(key),
  );
  const paths = [
    ...(FILLED_IN[groupKind] ?? []),
    ...(isToken ? under(['data'], 'token', 'ca.crt', 'namespace', 'service-ca.crt') : []),
    ...(hasDefaultAccount ? under(['spec'], 'serviceAccountName') : []),
    ...(getsCa ? CA_BUNDLES : []),
  ];
  const filled = paths.reduce((object, path) => objectAt(fill(object, live, path)) ?? object, content);
  const podSpec = groupKind === '/Pod' ? objectAt(filled, 'spec') : undefined;
  return podSpec ? { ...filled, spec: withTokenVolume(podSpec, live.spec) } : filled;
}
