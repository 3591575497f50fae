import { CONFIG_MAPS, MANAGED_CLUSTERS, NAMESPACES, POLICIES, SECRETS } from '../../dist/api/resources.js';
import { Teardown } from '../../dist/runtime/teardown.js';
import { startHub } from '../../dist/sandbox/hub.js';
import { count, progress } from '../history/report.js';
import { place } from './placement.js';
import { ReplicaWatch } from './replica-watch.js';
import { Waiter } from './waiter.js';
import { PLACEMENT, REGISTRY, ROOT_NAMESPACE, SITES } from './workload.js';
import { writeEach } from './writes.js';

export const REGIONS = 7;

/** Runs `measure` on a fresh hub that holds all of the workload but its binding, then removes the hub. */
export async function withFleet(workload, measure, hubOptions) {
  const teardown = new Teardown();
  try {
    progress(`starting a hub with ${count(workload.clusters.length)} clusters`);
    const hub = teardown.own(await startHub(hubOptions));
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
  await place(client, PLACEMENT, clusters);
  await writeEach(roots, (root) => client.create(POLICIES, root));
  const data = Object.fromEntries(clusters.map((name) => [name, `site-${name}`]));
  await client.create(CONFIG_MAPS, { metadata: SITES, data });
  await client.create(SECRETS, { metadata: REGISTRY, stringData: { password: 'bench-example' } });
}
