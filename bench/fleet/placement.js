import { CLUSTER_GROUP, PLACEMENT_DECISIONS, PLACEMENTS } from '../../dist/api/resources.js';
import { setStatus } from './writes.js';

const CLUSTERS_PER_DECISION = 100;

/** Creates a placement, with decisions for these clusters. */
export async function place(client, placement, clusters) {
  await client.create(PLACEMENTS, { metadata: placement, spec: {} });
  const labels = { [`${CLUSTER_GROUP}/placement`]: placement.name };
  for (const { ref } of decisionsOf(placement, clusters))
    await client.create(PLACEMENT_DECISIONS, { metadata: { ...ref, labels } });
  await decide(client, placement, clusters);
}

/** Rewrites a placement's decisions, for as many clusters as it was created with. */
export async function decide(client, placement, clusters) {
  for (const { ref, decisions } of decisionsOf(placement, clusters))
    await setStatus(client, PLACEMENT_DECISIONS, ref, { decisions });
}

function* decisionsOf({ namespace, name }, clusters) {
  for (let first = 0; first < clusters.length; first += CLUSTERS_PER_DECISION) {
    yield {
      ref: { namespace, name: `${name}-decision-${first / CLUSTERS_PER_DECISION + 1}` },
      decisions: clusters
        .slice(first, first + CLUSTERS_PER_DECISION)
        .map((clusterName) => ({ clusterName, reason: '' })),
    };
  }
}
