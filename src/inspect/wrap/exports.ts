import { objectAt, stringAt, type JsonObject } from '../../api/json.js';
import { without, withoutBookkeeping } from '../../api/object.js';
import { forCreation, isFilledInKey } from '../../standalone/providers/configuration-policy/server-fields.js';

/** What one cluster gave the object, and another would refuse or misread. */
function withoutAssignedFields(object: JsonObject): JsonObject {
  const spec = objectAt(object, 'spec') ?? {};
  const withoutInSpec = (...fields: string[]): JsonObject => ({ ...object, spec: without(spec, ...fields) });
  switch (object.apiVersion === 'v1' && object.kind) {
    case 'Service':
      return spec.clusterIP === 'None' ? object : withoutInSpec('clusterIP', 'clusterIPs');
    case 'PersistentVolumeClaim':
      return withoutInSpec('volumeName');
    case 'PersistentVolume': {
      const claim = objectAt(spec, 'claimRef');
      return claim
        ? { ...object, spec: { ...spec, claimRef: without(claim, 'uid', 'resourceVersion') } }
        : object;
    }
    case 'Pod':
      return withoutInSpec('nodeName');
    case 'Secret':
      return object.type === 'kubernetes.io/service-account-token' ? without(object, 'data') : object;
    default:
      return object;
  }
}

function withoutAssignedMetadata(object: JsonObject): JsonObject {
  // A member's garbage collector would delete an object whose owner has another cluster's uid.
  const metadata = without(objectAt(object, 'metadata') ?? {}, 'ownerReferences');
  for (const field of ['labels', 'annotations']) {
    const kept = Object.entries(objectAt(metadata, field) ?? {}).filter(
      ([key]) => !isFilledInKey(object, key),
    );
    metadata[field] = kept.length > 0 ? Object.fromEntries(kept) : undefined;
  }
  return { ...object, metadata };
}

/** Without its status and what a server wrote. An author's own `clusterIP` or `volumeName` stays. */
export function portable(object: JsonObject): JsonObject {
  const isExport = ['uid', 'resourceVersion'].some((field) => stringAt(object, 'metadata', field));
  const lean = withoutBookkeeping(forCreation(object));
  return isExport ? withoutAssignedFields(withoutAssignedMetadata(lean)) : lean;
}
