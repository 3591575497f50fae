import * as kinds from '../../dist/api/resources.js';
import { KEY_SECRET_NAME } from '../../dist/api/well-known.js';
import { byName, selectionPath } from '../../dist/kube/paths.js';
import { REGISTRY, SITES } from '../fleet/workload.js';

const PAGE_SIZE = '500';

const SHARED = [
  kinds.POLICIES,
  kinds.MANAGED_CLUSTERS,
  kinds.PLACEMENT_BINDINGS,
  kinds.POLICY_SETS,
  kinds.PLACEMENTS,
  kinds.PLACEMENT_DECISIONS,
  kinds.PLACEMENT_RULES,
  kinds.POLICY_OVERRIDES,
  kinds.POLICY_ROLLOUTS,
  kinds.MAINTENANCE_WINDOWS,
].map((resource) => [resource]);

const named = (resource, { namespace, name }) => [resource, { namespace, fieldSelector: byName(name) }];

/** The lists that `status` and the dashboard's matrix are worked out from. */
export const FLEET_LISTS = [...SHARED, [kinds.NAMESPACES]];

/** Any policy with templates may read an edited one, so `diff` also needs their replicas, lookups and keys. */
export const DIFF_LISTS = [
  ...SHARED,
  named(kinds.CONFIG_MAPS, SITES),
  named(kinds.SECRETS, REGISTRY),
  named(kinds.SECRETS, { name: KEY_SECRET_NAME }),
];

async function listBare(client, [resource, selection = {}]) {
  let next;
  do {
    const path = selectionPath(resource, selection, { limit: PAGE_SIZE, continue: next });
    next = JSON.parse(await client.text(path)).metadata.continue;
  } while (next);
}

/** The seconds that it takes to list and parse all of these at once, in a process that is running already. */
export async function timeFloor(client, lists) {
  const started = performance.now();
  await Promise.all(lists.map((list) => listBare(client, list)));
  return (performance.now() - started) / 1000;
}
