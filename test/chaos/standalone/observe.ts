import { isJsonArray, objectAt, stringAt, valueAt, type JsonObject } from '../../../src/api/json.js';
import { POLICIES } from '../../../src/api/resources.js';
import type { KubeClient } from '../../../src/kube/client.js';
import { hasStatus } from '../../../src/kube/errors.js';
import type { Catalog } from './catalog.js';
import { MEMBERS, type MemberName } from './model.js';

export interface SeenObject {
  readonly uid: string;
  readonly terminating: boolean;
  readonly data: JsonObject;
}

export interface SeenReplica {
  readonly compliant: string | undefined;
  /** By the template's name. */
  readonly verdicts: ReadonlyMap<string, { readonly compliant?: string; readonly message?: string }>;
}

/** By member, and then by the id of the item or the name of the root. */
export type SeenObjects = Readonly<Record<MemberName, ReadonlyMap<string, SeenObject>>>;
export type SeenReplicas = Readonly<Record<MemberName, ReadonlyMap<string, SeenReplica>>>;

async function byMember<T>(read: (member: MemberName) => Promise<T>): Promise<Record<MemberName, T>> {
  const [east, west] = await Promise.all(MEMBERS.map(read));
  return { east: east!, west: west! };
}

/** Containers are read last, so that one whose deletion took its contents is seen to be going. */
export function observeObjects(
  catalog: Catalog,
  clientOf: (member: MemberName) => KubeClient,
): Promise<SeenObjects> {
  return byMember(async (member) => {
    const client = clientOf(member);
    const lists = new Map<string, JsonObject[]>();
    const seen = new Map<string, SeenObject>();
    for (const item of catalog.items.toSorted((a, b) => Number(!!a.fixed) - Number(!!b.fixed))) {
      const { id, resource, namespace, name } = item;
      const scope = `${resource.plural}/${namespace}`;
      if (namespace && !lists.has(scope)) {
        const listing = client.list(resource, { namespace }).catch((error: unknown) => {
          if (hasStatus(error, 404)) return [];
          throw error;
        });
        lists.set(scope, await listing);
      }
      const object = namespace
        ? lists.get(scope)!.find((listed) => stringAt(listed, 'metadata', 'name') === name)
        : await client.get(resource, { name }, { metadataOnly: true });
      if (!object) continue;
      seen.set(id, {
        uid: stringAt(object, 'metadata', 'uid')!,
        terminating: stringAt(object, 'metadata', 'deletionTimestamp') !== undefined,
        data: objectAt(object, 'data') ?? {},
      });
    }
    return seen;
  });
}

export function observeReplicas(
  hub: KubeClient,
  clusterOf: (member: MemberName) => string,
): Promise<SeenReplicas> {
  return byMember(async (member) => {
    const replicas = await hub.list(POLICIES, { namespace: clusterOf(member) });
    return new Map(
      replicas.map((replica) => [stringAt(replica, 'metadata', 'name')!.split('.')[1]!, replicaOf(replica)]),
    );
  });
}

function replicaOf(replica: JsonObject): SeenReplica {
  const details = valueAt(replica, 'status', 'details');
  const verdicts = (isJsonArray(details) ? details : []).map((detail) => {
    const history = valueAt(detail, 'history');
    const message = stringAt(isJsonArray(history) ? history[0] : undefined, 'message');
    return [
      stringAt(detail, 'templateMeta', 'name')!,
      { compliant: stringAt(detail, 'compliant'), message },
    ] as const;
  });
  return { compliant: stringAt(replica, 'status', 'compliant'), verdicts: new Map(verdicts) };
}
