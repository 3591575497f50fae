import { isJsonArray, stringAt, valueAt, type Json, type JsonObject } from '../../../api/json.js';
import { CRDS, groupOf, type Resource } from '../../../api/resources.js';

export type Kind = Pick<Resource, 'apiVersion' | 'kind'>;

/** The kinds that Kubernetes 1.34 stores. A star marks one that is cluster-scoped. */
const KINDS_BY_VERSION = {
  v1: `ConfigMap Endpoints Event LimitRange *Namespace *Node PersistentVolumeClaim *PersistentVolume Pod
    PodTemplate ReplicationController ResourceQuota Secret ServiceAccount Service`,
  'admissionregistration.k8s.io/v1': `*MutatingWebhookConfiguration *ValidatingAdmissionPolicy
    *ValidatingAdmissionPolicyBinding *ValidatingWebhookConfiguration`,
  'apiextensions.k8s.io/v1': '*CustomResourceDefinition',
  'apiregistration.k8s.io/v1': '*APIService',
  'apps/v1': 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet',
  'autoscaling/v1': 'HorizontalPodAutoscaler',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'batch/v1': 'CronJob Job',
  'certificates.k8s.io/v1': '*CertificateSigningRequest',
  'coordination.k8s.io/v1': 'Lease',
  'discovery.k8s.io/v1': 'EndpointSlice',
  'events.k8s.io/v1': 'Event',
  'flowcontrol.apiserver.k8s.io/v1': '*FlowSchema *PriorityLevelConfiguration',
  'networking.k8s.io/v1': '*IngressClass Ingress *IPAddress NetworkPolicy *ServiceCIDR',
  'node.k8s.io/v1': '*RuntimeClass',
  'policy/v1': 'PodDisruptionBudget',
  'rbac.authorization.k8s.io/v1': '*ClusterRoleBinding *ClusterRole RoleBinding Role',
  'resource.k8s.io/v1': '*DeviceClass ResourceClaim ResourceClaimTemplate *ResourceSlice',
  'scheduling.k8s.io/v1': '*PriorityClass',
  'storage.k8s.io/v1':
    '*CSIDriver *CSINode CSIStorageCapacity *StorageClass *VolumeAttachment *VolumeAttributesClass',
};

/** The plural that Kubernetes' own kinds have, and most others. */
export function pluralOf(kind: string): string {
  const lower = kind.toLowerCase();
  if (/(?:ss|us|x|ch|sh)$/.test(lower)) return `${lower}es`;
  return lower.endsWith('s') ? lower : `${lower.replace(/(?<![aeiou])y$/, 'ie')}s`;
}

export const BUILT_IN_RESOURCES: readonly Resource[] = Object.entries(KINDS_BY_VERSION).flatMap(
  ([apiVersion, kinds]) =>
    kinds.split(/\s+/).map((word) => {
      const kind = word.replace('*', '');
      return { apiVersion, kind, plural: pluralOf(kind), namespaced: kind === word };
    }),
);

export function kindOf(object: JsonObject): Kind {
  return { apiVersion: stringAt(object, 'apiVersion') ?? '', kind: stringAt(object, 'kind') ?? '' };
}

export function isOfKind(one: Kind, other: Kind): boolean {
  return one.apiVersion === other.apiVersion && one.kind === other.kind;
}

/** All versions of a kind have the same objects. */
export function groupKindOf(kind: Kind): string {
  return `${groupOf(kind)}/${kind.kind}`;
}

export function isCrd(object: JsonObject): boolean {
  return isOfKind(kindOf(object), CRDS);
}

/** No CRD can add a kind to such a group. */
export function isBuiltInGroup(kind: Kind): boolean {
  const group = groupOf(kind);
  return !group.includes('.') || BUILT_IN_RESOURCES.some((resource) => groupOf(resource) === group);
}

export interface CustomResource extends Resource {
  readonly hasStatusSubresource: boolean;
}

/** One for each version that the CRD serves. */
export function resourcesOfCrd({ spec }: JsonObject): CustomResource[] {
  const versions = valueAt(spec, 'versions');
  const resourceOf = (version: Json): CustomResource => ({
    apiVersion: `${stringAt(spec, 'group') ?? ''}/${stringAt(version, 'name') ?? ''}`,
    kind: stringAt(spec, 'names', 'kind') ?? '',
    plural: stringAt(spec, 'names', 'plural') ?? '',
    namespaced: stringAt(spec, 'scope') === 'Namespaced',
    hasStatusSubresource: valueAt(version, 'subresources', 'status') !== undefined,
  });
  return (isJsonArray(versions) ? versions : [])
    .filter((version) => valueAt(version, 'served') === true)
    .map(resourceOf);
}

export function definesKind(object: JsonObject, kind: Kind): boolean {
  return isCrd(object) && resourcesOfCrd(object).some((resource) => isOfKind(resource, kind));
}
