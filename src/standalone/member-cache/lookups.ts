import { CLUSTER_CLAIMS, CLUSTER_ID_CLAIM } from '../../api/cluster-claims.js';
import { messageOf } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { matchesLabels, parseLabelSelector } from '../../api/label-selector.js';
import { metadataOf, withoutBookkeeping } from '../../api/object.js';
import type { ServedResource } from '../../kube/discovery.js';
import { isNotFound, hasStatus } from '../../kube/errors.js';
import { LookupError, type LookupQuery, type LookupSource } from '../../templates/environment.js';
import { notServed } from '../../templates/resolvers/failures.js';
import { lookupsFromBackend } from '../../templates/resolvers/lookup-backend.js';
import type { Evaluation, MemberReader } from '../providers/provider.js';
import { isRefusal } from './outage.js';

/** Unlike on the hub, it is the policy's violation: the member may never serve the kind. */
function missingKind(): LookupError {
  return new LookupError('unsupported', notServed().message);
}

function lookupErrorOf(error: unknown): LookupError {
  if (error instanceof LookupError) return error;
  if (isNotFound(error)) return missingKind();
  if (hasStatus(error, 403)) return new LookupError('refused', messageOf(error), { cause: error });
  const code = isRefusal(error) || error instanceof RangeError ? 'unsupported' : 'transient';
  return new LookupError(code, messageOf(error), { cause: error });
}

async function find(
  reader: MemberReader,
  resource: ServedResource,
  { namespace, name, selector }: LookupQuery,
): Promise<readonly JsonObject[]> {
  if (name !== '' && (namespace !== '' || !resource.namespaced)) {
    const object = await reader.get(resource, { namespace, name });
    return object ? [withoutBookkeeping(object)] : [];
  }
  const requirements = parseLabelSelector(selector);
  const matches = (object: JsonObject): boolean => {
    const metadata = metadataOf(object);
    return (name === '' || metadata.name === name) && matchesLabels(requirements, metadata.labels);
  };
  return (await reader.list(resource, namespace)).filter(matches).map(withoutBookkeeping);
}

/** A ClusterClaim on the member wins. Without one, or without that API, the ManagedCluster's claim serves. */
async function findClaim(
  { member, clusterClaims }: Required<Pick<Evaluation, 'member' | 'clusterClaims'>>,
  reader: MemberReader,
  query: LookupQuery,
): Promise<readonly JsonObject[]> {
  const { apiVersion, kind, name } = query;
  const resource = await member.resourceOf(apiVersion, kind);
  const own = resource ? await find(reader, resource, query) : [];
  if (own.length > 0) return own;
  const value = (await clusterClaims()).get(name);
  if (value !== undefined) return [{ apiVersion, kind, metadata: { name }, spec: { value } }];
  // Every cluster has an id, so this one is unknown and not absent.
  if (name === CLUSTER_ID_CLAIM)
    throw new LookupError(
      'refused',
      `the claim ${name} is not known: the namespace kube-system cannot be read`,
    );
  return [];
}

/** A member as its templates see it. It remembers every answer, so make one for each evaluation. */
export function lookupsThrough(
  { member, clusterClaims }: Pick<Evaluation, 'member' | 'clusterClaims'>,
  reader: MemberReader,
): LookupSource {
  const objects = lookupsFromBackend({
    async resourceOf(apiVersion, kind) {
      const resource = await member.resourceOf(apiVersion, kind);
      if (!resource) throw missingKind();
      return resource;
    },
    find: (resource, query) => find(reader, resource, query),
    errorOf: lookupErrorOf,
  });
  if (!clusterClaims) return objects;
  const claims = lookupsFromBackend({
    resourceOf: () => Promise.resolve(CLUSTER_CLAIMS),
    find: (_, query) => findClaim({ member, clusterClaims }, reader, query),
    errorOf: lookupErrorOf,
  });
  return { ...objects, claims };
}
