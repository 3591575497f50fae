import { stringAt, valueAt, isJsonArray, isJsonObject, type JsonObject } from '../../api/json.js';
import { keyOf, versionOf, type ObjectVersion } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import { hasStatus, unlessNotFound } from '../../kube/errors.js';
import { byName, selectionPath } from '../../kube/paths.js';
import type { Store } from './store.js';

/** How many objects are read in the search for one that has not changed. */
const MAX_OBJECTS_READ = 8;
const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

/** A cache of one resource. */
export interface VersionSource {
  readonly resource: Resource;
  readonly store: Pick<Store<ObjectVersion>, 'values' | 'subscribe'>;
  readonly record: (object: JsonObject) => void;
}

export interface CachedVersion {
  readonly source: VersionSource;
  readonly object: ObjectVersion;
}

interface Knowledge {
  readonly newest: CachedVersion | undefined;
  /** Newest first. It goes through every cache. */
  readonly listNewest: (count: number) => readonly CachedVersion[];
  /** The last states of objects that were deleted after `newest` was written. */
  readonly deletions: readonly CachedVersion[];
}

interface Outdated {
  readonly source: VersionSource;
  readonly current: JsonObject;
}

type RestoreFinding =
  | { readonly kind: 'intact' }
  /** Also where a restore cannot be ruled out. */
  | { readonly kind: 'restored'; readonly evidence: string }
  /** All else is intact. These have changed, and the server no longer says from what. */
  | { readonly kind: 'outdated'; readonly objects: readonly Outdated[] };

const INTACT: RestoreFinding = { kind: 'intact' };

/** Compares two resource versions as numbers, without the cost of parsing them. */
export function isNewer(version: string, than: string): boolean {
  return version.length === than.length ? version > than : version.length > than.length;
}

/** Asks the server whether it still has the history that the caches have seen. That is usually one read. */
export async function findRestoreEvidence(client: KubeClient, known: Knowledge): Promise<RestoreFinding> {
  const findings = await Promise.all([
    checkNewest(client, known),
    ...known.deletions.map((deleted) => checkDeletion(client, deleted)),
  ]);
  return findings.find(({ kind }) => kind === 'restored') ?? findings[0];
}

async function checkDeletion(client: KubeClient, deleted: CachedVersion): Promise<RestoreFinding> {
  const { uid, resourceVersion } = deleted.object;
  const live = await readVersion(client, deleted);
  // A newer version has only left the cache's selection.
  const isBack = live?.uid === uid && !isNewer(live.resourceVersion, resourceVersion);
  return isBack ? restored(deleted, 'was deleted, and is back') : INTACT;
}

async function checkNewest(client: KubeClient, { newest, listNewest }: Knowledge): Promise<RestoreFinding> {
  if (!newest) return INTACT;
  const { uid, resourceVersion } = newest.object;
  const live = await readVersion(client, newest);
  if (live?.uid === uid && live.resourceVersion === resourceVersion) return INTACT;
  if (live?.uid === uid && isNewer(resourceVersion, live.resourceVersion)) return wentBack(newest, live);

  // The server would make a request for a future revision wait.
  const revision = live?.uid === uid ? live.resourceVersion : (await listOne(client, newest))?.revision;
  if (revision === undefined) return restored(newest, 'is of a kind that is no longer served');
  if (isNewer(resourceVersion, revision))
    return restored(newest, `was at version ${resourceVersion}, and the server is only at ${revision}`);
  try {
    const then = (await listOne(client, newest, resourceVersion))?.object;
    const isSame = then?.uid === uid && then.resourceVersion === resourceVersion;
    return isSame
      ? INTACT
      : restored(newest, `never had version ${resourceVersion}, by the server's history`);
  } catch (error) {
    if (!hasStatus(error, 410)) throw error;
    return checkWithoutHistory(client, listNewest(MAX_OBJECTS_READ));
  }
}

/** An object that is unchanged shows that the server has everything up to its version. */
async function checkWithoutHistory(
  client: KubeClient,
  newestFirst: readonly CachedVersion[],
): Promise<RestoreFinding> {
  const objects: Outdated[] = [];
  for (const cached of newestFirst) {
    const { source, object } = cached;
    const current = await client.get(source.resource, { namespace: object.namespace, name: object.name });
    const live = current && versionOf(current);
    if (!current || live?.uid !== object.uid)
      return restored(cached, "is gone, and the server's history is compacted");
    if (isNewer(object.resourceVersion, live.resourceVersion)) return wentBack(cached, live);
    if (live.resourceVersion === object.resourceVersion)
      return objects.length > 0 ? { kind: 'outdated', objects } : INTACT;
    objects.push({ source, current });
  }
  return {
    kind: 'restored',
    evidence: "the newest objects have all changed, and the server's history is compacted",
  };
}

async function readVersion(client: KubeClient, cached: CachedVersion): Promise<ObjectVersion | undefined> {
  const { namespace, name } = cached.object;
  try {
    const live = await client.get(cached.source.resource, { namespace, name }, { metadataOnly: true });
    return live && versionOf(live);
  } catch (error) {
    // A cache needs only the right to list and to watch.
    if (!hasStatus(error, 403)) throw error;
    return (await listOne(client, cached))?.object;
  }
}

/** The object at a revision, by default the present one. Resolves to `undefined` if its kind is not served. */
async function listOne(
  client: KubeClient,
  { source, object: { namespace, name } }: CachedVersion,
  resourceVersion?: string,
): Promise<{ readonly revision: string; readonly object: ObjectVersion | undefined } | undefined> {
  const path = selectionPath(
    source.resource,
    { namespace, fieldSelector: byName(name) },
    { resourceVersion, resourceVersionMatch: resourceVersion && 'Exact' },
  );
  const list = await unlessNotFound(client.request({ method: 'GET', path, accept: METADATA_LIST }));
  if (!list) return undefined;
  const items = valueAt(list, 'items');
  const found = isJsonArray(items) ? items.find(isJsonObject) : undefined;
  return { revision: stringAt(list, 'metadata', 'resourceVersion') ?? '', object: found && versionOf(found) };
}

function wentBack(cached: CachedVersion, live: ObjectVersion): RestoreFinding {
  return restored(
    cached,
    `went back from version ${cached.object.resourceVersion} to ${live.resourceVersion}`,
  );
}

function restored({ source, object }: CachedVersion, what: string): RestoreFinding {
  return { kind: 'restored', evidence: `${source.resource.kind} ${keyOf(object)} ${what}` };
}
