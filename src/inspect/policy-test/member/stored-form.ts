// The few of an API server's defaults and rules for updates that the in-memory member has.
import { jsonEqual, objectAt, valueAt, type JsonObject } from '../../../api/json.js';
import { versionOf } from '../../../api/object.js';
import { CONFIG_MAPS, groupOf, NAMESPACES, SECRETS, type Resource } from '../../../api/resources.js';
import { ApiError } from '../../../kube/errors.js';
import { applied } from '../../source/apply/apply.js';
import { groupKindOf, isOfKind } from './kinds.js';
import { validate } from './validate.js';

const RBAC_GROUP = 'rbac.authorization.k8s.io';
const SELECTOR = [['spec', 'selector']];
const IMMUTABLE_FIELDS: ReadonlyMap<string, readonly (readonly string[])[]> = new Map([
  ['/Secret', [['type']]],
  ['apps/DaemonSet', SELECTOR],
  ['apps/Deployment', SELECTOR],
  ['apps/ReplicaSet', SELECTOR],
  ['apps/StatefulSet', SELECTOR],
  [`${RBAC_GROUP}/ClusterRoleBinding`, [['roleRef']]],
  [`${RBAC_GROUP}/RoleBinding`, [['roleRef']]],
]);

function holdsData(resource: Resource): boolean {
  return isOfKind(resource, CONFIG_MAPS) || isOfKind(resource, SECRETS);
}

/** The object as a server would store it, without its status and the metadata that the server owns. */
export function storedForm(resource: Resource, object: JsonObject): JsonObject {
  validate(resource, object);
  const { object: stored } = applied(
    { ...object, apiVersion: resource.apiVersion, kind: resource.kind },
    undefined,
  );
  if (isOfKind(resource, NAMESPACES)) {
    const metadata = objectAt(stored, 'metadata');
    const labels = { ...objectAt(metadata, 'labels'), 'kubernetes.io/metadata.name': versionOf(stored).name };
    return { ...stored, metadata: { ...metadata, labels }, spec: { finalizers: ['kubernetes'] } };
  }
  const roleRef = groupOf(resource) === RBAC_GROUP ? objectAt(stored, 'roleRef') : undefined;
  return roleRef ? { ...stored, roleRef: { ...roleRef, apiGroup: roleRef.apiGroup || RBAC_GROUP } } : stored;
}

/** Throws as a server does if the update changes one of the best-known fields that cannot change. */
export function checkUpdate(resource: Resource, before: JsonObject, after: JsonObject): void {
  const sealed =
    holdsData(resource) && before.immutable === true ? [['data'], ['binaryData'], ['immutable']] : [];
  const changed = [...(IMMUTABLE_FIELDS.get(groupKindOf(resource)) ?? []), ...sealed].find(
    (path) => !jsonEqual(valueAt(before, ...path), valueAt(after, ...path)),
  );
  if (!changed) return;
  const subject = `${resource.kind} "${versionOf(before).name}"`;
  throw new ApiError(422, 'Invalid', `${subject} is invalid: ${changed.join('.')}: field is immutable`);
}
