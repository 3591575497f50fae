import { jsonEqual, stringAt, type JsonObject } from '../../api/json.js';
import { metadataOf, type StringMap } from '../../api/object.js';
import { parseDecision, type PlacementDecision } from '../../api/placement.js';
import { groupOf, CLUSTER_GROUP, PLACEMENTS } from '../../api/resources.js';
import type { WantedPage } from '../../placement/scheduler/groups.js';

/** A PlacementDecision, with what its writer needs to know. */
export interface Page extends PlacementDecision {
  readonly labels: StringMap;
  readonly ownerReferences: readonly JsonObject[];
  /** The name of the Placement that controls it. */
  readonly owner: string | undefined;
  readonly deleting: boolean;
}

export function parsePage(object: JsonObject): Page {
  const { labels = {}, ownerReferences = [], deletionTimestamp } = metadataOf(object);
  const owner = ownerReferences.find(
    (reference) =>
      reference.controller === true &&
      reference.kind === PLACEMENTS.kind &&
      groupOf({ apiVersion: stringAt(reference, 'apiVersion') ?? '' }) === CLUSTER_GROUP,
  );
  return {
    ...parseDecision(object),
    labels,
    ownerReferences,
    owner: stringAt(owner, 'name'),
    deleting: deletionTimestamp !== undefined,
  };
}

/**
 * The writes, in order, that bring the wanted pages about while every cluster that stays is on some page
 * throughout. A page waits until those that leave it have arrived elsewhere. Where pages wait for each other,
 * one holds its old and its new clusters for a moment. Surplus pages may go after the last write.
 */
export function orderWrites(
  existing: readonly Pick<Page, 'name' | 'clusters'>[],
  wanted: readonly WantedPage[],
): WantedPage[] {
  const content = new Map(existing.map(({ name, clusters }) => [name, clusters]));
  const homeOf = new Map(wanted.flatMap((page) => page.clusters.map((cluster) => [cluster, page] as const)));
  const leaving = (page: WantedPage): string[] =>
    (content.get(page.name) ?? []).filter((cluster) => (homeOf.get(cluster) ?? page) !== page);
  const writes: WantedPage[] = [];
  const entered = new Set<WantedPage>();
  const filled = new Set<WantedPage>();
  const widened = new Set<WantedPage>();

  const settle = (page: WantedPage): void => {
    entered.add(page);
    for (const cluster of leaving(page)) {
      const home = homeOf.get(cluster);
      if (!home || filled.has(home) || widened.has(home)) continue;
      if (entered.has(home)) {
        writes.push({ ...home, clusters: [...home.clusters, ...leaving(home)] });
        widened.add(home);
      } else {
        settle(home);
      }
    }
    if (widened.has(page) || !jsonEqual(content.get(page.name), page.clusters)) writes.push(page);
    filled.add(page);
  };
  for (const page of wanted) if (!entered.has(page)) settle(page);
  return writes;
}
