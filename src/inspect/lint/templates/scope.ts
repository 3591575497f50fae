import { groupOf } from '../../../api/resources.js';
import { error, warning, type Problem } from '../finding.js';
import type { Call } from './calls.js';

/** The well-known ones. Only a hub can tell for any other kind. */
const CLUSTER_SCOPED: ReadonlyMap<string, readonly string[]> = new Map([
  ['', ['Namespace', 'Node', 'PersistentVolume']],
  ['apiextensions.k8s.io', ['CustomResourceDefinition']],
  ['rbac.authorization.k8s.io', ['ClusterRole', 'ClusterRoleBinding']],
  ['storage.k8s.io', ['StorageClass', 'CSIDriver', 'CSINode']],
  ['scheduling.k8s.io', ['PriorityClass']],
  ['networking.k8s.io', ['IngressClass']],
  ['admissionregistration.k8s.io', ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration']],
  ['cluster.open-cluster-management.io', ['ManagedCluster', 'ManagedClusterSet', 'ClusterClaim']],
  ['policy-propagator.io', ['SyncTarget']],
  [
    'config.openshift.io',
    [
      'APIServer',
      'ClusterOperator',
      'ClusterVersion',
      'DNS',
      'Infrastructure',
      'Ingress',
      'Network',
      'Proxy',
    ],
  ],
]);
const DATA_READERS: readonly string[] = [
  'fromConfigMap',
  'fromSecret',
  'copyConfigMapData',
  'copySecretData',
];
const CLUSTER_READERS: readonly string[] = [
  'fromClusterClaim',
  'lookupClusterClaim',
  'getNodesWithExactRoles',
  'hasNodesWithExactRoles',
];
const REMEDY = 'set spec.hubTemplateOptions.serviceAccountName to read more';

export interface Scope {
  /** Empty if it is not known. */
  readonly namespace: string;
  readonly hasAccount: boolean;
}

export function isClusterScoped(apiVersion: string, kind: string): boolean {
  return CLUSTER_SCOPED.get(groupOf({ apiVersion }))?.includes(kind) ?? false;
}

function refusal(message: string, report = error): Problem[] {
  return [report('lookup-out-of-scope', [], message)];
}

function checkNamespace(name: string, wanted: string | undefined, { namespace }: Scope): Problem[] {
  if (!wanted || wanted === namespace) return [];
  return namespace
    ? refusal(`${name} reads the namespace ${wanted}, and the policy may read only ${namespace}: ${REMEDY}`)
    : refusal(
        `${name} reads the namespace ${wanted}, which works only if the policy is applied there`,
        warning,
      );
}

/** Judges by the literal arguments. */
export function checkScope({ name, args }: Call, scope: Scope): Problem[] {
  if (DATA_READERS.includes(name)) {
    if (!scope.hasAccount) return checkNamespace(name, args[0], scope);
    return args[0] === '' ? refusal(`${name} needs a namespace when the policy has a service account`) : [];
  }
  if (scope.hasAccount) return [];
  if (CLUSTER_READERS.includes(name))
    return refusal(`${name} reads cluster-scoped objects of the hub: ${REMEDY}`);
  if (name !== 'lookup') return [];
  const [apiVersion, kind, namespace, objectName] = args;
  if (!apiVersion || !kind || !isClusterScoped(apiVersion, kind))
    return checkNamespace(name, namespace, scope);
  if (kind !== 'ManagedCluster' || objectName === '')
    return refusal(`lookup reads the cluster-scoped kind ${kind}: ${REMEDY}`);
  return objectName === undefined
    ? checkNamespace(name, namespace, scope)
    : refusal(`lookup of the ManagedCluster ${objectName} fails for every other cluster: ${REMEDY}`, warning);
}
