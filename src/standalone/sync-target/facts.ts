import type { Decimal } from 'decimal.js';
import { CLUSTER_CLAIMS, CLUSTER_ID_CLAIM, VERSION_CLAIM } from '../../api/cluster-claims.js';
import { objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { compareText, parseWith } from '../../api/object.js';
import { parseQuantity } from '../../api/quantity.js';
import { clusterScoped, NAMESPACES, type Resource } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import { hasStatus } from '../../kube/errors.js';
import { claimSchema, factsSchema, type Facts } from './observation.js';

const NODES = clusterScoped('v1', 'Node', 'nodes');
const SPOKE_ONLY_LABEL = 'open-cluster-management.io/spoke-only';
const FIRST_CLAIMS: readonly string[] = [
  CLUSTER_ID_CLAIM,
  VERSION_CLAIM,
  'platform.open-cluster-management.io',
  'product.open-cluster-management.io',
];
const MAX_OTHER_CLAIMS = 20;

function formatAmount(name: string, amount: Decimal): string {
  if (!amount.isInteger()) return `${amount.times(1000).ceil().toFixed()}m`;
  const inKibibytes =
    /^(memory|ephemeral-storage|hugepages-.*)$/.test(name) && amount.gt(0) && amount.mod(1024).isZero();
  return inKibibytes ? `${amount.div(1024).toFixed()}Ki` : amount.toFixed();
}

function total(nodes: readonly JsonObject[], field: string): Record<string, string> {
  const sums = new Map<string, Decimal>();
  for (const node of nodes) {
    for (const [name, quantity] of Object.entries(objectAt(node, 'status', field) ?? {})) {
      const amount = typeof quantity === 'string' ? parseQuantity(quantity) : undefined;
      if (amount) sums.set(name, amount.plus(sums.get(name) ?? 0));
    }
  }
  return Object.fromEntries([...sums].map(([name, amount]) => [name, formatAmount(name, amount)]));
}

/** A ClusterClaim takes the place of a claim that would be supplied. */
function claimsOf(
  version: string,
  objects: readonly JsonObject[],
  systemUid: string | undefined,
): Facts['claims'] {
  const stated = objects
    .filter((object) => valueAt(object, 'metadata', 'labels', SPOKE_ONLY_LABEL) === undefined)
    .map((object) => ({
      name: stringAt(object, 'metadata', 'name'),
      value: stringAt(object, 'spec', 'value'),
    }));
  const supplied = [
    { name: CLUSTER_ID_CLAIM, value: systemUid },
    { name: VERSION_CLAIM, value: version },
  ];
  const claims = [...stated, ...supplied].flatMap((claim) => claimSchema.safeParse(claim).data ?? []);
  const others = claims.filter(({ name }) => !FIRST_CLAIMS.includes(name));
  return [
    ...FIRST_CLAIMS.flatMap((first) => claims.find(({ name }) => name === first) ?? []),
    ...others.sort((left, right) => compareText(left.name, right.name)).slice(0, MAX_OTHER_CLAIMS),
  ];
}

/** `systemUid` is the uid of the namespace `kube-system`, which by convention identifies a cluster. */
export function factsOf(
  version: string,
  nodes: readonly JsonObject[],
  claims: readonly JsonObject[],
  systemUid?: string,
): Facts {
  const schedulable = nodes.filter((node) => valueAt(node, 'spec', 'unschedulable') !== true);
  const facts = {
    version,
    capacity: total(nodes, 'capacity'),
    allocatable: total(schedulable, 'allocatable'),
    claims: claimsOf(version, claims, systemUid),
    hasClaimObjects: claims.length > 0,
  };
  return parseWith(factsSchema, facts, "the member's description");
}

/** Claims that may not be read are not taken for none: Placements would drop the cluster, and it would be pruned. */
export async function readFacts(member: KubeClient, signal: AbortSignal): Promise<Facts> {
  const list = (resource: Resource): Promise<JsonObject[]> =>
    member.list(resource, { signal }).catch(async (error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
      const mayHideClaims =
        resource === CLUSTER_CLAIMS && (await new Discovery(member).find(resource.apiVersion, resource.kind));
      if (mayHideClaims) throw error;
      return [];
    });
  const [version, nodes, claims, system] = await Promise.all([
    member.request({ method: 'GET', path: '/version', signal }),
    list(NODES),
    list(CLUSTER_CLAIMS),
    // Facts without an id leave the cluster the one that it has.
    member.get(NAMESPACES, { name: 'kube-system' }, { signal }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      return undefined;
    }),
  ]);
  return factsOf(stringAt(version, 'gitVersion') ?? '', nodes, claims, stringAt(system, 'metadata', 'uid'));
}
