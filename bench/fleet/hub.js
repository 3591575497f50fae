import {
  CLUSTER_GROUP,
  CONFIG_MAPS,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  POLICIES,
  SECRETS,
} from '../../dist/api/resources.js';
import { Teardown } from '../../dist/runtime/teardown.js';
import { startHub } from '../../dist/sandbox/hub.js';
import { count, progress } from '../history/report.js';
import { ReplicaWatch } from './replica-watch.js';
import { Waiter } from './waiter.js';
import { PLACEMENT, REGISTRY, ROOT_NAMESPACE, SITES } from './workload.js';
import { setStatus, writeEach } from './writes.js';

const CLUSTERS_PER_DECISION = 100;
const REGIONS = 7;

/** Runs `measure` on a fresh hub that holds all of the workload but its binding, then removes the hub. */
export async function withFleet(workload, measure) {
  const teardown = new Teardown();
  try {
    progress(`starting a hub with ${count(workload.clusters.length)} clusters`);
    const hub = teardown.own(await startHub());
    await populate(hub.client, workload);
    const waiter = new Waiter();
    const watch = teardown.own(await ReplicaWatch.start(hub.client, waiter));
    return await measure({ hub, workload, watch, waiter, teardown });
  } finally {
    await teardown.run();
  }
}

async function populate(client, { clusters, roots }) {
  await writeEach([ROOT_NAMESPACE, ...clusters], (name) => client.create(NAMESPACES, { metadata: { name } }));
  await writeEach([...clusters.entries()], ([index, name]) =>
    client.create(MANAGED_CLUSTERS, {
      metadata: { name, labels: { region: `region-${index % REGIONS}` } },
      spec: { hubAcceptsClient: true },
    }),
  );
  await place(client, clusters);
  await writeEach(roots, (root) => client.create(POLICIES, root));
  const data = Object.fromEntries(clusters.map((name) => [name, `site-${name}`]));
  await client.create(CONFIG_MAPS, { metadata: SITES, data });
  await client.create(SECRETS, { metadata: REGISTRY, stringData: { password: 'bench-example' } });
}

async function place(client, clusters) {
  await client.create(PLACEMENTS, { metadata: PLACEMENT, spec: {} });
  for (let first = 0; first < clusters.length; first += CLUSTERS_PER_DECISION) {
    const metadata = {
      namespace: ROOT_NAMESPACE,
      name: `${PLACEMENT.name}-decision-${first / CLUSTERS_PER_DECISION + 1}`,
      labels: { [`${CLUSTER_GROUP}/placement`]: PLACEMENT.name },
    };
    const decisions = clusters
      .slice(first, first + CLUSTERS_PER_DECISION)
      .map((clusterName) => ({ clusterName, reason: '' }));
    await client.create(PLACEMENT_DECISIONS, { metadata });
    await setStatus(client, PLACEMENT_DECISIONS, metadata, { decisions });
  }
}
