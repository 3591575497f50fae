import { CLUSTER_CLAIMS } from '../../api/cluster-claims.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { clusterScoped, NAMESPACES, type Resource } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import { hasStatus, unlessForbidden } from '../../kube/errors.js';
import { TimeSlicer } from '../../runtime/time-slicer.js';
import { FactsTally } from './facts.js';
import type { Facts } from './observation.js';

const NODES = clusterScoped('v1', 'Node', 'nodes');
const MEMBERS_PER_REUSE = 200;
const MAX_REUSES = 4;

/** What changes only when a member is upgraded or gets a new API. */
interface Server {
  readonly version: string;
  readonly lacksClaimApi: boolean;
  /** How many readings have taken this over since the member was last asked. */
  readonly reuses: number;
}

export interface Reading {
  readonly facts: Facts;
  readonly server: Server;
}

/** What saves `readFacts` a request. */
interface Known {
  /** The uid of `kube-system`, if it has just been read. */
  readonly id?: string;
  readonly earlier?: Reading;
  /** How many readings in a row may take over the earlier `server`. */
  readonly maxReuses?: number;
}

/** The `maxReuses` for a hub. Asking about the servers would be a fifth of a large idle fleet's requests. */
export function maxReusesAmong(pushedMembers: number): number {
  return Math.min(Math.floor(Math.max(pushedMembers - 1, 0) / MEMBERS_PER_REUSE), MAX_REUSES);
}

/** Claims that may not be read are not taken for none: Placements would drop the cluster, and it would be pruned. */
export async function readFacts(
  member: KubeClient,
  signal: AbortSignal,
  known: Known = {},
): Promise<Reading> {
  const { earlier, maxReuses = 0 } = known;
  const reused = earlier && earlier.server.reuses < maxReuses ? earlier.server : undefined;
  const [tally, slicer] = [new FactsTally(), new TimeSlicer()];
  /** Resolves to whether the resource was listed. */
  const readEach = async (resource: Resource, add: (object: JsonObject) => void): Promise<boolean> => {
    let hasBegun = false;
    try {
      for await (const { items } of member.pages(resource, { signal })) {
        hasBegun = true;
        for (const item of items) await slicer.run(() => add(item));
      }
    } catch (error) {
      if (hasBegun || !hasStatus(error, 403, 404)) throw error;
      // A member that had no ClusterClaim can lose none.
      if (hasStatus(error, 404) && earlier?.facts.hasClaimObjects === false) return false;
      const mayHideClaims =
        resource === CLUSTER_CLAIMS && (await new Discovery(member).find(resource.apiVersion, resource.kind));
      if (mayHideClaims) throw error;
    }
    return hasBegun;
  };
  // In a row, these need only the one connection that is kept alive.
  const version = reused?.version ?? (await readVersion(member, signal));
  const id = known.id ?? (await readSystemUid(member, signal));
  await readEach(NODES, (node) => tally.addNode(node));
  const lacksClaimApi =
    reused?.lacksClaimApi === true || !(await readEach(CLUSTER_CLAIMS, (claim) => tally.addClaim(claim)));
  return {
    facts: tally.facts(version, id),
    server: { version, lacksClaimApi, reuses: reused ? reused.reuses + 1 : 0 },
  };
}

async function readVersion(member: KubeClient, signal: AbortSignal): Promise<string> {
  return stringAt(await member.request({ method: 'GET', path: '/version', signal }), 'gitVersion') ?? '';
}

/** Facts without an id leave the cluster the one that it has. */
async function readSystemUid(member: KubeClient, signal: AbortSignal): Promise<string | undefined> {
  const system = await unlessForbidden(member.get(NAMESPACES, { name: 'kube-system' }, { signal }));
  return stringAt(system, 'metadata', 'uid');
}
