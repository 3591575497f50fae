import { messageOf, UserError } from '../api/errors.js';
import {
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  POLICIES,
  POLICY_SETS,
  qualifiedName,
  SECRETS,
  type Resource,
} from '../api/resources.js';
import { KEY_SECRET_NAME } from '../api/well-known.js';
import type { Permission } from '../kube/access.js';
import type { KubeClient } from '../kube/client.js';
import { Discovery } from '../kube/discovery.js';
import { hasStatus, isNotFound } from '../kube/errors.js';
import type { SyncFailure } from '../runtime/cache/informer-group.js';
import { unlessAborted } from '../runtime/signals.js';
import { describePermissions, findRefused, permissions } from './permissions.js';

const CUSTOM_RESOURCES = [
  POLICIES,
  PLACEMENT_BINDINGS,
  POLICY_SETS,
  MANAGED_CLUSTERS,
  PLACEMENTS,
  PLACEMENT_DECISIONS,
];

/** Without these, no policy can be placed. Events and templates' tokens fail softly, and are not checked. */
const NEEDED: readonly Permission[] = [
  ...[...CUSTOM_RESOURCES, NAMESPACES].flatMap((resource) => permissions(['list', 'watch'], resource)),
  ...permissions(['get', 'create', 'update', 'patch', 'delete'], POLICIES),
  ...permissions(['get'], MANAGED_CLUSTERS),
  ...[POLICIES, POLICY_SETS].flatMap((resource) =>
    permissions(['patch'], resource, { subresource: 'status' }),
  ),
  ...permissions(['create'], SECRETS),
  ...permissions(['get', 'list', 'watch', 'update'], SECRETS, { name: KEY_SECRET_NAME }),
];

/** Rejects with one message that says all that is missing, and what to do about it. */
export async function checkHub(
  client: KubeClient,
  signal: AbortSignal,
  also: readonly Permission[] = [],
): Promise<void> {
  const discovery = new Discovery(client);
  const [served, refused] = await unlessAborted(
    Promise.all([
      Promise.all(CUSTOM_RESOURCES.map(({ apiVersion, kind }) => discovery.find(apiVersion, kind))),
      findRefused(client, [...NEEDED, ...also], signal),
    ]),
    signal,
  ).catch((error: unknown) => {
    signal.throwIfAborted();
    throw unreachable(client, error);
  });

  const absent = CUSTOM_RESOURCES.filter((_, index) => !served[index]);
  if (absent.length > 0) throw missingCrds(absent);
  if (refused.length === 0) return;
  throw new UserError(
    `The operator lacks permissions. Grant these with a ClusterRole and a ClusterRoleBinding:${describePermissions(refused)}`,
  );
}

export function explainSyncFailure({ resource, error }: SyncFailure): UserError {
  if (isNotFound(error)) return missingCrds([resource]);
  return new UserError(
    `Cannot read ${qualifiedName(resource)}: ${error.message}. Grant the operator list and watch on them with a ClusterRole.`,
  );
}

function missingCrds(resources: readonly Resource[]): UserError {
  return new UserError(
    `The hub lacks these CRDs: ${resources.map(qualifiedName).join(', ')}. Install them with "kubectl apply -k crds".`,
  );
}

function unreachable({ endpoint }: KubeClient, error: unknown): UserError {
  if (hasStatus(error, 401, 403)) {
    return new UserError(
      `The API server at ${endpoint.server} refused the credentials (${error.message}). Renew them, or name another kubeconfig with --kubeconfig.`,
    );
  }
  return new UserError(
    `Cannot reach the hub: ${messageOf(error)}. Check that it is up, and that the kubeconfig points at it.`,
  );
}
