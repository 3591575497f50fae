import { GROUP_INDEX_LABEL, GROUP_NAME_LABEL } from '../../api/cluster-resources.js';
import { jsonEqual, type JsonObject } from '../../api/json.js';
import { keyOf, versionOf, type ObjectVersion } from '../../api/object.js';
import { PLACEMENT_DECISIONS, PLACEMENTS } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import { writeStatus } from '../../hub/write-status.js';
import { hasStatus } from '../../kube/errors.js';
import type { WantedPage } from '../../placement/scheduler/groups.js';
import { orderWrites, type Page } from './page.js';
import { send, type SchedulerPass } from './pass.js';

/** Creates the page, or fixes its labels and its owner. */
async function claim(
  pass: SchedulerPass,
  placement: ObjectVersion,
  wanted: WantedPage,
): Promise<ObjectVersion> {
  const { client, cache, signal } = pass;
  const target = { namespace: placement.namespace, name: wanted.name };
  const labels = {
    [LABELS.placement]: placement.name,
    [GROUP_INDEX_LABEL]: String(wanted.groupIndex),
    [GROUP_NAME_LABEL]: wanted.groupName,
  };
  const { apiVersion, kind } = PLACEMENTS;
  const owner: JsonObject = {
    apiVersion,
    kind,
    name: placement.name,
    uid: placement.uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  const page = cache.pages.store.get(keyOf(target));
  if (!page) {
    const metadata = { ...target, labels, ownerReferences: [owner] };
    return versionOf(
      await send(cache.pages, target, client.create(PLACEMENT_DECISIONS, { metadata }, { signal }), signal),
    );
  }
  const holder = page.owner ?? page.placement ?? placement.name;
  if (holder !== placement.name)
    throw new Error(`the PlacementDecision ${page.name} belongs to the Placement ${holder}`);
  const isOwned = page.ownerReferences.some(
    ({ uid, controller }) => uid === placement.uid && controller === true,
  );
  if (isOwned && jsonEqual({ ...page.labels, ...labels }, page.labels)) return page;
  const others = page.ownerReferences.filter(
    ({ uid, controller }) => uid !== placement.uid && controller !== true,
  );
  const metadata = { resourceVersion: page.resourceVersion, labels, ownerReferences: [...others, owner] };
  return versionOf(
    await send(
      cache.pages,
      target,
      client.patch(PLACEMENT_DECISIONS, target, { metadata }, { signal }),
      signal,
    ),
  );
}

export async function removePages(
  { client, cache, signal }: SchedulerPass,
  pages: readonly Page[],
): Promise<void> {
  for (const page of pages.filter(({ deleting }) => !deleting)) {
    try {
      const held = await client.delete(PLACEMENT_DECISIONS, page, { signal });
      if (held) cache.pages.record(held);
      else cache.pages.recordDeletion(page);
    } catch (error) {
      if (hasStatus(error, 409)) await cache.pages.refresh(page, signal);
      throw error;
    }
  }
}

/** Writes only what differs, and stops at the first failure, so that nothing is removed before it is added. */
export async function writePages(
  pass: SchedulerPass,
  placement: ObjectVersion,
  wanted: readonly WantedPage[],
): Promise<void> {
  const { client, cache, signal } = pass;
  const existing = (): Page[] => cache.pages.store.by('placement', keyOf(placement));
  for (const page of wanted) await claim(pass, placement, page);
  const write = { client, resource: PLACEMENT_DECISIONS, informer: cache.pages, signal };
  const contents = existing();
  for (const page of orderWrites(contents, wanted)) {
    const decisions = page.clusters.map((clusterName) => ({ clusterName, reason: '' }));
    await writeStatus(write, await claim(pass, placement, page), { decisions });
  }
  const names = new Set(wanted.map(({ name }) => name));
  await removePages(
    pass,
    contents.filter(({ name, owner = placement.name }) => !names.has(name) && owner === placement.name),
  );
}
