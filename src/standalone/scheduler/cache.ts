import { CLUSTER_SETS, SCORES, SET_BINDINGS } from '../../api/cluster-resources.js';
import { parseClusterSet, parseSetBinding, type ClusterSet, type SetBinding } from '../../api/cluster-set.js';
import { parseCluster, parseScore, type Score } from '../../api/managed-cluster.js';
import { oncePer } from '../../api/memo.js';
import { keyOf } from '../../api/object.js';
import { parsePlacement, readsDetails, type Placement } from '../../api/placement-spec.js';
import { PLACEMENT_DECISIONS, PLACEMENTS } from '../../api/resources.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { KubeClient } from '../../kube/client.js';
import type { InformerGroup } from '../../runtime/cache/informer-group.js';
import type { Informer } from '../../runtime/cache/informer.js';
import { parsePage, type Page } from './page.js';

/** What scheduling reads besides the clusters, which the hub's cache has. */
export interface SchedulingCache {
  readonly placements: Informer<Placement, 'namespace' | 'reads'>;
  readonly pages: Informer<Page, 'placement'>;
  readonly sets: Informer<ClusterSet>;
  readonly bindings: Informer<SetBinding, 'namespace' | 'set'>;
  readonly scores: Informer<Score>;
}

/** The Placements that a page is labelled for or controlled by. */
export function placementKeysOf({ namespace, placement, owner }: Page): string[] {
  return [...new Set([placement, owner])].flatMap((name) => (name ? [keyOf({ namespace, name })] : []));
}

/** Call it before the group syncs. */
export function watchScheduling(client: KubeClient, informers: InformerGroup): SchedulingCache {
  return {
    placements: informers.add<Placement, 'namespace' | 'reads'>({
      client,
      resource: PLACEMENTS,
      transform: parsePlacement,
      indexes: {
        namespace: ({ namespace }) => [namespace],
        reads: (placement) => (readsDetails(placement) ? ['details'] : []),
      },
    }),
    pages: informers.add<Page, 'placement'>({
      client,
      resource: PLACEMENT_DECISIONS,
      transform: parsePage,
      indexes: { placement: placementKeysOf },
    }),
    sets: informers.add({ client, resource: CLUSTER_SETS, transform: parseClusterSet }),
    bindings: informers.add<SetBinding, 'namespace' | 'set'>({
      client,
      resource: SET_BINDINGS,
      transform: parseSetBinding,
      indexes: { namespace: ({ namespace }) => [namespace], set: ({ clusterSet }) => [clusterSet] },
    }),
    scores: informers.add({ client, resource: SCORES, optional: true, transform: parseScore }),
  };
}

/** Parses each version of a cluster once. */
export const clusterOf = oncePer(({ object }: CachedObject) => parseCluster(object));
