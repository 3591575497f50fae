import type { JsonObject } from '../../api/json.js';
import { compareText, versionOf } from '../../api/object.js';
import { MANAGED_CLUSTERS, NAMESPACES, POLICIES } from '../../api/resources.js';
import { isReplica } from '../../api/validate.js';
import { LABELS } from '../../api/well-known.js';
import type { HubSource } from './hub-source.js';
import { labelIndexOf } from './label-index.js';

const ROOTS = `!${LABELS.rootPolicy}`;
/** Outside these limits, one list of the whole hub is about as quick. */
const LEAST_CLUSTERS = 100;
const MOST_NAMESPACES = 200;

interface Roots {
  readonly objects: readonly JsonObject[];
  /** The namespaces that were asked. */
  readonly homes: ReadonlySet<string>;
}

/** Those outside the clusters' namespaces, in the order of one list. `undefined` where that would save nothing. */
async function rootsByNamespace(hub: HubSource): Promise<Roots | undefined> {
  const namesOf = (objects: readonly JsonObject[]): string[] => objects.map((one) => versionOf(one).name);
  const clusters = new Set(namesOf(await hub.find(MANAGED_CLUSTERS, {})));
  if (clusters.size < LEAST_CLUSTERS) return undefined;
  const homes = namesOf(await hub.find(NAMESPACES, { metadataOnly: true }))
    .filter((name) => !clusters.has(name))
    .sort((left, right) => compareText(`${left}/`, `${right}/`));
  if (homes.length > MOST_NAMESPACES) return undefined;
  const lists = await Promise.all(
    homes.map((namespace) => hub.find(POLICIES, { namespace, selector: ROOTS })),
  );
  return { objects: lists.flat(), homes: new Set(homes) };
}

/**
 * Runs `read`, and spares it the hub-wide list of roots, for which the server may go through every replica. It is
 * given the roots of the namespaces that are no cluster's. Its own pass over the replicas, or else that list after
 * all, shows whether there is another. If so, `read` is run again on the plain hub, so no partial view is returned.
 */
export async function withQuickRoots<T>(hub: HubSource, read: (hub: HubSource) => Promise<T>): Promise<T> {
  const seen: { roots?: Roots; isWhole?: boolean } = {};
  const isMissed = (policy: JsonObject): boolean =>
    !isReplica(policy) && !seen.roots?.homes.has(versionOf(policy).namespace);
  let listing: Promise<Roots | undefined> | undefined;
  const result = await read({
    ...hub,
    async find(resource, filter) {
      if (resource !== POLICIES || filter.selector !== ROOTS || filter.namespace || filter.name)
        return hub.find(resource, filter);
      // The plain list then works without the further rights, or fails in its own words.
      seen.roots = await (listing ??= rootsByNamespace(hub).catch(() => undefined));
      return seen.roots?.objects ?? hub.find(resource, filter);
    },
    async *pages(resource, filter) {
      if (!seen.roots || resource !== POLICIES || filter.namespace) {
        yield* hub.pages(resource, filter);
        return;
      }
      // The server goes through every policy for a name too, and would then do so again for the roots.
      const { selector, name, ...unselected } = filter;
      let isWhole = true;
      for await (const page of hub.pages(resource, unselected)) {
        isWhole &&= !page.items.some(isMissed);
        const named = name ? page.items.filter((policy) => versionOf(policy).name === name) : page.items;
        yield { ...page, items: selector ? labelIndexOf(named)(selector) : named };
      }
      seen.isWhole = isWhole;
    },
  });
  if (!seen.roots) return result;
  const isWhole = seen.isWhole ?? !(await hub.find(POLICIES, { selector: ROOTS })).some(isMissed);
  return isWhole ? result : read(hub);
}
