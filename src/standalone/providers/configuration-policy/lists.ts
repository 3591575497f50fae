// What Kubernetes and well-known add-ons mean by their lists, which the JSON does not show.
import { isJsonObject, stringAt, valueAt, type Json, type JsonObject } from '../../../api/json.js';

/** The object's kind, and then the keys that lead to a value. A list's items are under `ITEM`. */
export type Path = readonly string[];
export const ITEM = '[]';

/** By the end of their path, so that a pod template counts in any kind that holds one. */
const ORDERED = [
  'args',
  'command',
  'env',
  'envFrom',
  'containers',
  'initContainers',
  'imagePullSecrets',
  'dnsConfig.nameservers',
  'dnsConfig.searches',
  'podFailurePolicy.rules',
  'successPolicy.rules',
  'projected.sources',
  'firstAvailable',
  'relabelings',
  'metricRelabelings',
  'Service.spec.ipFamilies',
  'Service.spec.clusterIPs',
  'MutatingWebhookConfiguration.webhooks',
  'admissionReviewVersions',
  'conversionReviewVersions',
  'ValidatingAdmissionPolicy.spec.variables',
  'MutatingAdmissionPolicy.spec.variables',
  'MutatingAdmissionPolicy.spec.mutations',
  'AdminNetworkPolicy.spec.ingress',
  'AdminNetworkPolicy.spec.egress',
  'BaselineAdminNetworkPolicy.spec.ingress',
  'BaselineAdminNetworkPolicy.spec.egress',
  'HTTPRoute.spec.rules',
  'HTTPRoute.spec.rules.[].filters',
  'GRPCRoute.spec.rules',
  'GRPCRoute.spec.rules.[].filters',
  'VirtualService.spec.http',
  'VirtualService.spec.tcp',
  'VirtualService.spec.tls',
].map((ending) => ending.split('.'));

/** Lists in which the server refuses two items that agree in these fields. */
const UNIQUE_FIELDS = Object.entries({
  volumeMounts: ['mountPath'],
  volumeDevices: ['devicePath'],
  resizePolicy: ['resourceName'],
  topologySpreadConstraints: ['topologyKey', 'whenUnsatisfiable'],
  'Service.spec.ports': ['port', 'protocol'],
  'LimitRange.spec.limits': ['type'],
}).map(([ending, fields]) => ({ ending: ending.split('.'), fields }));

const REFERENCE = ['group', 'kind', 'namespace'];

/** Lists in which items may share a name, and these fields tell them apart. */
const NAME_QUALIFIERS: ReadonlyMap<string, readonly string[]> = new Map([
  ['subjects', REFERENCE],
  ['ownerReferences', ['kind', 'uid']],
  ['parentRefs', [...REFERENCE, 'sectionName', 'port']],
  ['backendRefs', [...REFERENCE, 'port']],
  ['targetRefs', [...REFERENCE, 'sectionName']],
  ['certificateRefs', REFERENCE],
  ['volumeMounts', ['mountPath']],
  ['volumeDevices', ['devicePath']],
]);

function endsWith(path: Path, ending: Path): boolean {
  return ending.every((key, index) => path.at(index - ending.length) === key);
}

/** Whether the order of this list changes what the object does. */
export function isOrdered(path: Path): boolean {
  return ORDERED.some((ending) => endsWith(path, ending));
}

function uniqueFieldsOf(list: Path): readonly string[] | undefined {
  return UNIQUE_FIELDS.find(({ ending }) => endsWith(list, ending))?.fields;
}

function textAt(item: Json | undefined, field: string): string {
  const value = valueAt(item, field);
  return value === undefined || typeof value === 'object' ? '' : String(value);
}

export function sharesName(list: Path, stated: Json | undefined, live: Json | undefined): boolean {
  const name = stringAt(stated, 'name');
  if (!name || name !== stringAt(live, 'name')) return false;
  return (NAME_QUALIFIERS.get(list.at(-1) ?? '') ?? []).every((field) =>
    ['', textAt(live, field)].includes(textAt(stated, field)),
  );
}

/** Whether two items of this list are versions of one, so that the stated one changes the live one. */
export function isSameItem(list: Path, stated: Json | undefined, live: Json | undefined): boolean {
  if (!isJsonObject(stated)) return false;
  if (sharesName(list, stated, live)) return true;
  const fields = uniqueFieldsOf(list);
  const keyOf = (item: Json | undefined, field: string): string =>
    textAt(item, field) || (field === 'protocol' ? 'TCP' : '');
  return (
    fields?.every((field) => keyOf(stated, field) && keyOf(stated, field) === keyOf(live, field)) ?? false
  );
}

/** The item cut down to each of its identities. Whatever is the same item has all the fields of one of them. */
export function identitiesOf(list: Path, item: Json | undefined): JsonObject[] {
  const only = (fields: readonly string[]): JsonObject =>
    Object.fromEntries(fields.map((field) => [field, textAt(item, field) || undefined]));
  // A port's protocol has a default, so the other item need not have the field.
  const unique = uniqueFieldsOf(list)?.filter((field) => field !== 'protocol');
  return [
    ...(stringAt(item, 'name') ? [only(['name', ...(NAME_QUALIFIERS.get(list.at(-1) ?? '') ?? [])])] : []),
    ...(unique?.every((field) => textAt(item, field)) ? [only(unique)] : []),
  ];
}

/** Whether an empty map here is a value of its own: an item such as "allow all", or a peer's "every pod". */
export function emptyMeansAll(path: Path): boolean {
  const [list, item, key] = [path.at(-3), path.at(-2), path.at(-1)];
  if (key === ITEM) return true;
  return (
    (key === 'podSelector' || key === 'namespaceSelector') &&
    item === ITEM &&
    (list === 'from' || list === 'to')
  );
}
