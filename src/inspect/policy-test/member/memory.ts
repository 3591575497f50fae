import { messageOf } from '../../../api/errors.js';
import { jsonEqual, objectAt, stringAt, valueAt, type Json, type JsonObject } from '../../../api/json.js';
import { compareNames, keyOf, metadataOf, versionOf, type ObjectName } from '../../../api/object.js';
import { CRDS, NAMESPACES, qualifiedName, type Resource } from '../../../api/resources.js';
import { formatTime } from '../../../api/time.js';
import type { ServedResource } from '../../../kube/discovery.js';
import { ApiError } from '../../../kube/errors.js';
import { objectPath } from '../../../kube/paths.js';
import type { Manifest } from '../../source/manifests/manifest.js';
import { errorAt } from '../spec.js';
import type { MemberBackend, MemberStore } from './backend.js';
import { INITIAL_NAMESPACES, namespaceNamed } from './given-objects.js';
import { BUILT_IN_RESOURCES, groupKindOf, isOfKind, kindOf, resourcesOfCrd, type Kind } from './kinds.js';
import { checkUpdate, storedForm } from './stored-form.js';

const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];
const ESTABLISHED = {
  conditions: [
    { type: 'NamesAccepted', status: 'True' },
    { type: 'Established', status: 'True' },
  ],
};

/** Makes a throw a rejection, as that of a request is. */
function answer<T>(work: () => T): Promise<T> {
  return new Promise((resolve) => resolve(work()));
}

function notFound(resource: Resource, name: string): ApiError {
  return new ApiError(404, 'NotFound', `${qualifiedName(resource)} "${name}" not found`);
}

function withMetadata(object: JsonObject, metadata: JsonObject): JsonObject {
  return { ...object, metadata: { ...objectAt(object, 'metadata'), ...metadata } };
}

function initialStatus(resource: Resource): Json | undefined {
  if (isOfKind(resource, NAMESPACES)) return { phase: 'Active' };
  return isOfKind(resource, CRDS) ? ESTABLISHED : undefined;
}

/** A member with no server. It serves Kubernetes' own kinds and those of the CRDs that it holds. */
class MemoryStore implements MemberStore {
  /** By group and kind, and then by namespace and name. */
  readonly #objects = new Map<string, Map<string, JsonObject>>();
  #revision = 0;

