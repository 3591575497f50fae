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

/** `diff` also needs lookups and keys. It goes through all policies to be sure that it has missed no root. */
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

/**
 * With etcd 3.4, the API server pages policies from its cache only while the hub's very last write was to one, and
 * is then three times as fast. A write of another kind gives the floor and the commands the same, usual state.
 */
function leaveWatchCacheBehind(client) {
  const metadata = { namespace: 'default', generateName: 'bench-' };
  return client.create(kinds.CONFIG_MAPS, { metadata });
}

/** The seconds that it takes to list and parse all of these at once, in a process that is running already. */
export async function timeFloor(client, lists) {
  await leaveWatchCacheBehind(client);
  const started = performance.now();
  await Promise.all(lists.map((list) => listBare(client, list)));
  return (performance.now() - started) / 1000;
}
