import type { JsonObject } from '../../api/json.js';
import { versionOf } from '../../api/object.js';
import { MAX_REPLICA_NAME_LENGTH, replicaNameOf } from '../../api/policy.js';
import { MANAGED_CLUSTERS, NAMESPACES, POLICIES } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import { unlessForbidden } from '../../kube/errors.js';
import { compilePolicy } from '../../replicated-policy/render/compiled-policy.js';
import type { HubSource } from '../source/hub-source.js';
import { expectUnrendered } from './expectation.js';
import { rowsOf, type CellFacts, type PolicyFacts, type Seen } from './facts.js';
import { destinationOf } from './gather.js';
import { replicaFactsOf } from './unreadable.js';

/** Keeps the request's URL short. */
const MAX_NAMES_IN_SELECTOR = 50;

export interface Fleet {
  readonly clusters: ReadonlyMap<string, JsonObject> | 'forbidden';
  readonly namespaces: ReadonlyMap<string, JsonObject> | 'forbidden';
}

export interface Survey {
  readonly source: HubSource;
  readonly onProgress?: (replicasRead: number) => void;
}

export async function readFleet(source: HubSource): Promise<Fleet> {
  const byName = (objects: readonly JsonObject[]): Map<string, JsonObject> =>
    new Map(objects.map((object) => [versionOf(object).name, object]));
  const [clusters, namespaces] = await Promise.all([
    unlessForbidden(source.find(MANAGED_CLUSTERS, {}).then(byName)),
    unlessForbidden(source.find(NAMESPACES, { metadataOnly: true }).then(byName)),
  ]);
  return { clusters: clusters ?? 'forbidden', namespaces: namespaces ?? 'forbidden' };
}

function seenIn(objects: Fleet['clusters'], name: string): Seen<JsonObject> {
  return objects === 'forbidden' ? objects : (objects.get(name) ?? 'absent');
}

/**
 * Visits each policy once on each cluster that is a target, has its replica, or is in `alsoOn`.
 * Replicas are taken a page at a time and never rendered. Resolves to whether they could be read.
 */
export async function survey(
  { source, onProgress }: Survey,
  fleet: Fleet,
  policies: readonly PolicyFacts[],
  alsoOn: readonly string[],
  visit: (facts: CellFacts) => void,
): Promise<boolean> {
  const entries = new Map(
    policies.map((policy) => [
      replicaNameOf(policy.root),
      {
        policy,
        compiledPolicy: compilePolicy(policy.root, {}, { denylist: [] }),
        visited: new Set<string>(),
      },
    ]),
  );
  const cellOf = (policy: PolicyFacts, cluster: string, replica: Seen<JsonObject>): CellFacts => {
    const namespace = seenIn(fleet.namespaces, cluster);
    const managedCluster = seenIn(fleet.clusters, cluster);
    return {
      ...policy,
      cluster,
      ...replicaFactsOf(replica),
      managedCluster,
      namespace: typeof namespace === 'object' ? 'present' : namespace,
    };
  };

  const visitReplicas = async (): Promise<void> => {
    const names = [...entries.keys()].filter((name) => name.length <= MAX_REPLICA_NAME_LENGTH);
    if (names.length === 0) return;
    const selector =
      LABELS.rootPolicy + (names.length > MAX_NAMES_IN_SELECTOR ? '' : ` in (${names.join(',')})`);
    let count = 0;
    for await (const { items } of source.pages(POLICIES, { selector })) {
      for (const replica of items) {
        const { namespace: cluster, name } = versionOf(replica);
        const entry = entries.get(name);
        if (!entry) continue;
        entry.visited.add(cluster);
        const destination = destinationOf(entry.policy, cluster, replica);
        const expected = destination && (await expectUnrendered(entry.compiledPolicy, destination));
        visit({ ...cellOf(entry.policy, cluster, replica), expected });
      }
      count += items.length;
      onProgress?.(count);
    }
  };
  const readable = (await unlessForbidden(visitReplicas().then(() => true))) ?? false;

  for (const { policy, visited } of entries.values()) {
    const targets = policy.routing === 'forbidden' ? rowsOf(policy.status) : policy.routing.placement.targets;
    for (const cluster of new Set([...targets.keys(), ...alsoOn]))
      if (!visited.has(cluster)) visit(cellOf(policy, cluster, readable ? 'absent' : 'forbidden'));
  }
  return readable;
}