  constructor(given: readonly Manifest[]) {
    for (const name of INITIAL_NAMESPACES)
      this.#put(NAMESPACES, this.#fresh(NAMESPACES, namespaceNamed(name)));
    for (const manifest of given) {
      const { object } = manifest;
      try {
        const resource = this.#served(kindOf(object));
        if (!resource) throw new Error('its kind is not served');
        const fresh = this.#fresh(resource, object);
        const isLeaving =
          isOfKind(resource, NAMESPACES) && metadataOf(object).deletionTimestamp !== undefined;
        this.#put(resource, {
          ...fresh,
          status: object.status ?? (isLeaving ? { phase: 'Terminating' } : fresh.status),
        });
      } catch (error) {
        throw errorAt(manifest, [], `a member would refuse this object: ${messageOf(error)}`);
      }
    }
  }

  resourceOf(apiVersion: string, kind: string): Promise<ServedResource | undefined> {
    const resource = this.#served({ apiVersion, kind });
    const { plural = '', namespaced = false } = resource ?? {};
    return Promise.resolve(resource && { apiVersion, kind, plural, namespaced, verbs: VERBS });
  }

  get(resource: Resource, name: ObjectName): Promise<JsonObject | undefined> {
    return answer(() => {
      const object = this.#find(resource, name);
      return object && { ...object, apiVersion: resource.apiVersion };
    });
  }

  list(resource: Resource, namespace: string): Promise<readonly JsonObject[]> {
    const objects = [...this.#all(resource).values()]
      .filter((object) => !namespace || !resource.namespaced || versionOf(object).namespace === namespace)
      .sort((left, right) => compareNames(versionOf(left), versionOf(right)));
    return Promise.resolve(objects.map((object) => ({ ...object, apiVersion: resource.apiVersion })));
  }

  managedFieldsOf(): Promise<readonly Json[]> {
    return Promise.resolve([]);
  }

  create(resource: Resource, object: JsonObject, { dryRun = false } = {}): Promise<JsonObject> {
    return answer(() => {
      const { namespace, name } = versionOf(object);
      const home = resource.namespaced ? this.#find(NAMESPACES, { namespace: '', name: namespace }) : {};
      if (!home) throw notFound(NAMESPACES, namespace);
      if (stringAt(home, 'status', 'phase') === 'Terminating') {
        const cause = `unable to create new content in namespace ${namespace} because it is being terminated`;
        throw new ApiError(403, 'Forbidden', `${qualifiedName(resource)} "${name}" is forbidden: ${cause}`);
      }
      const stored = this.#fresh(resource, object);
      if (this.#find(resource, { namespace, name }))
        throw new ApiError(409, 'AlreadyExists', `${qualifiedName(resource)} "${name}" already exists`);
      return dryRun ? stored : this.#put(resource, stored);
    });
  }

  update(resource: Resource, object: JsonObject, { dryRun = false } = {}): Promise<JsonObject> {
    return answer(() => {
      const before = this.#find(resource, versionOf(object));
      if (!before) throw notFound(resource, versionOf(object).name);
      const { uid, resourceVersion } = versionOf(before);
      if (versionOf(object).resourceVersion !== resourceVersion)
        throw new ApiError(409, 'Conflict', 'the object has been modified');
      const creationTimestamp = valueAt(before, 'metadata', 'creationTimestamp');
      const status = this.#writesStatus(resource) ? object.status : before.status;
      const after = withMetadata(
        { ...storedForm(resource, object), status },
        { uid, resourceVersion, creationTimestamp },
      );
      checkUpdate(resource, before, after);
      return dryRun || jsonEqual(after, before) ? after : this.#put(resource, after);
    });
  }

  delete(resource: Resource, name: ObjectName): Promise<boolean> {
    return answer(() => {
      const object = this.#find(resource, name);
      if (!object) return true;
      const { finalizers = [], deletionTimestamp = formatTime(Date.now()) } = metadataOf(object);
      if (finalizers.length > 0) {
        this.#put(resource, withMetadata(object, { deletionTimestamp }));
        return false;
      }
      this.#all(resource).delete(keyOf(versionOf(object)));
      if (isOfKind(resource, CRDS)) for (const defined of resourcesOfCrd(object)) this.#all(defined).clear();
      if (isOfKind(resource, NAMESPACES)) this.#emptyNamespace(name.name);
      return true;
    });
  }

  #emptyNamespace(namespace: string): void {
    for (const objects of this.#objects.values())
      for (const [key, object] of objects) if (versionOf(object).namespace === namespace) objects.delete(key);
  }

  #served(kind: Kind): (Resource & { readonly hasStatusSubresource?: boolean }) | undefined {
    const matches = (resource: Resource): boolean => isOfKind(resource, kind);
    return (
      BUILT_IN_RESOURCES.find(matches) ?? [...this.#all(CRDS).values()].flatMap(resourcesOfCrd).find(matches)
    );
  }

  #writesStatus(resource: Resource): boolean {
    return this.#served(resource)?.hasStatusSubresource === false;
  }

  #all(kind: Kind): Map<string, JsonObject> {
    const objects = this.#objects.get(groupKindOf(kind)) ?? new Map<string, JsonObject>();
    this.#objects.set(groupKindOf(kind), objects);
    return objects;
  }

  #find(resource: Resource, { namespace, name }: ObjectName): JsonObject | undefined {
    // This throws for a name that no request can hold, as the client does.
    objectPath(resource, { namespace, name });
    return this.#all(resource).get(keyOf({ namespace: resource.namespaced ? namespace : '', name }));
  }

  #fresh(resource: Resource, object: JsonObject): JsonObject {
    const status = this.#writesStatus(resource) ? object.status : initialStatus(resource);
    const uid = `00000000-0000-4000-8000-${String(++this.#revision).padStart(12, '0')}`;
    return withMetadata(
      { ...storedForm(resource, object), status },
      { uid, creationTimestamp: formatTime(Date.now()) },
    );
  }

  #put(resource: Resource, object: JsonObject): JsonObject {
    const { status, ...content } = withMetadata(object, { resourceVersion: String(++this.#revision) });
    const stored = status === undefined ? content : { ...content, status };
    this.#all(resource).set(keyOf(versionOf(stored)), stored);
    return stored;
  }
}

export const IN_MEMORY: MemberBackend = {
  isServer: false,
  withMember: async (objects, use) => use(new MemoryStore(objects)),
};
