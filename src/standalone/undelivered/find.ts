import { stringAt } from '../../api/json.js';
import { keyOf, nameFromKey } from '../../api/object.js';
import { replicaKeyOf, replicaNameOf } from '../../api/policy.js';
import { groupOf } from '../../api/resources.js';
import type { CachedRoot } from '../../hub/cached-policy.js';
import type { HubCache } from '../../hub/hub-cache.js';
import type { Plans } from '../../placement/plan.js';
import { wantsByText } from '../providers/configuration-policy/possible-wants.js';
import type { Want } from '../providers/provider.js';
import type { UndeliveredPolicy } from '../syncer/options.js';

/** How far the hub has come in writing replicas. */
interface Deliveries {
  readonly plans: Plans;
  readonly isBehind: (replicaKey: string) => boolean;
}

/**
 * The policies that are placed on a cluster and that it has yet to get as they now stand, because a rollout holds
 * them or the hub is still writing. What they name is wanted, although no replica on the cluster says so. The same
 * goes for the policies that the member has under its `otherNames`.
 */
export function findUndelivered(
  cache: HubCache,
  deliveries: Deliveries,
  cluster: string,
  otherNames: readonly string[] = [],
): UndeliveredPolicy[] {
  const placed = [...cache.namespaces.store.keys()]
    .filter((namespace) => !cache.isClusterNamespace(namespace))
    .flatMap((namespace) => [...cache.policies.store.keysBy('namespace', namespace)])
    .flatMap((key) => cache.root(key) ?? [])
    .filter((root) => {
      const delivery = deliveryOf(root, cluster, cache, deliveries);
      if (delivery === 'behind' || (delivery === 'present' && mayBeHeld(root, cache))) return true;
      return otherNames.some((name) => deliveryOf(root, name, cache, deliveries) !== 'unplaced');
    })
    .map((root) => ({
      replica: replicaNameOf(root),
      wants: wantsOf(root, cluster),
      isRolledBack: cache.rolloutOf(root)?.status.rollback && true,
    }));
  return [...placed, ...setAside(cache)];
}

/** Nobody can tell what these would bring to the cluster, so each may want anything that its namespace gave up. */
function setAside(cache: HubCache): UndeliveredPolicy[] {
  return [cache.policies, cache.bindings, cache.sets, cache.decisions]
    .flatMap(({ unreadableKeys }) => [...unreadableKeys].map(nameFromKey))
    .filter(({ namespace }) => !cache.isClusterNamespace(namespace))
    .map((name) => ({ replica: replicaNameOf(name), wants: [{ isCertain: false }] }));
}

/** Of another shard's root, only the status is known here. */
function deliveryOf(
  root: CachedRoot,
  cluster: string,
  cache: HubCache,
  { plans, isBehind }: Deliveries,
): 'unplaced' | 'behind' | 'present' {
  if (cache.owns(root)) {
    if (!plans.planOf(keyOf(root))?.placement.targets.has(cluster)) return 'unplaced';
    const key = replicaKeyOf(root, cluster);
    return cache.policies.store.has(key) && !isBehind(key) ? 'present' : 'behind';
  }
  const row = root.status?.status?.find(({ clustername }) => clustername === cluster);
  return !row ? 'unplaced' : row.compliant ? 'present' : 'behind';
}

function mayBeHeld(root: CachedRoot, cache: HubCache): boolean {
  const status = cache.rolloutOf(root)?.status;
  if (!status) return cache.requirementOf(root) !== undefined;
  const observed = status.observedPolicies?.find(({ name }) => name === root.name);
  return status.phase !== 'Complete' || observed?.generation !== root.generation;
}

function wantsOf({ spec }: CachedRoot, cluster: string): Want[] {
  return spec['policy-templates'].flatMap(({ objectDefinition: definition }) => {
    const [apiVersion = '', kind = ''] = [stringAt(definition, 'apiVersion'), stringAt(definition, 'kind')];
    const name = stringAt(definition, 'metadata', 'name') ?? '';
    // A template that is passed through is itself the object.
    const itself = { group: groupOf({ apiVersion }), kind, namespace: cluster, name, isCertain: false };
    return [itself, ...wantsByText(definition)];
  });
}
