import type { JsonObject } from '../../../api/json.js';
import { versionOf, type ObjectName } from '../../../api/object.js';
import type { Resource } from '../../../api/resources.js';
import type { Member, MemberReader } from '../../../standalone/providers/provider.js';
import type { MemberStore } from './backend.js';
import type { Kind } from './kinds.js';

/** The name is empty for a list. */
export interface Access extends ObjectName {
  readonly resource: Resource;
}

export interface Change extends Access {
  readonly before: JsonObject | undefined;
  readonly after: JsonObject | undefined;
}

/** What one policy did on a member. */
export class Activity {
  readonly found: Access[] = [];
  /** Lists, and reads of an object that was not there. */
  readonly sought: Access[] = [];
  readonly changes: Change[] = [];
  readonly unserved: Kind[] = [];
}

/** The store as a provider sees a member. */
export function recordingMember(store: MemberStore, activity: Activity): Member {
  const accessOf = (resource: Resource, { namespace, name }: ObjectName): Access => ({
    resource,
    namespace,
    name,
  });
  const reader: MemberReader = {
    async get(resource, name) {
      const object = await store.get(resource, name);
      (object ? activity.found : activity.sought).push(accessOf(resource, name));
      return object;
    },
    async list(resource, namespace) {
      const objects = await store.list(resource, namespace);
      activity.sought.push({ resource, namespace, name: '' });
      for (const object of objects) activity.found.push(accessOf(resource, versionOf(object)));
      return objects;
    },
  };
  const changing = async <T>(resource: Resource, name: ObjectName, write: () => Promise<T>): Promise<T> => {
    const before = await store.get(resource, name);
    const result = await write();
    activity.changes.push({ ...accessOf(resource, name), before, after: await store.get(resource, name) });
    return result;
  };
  const writer =
    (verb: 'create' | 'update'): Member['create'] =>
    (resource, object, options) =>
      options?.dryRun
        ? store[verb](resource, object, options)
        : changing(resource, versionOf(object), () => store[verb](resource, object));
  return {
    watched: reader,
    live: reader,
    async resourceOf(apiVersion, kind) {
      const resource = await store.resourceOf(apiVersion, kind);
      if (!resource) activity.unserved.push({ apiVersion, kind });
      return resource;
    },
    async listProjected(projection, namespace) {
      const objects = await store.list(projection.resource, namespace);
      return objects.filter((object) => projection.keep(object)).map((object) => projection.project(object));
    },
    managedFieldsOf: (resource, name) => store.managedFieldsOf(resource, name),
    create: writer('create'),
    update: writer('update'),
    delete: (resource, object) => changing(resource, object, () => store.delete(resource, object)),
  };
}
