import { NAMESPACES, PLACEMENTS, POLICIES } from '../../dist/api/resources.js';
import { manifestOf as replicaManifestOf, PreviewRenderer } from '../../dist/inspect/preview/renderer.js';
import { readView } from '../../dist/inspect/source/hub-view.js';
import { startHub } from '../../dist/sandbox/hub.js';
import { place } from '../fleet/placement.js';
import { writeEach } from '../fleet/writes.js';
import { count, progress } from '../history/report.js';
import { range } from '../tenants/objects.js';
import { boundAlone, cluster, nameOf, within } from './layouts.js';
import { reportGrowth, run } from './run.js';

const FACTOR = 10;
const NAMESPACE = 'policies';

/** Adds the policies, each with its own binding and Placement, and their replicas. No operator runs. */
async function populate(client, policies, clusters) {
  const create = ({ resource, body }) => client.create(resource, body);
  await writeEach([NAMESPACE, ...clusters], (name) => client.create(NAMESPACES, { metadata: { name } }));
  await writeEach(clusters.map(cluster), create);
  await writeEach(within(NAMESPACE, policies.flatMap(boundAlone)), (one) =>
    one.resource === PLACEMENTS ? place(client, one.body.metadata, clusters) : create(one),
  );
  const view = await readView({ client });
  const cells = view.roots.flatMap((root) => {
    const renderer = new PreviewRenderer(view, root, { templates: { denylist: [] }, realKeys: false });
    return clusters.map((name) => () => renderer.render({ cluster: name }));
  });
  await writeEach(cells, async (render) =>
    client.create(POLICIES, replicaManifestOf((await render()).replica)),
  );
}

async function measureAt({ policies, clusters }) {
  progress(`starting a hub with ${count(policies)} policies on ${count(clusters)} clusters`);
  // On Ctrl-C, the sandbox's exit hooks end its processes and remove its files.
  const hub = await startHub();
  try {
    await populate(
      hub.client,
      range(policies, nameOf),
      range(clusters, (index) => `cluster-${index}`),
    );
    const ask = (args, prints) =>
      run([...args, '--kubeconfig', hub.kubeconfigPath, '-n', NAMESPACE], { prints });
    return {
      diff: await ask(['diff', '-o', 'json'], '"groups": []'),
      status: await ask(['status', '-A', '-o', 'json'], `"awaiting": ${clusters},`),
      explain: await ask(['explain', nameOf(0), '-o', 'json'], `"cluster-${clusters - 1}"`),
      'explain --cluster': await ask(
        ['explain', nameOf(0), '--cluster', 'cluster-0', '-o', 'json'],
        '"awaiting"',
      ),
    };
  } finally {
    await hub.stop();
  }
}

/** Measures the commands that read a hub: at one size, with ten times the policies, and with ten times the clusters. */
export async function measureHub({ hubPolicies: policies, clusters }) {
  const sizes = { policies, clusters };
  const usual = await measureAt(sizes);
  for (const [what, size] of Object.entries(sizes)) {
    const large = await measureAt({ ...sizes, [what]: size * FACTOR });
    for (const command of Object.keys(usual))
      reportGrowth(
        `${command} with ${count(size)} and ${count(size * FACTOR)} ${what}`,
        usual[command],
        large[command],
        FACTOR,
      );
  }
}
