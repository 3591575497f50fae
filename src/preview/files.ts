import { messageOf, UserError } from '../api/errors.js';
import { isJsonArray, objectAt, stringAt, valueAt, type JsonObject } from '../api/json.js';
import { keyOf, metadataOf, versionOf } from '../api/object.js';
import { groupOf, MANAGED_CLUSTERS, type Resource } from '../api/resources.js';
import { KEY_SECRET_NAME } from '../api/well-known.js';
import { applied } from './apply.js';
import { matching, type Filter, type ObjectSource } from './source.js';

export interface FileObject {
  readonly object: JsonObject;
  readonly file: string;
}

type Kind = Pick<Resource, 'apiVersion' | 'kind'>;

/** For when there is no hub to ask. Any other kind is taken to be namespaced. */
const CLUSTER_SCOPED = new Set(
  `APIService ClusterClaim ClusterManagementAddOn ClusterRole ClusterRoleBinding ClusterVersion
  CustomResourceDefinition IngressClass ManagedCluster ManagedClusterSet MutatingWebhookConfiguration
  Namespace Node PersistentVolume PriorityClass RuntimeClass StorageClass SyncTarget
  ValidatingWebhookConfiguration`.split(/\s+/),
);

function kindKeyOf({ apiVersion, kind }: Kind): string {
  return `${groupOf({ apiVersion })}/${kind}`;
}

function kindOf(object: JsonObject): Kind {
  return { apiVersion: stringAt(object, 'apiVersion') ?? '', kind: stringAt(object, 'kind') ?? '' };
}

function guessResource(apiVersion: string, kind: string): Resource {
  return { apiVersion, kind, plural: '', namespaced: !CLUSTER_SCOPED.has(kind) };
}

/** The objects that a user is about to apply. */
export class Files {
  readonly #byKind = new Map<string, FileObject[]>();
  readonly #namespace: string;

  /** `namespace` is for the objects that name none. */
  constructor(objects: readonly FileObject[], namespace: string) {
    this.#namespace = namespace;
    for (const entry of objects) {
      // Such as a Kustomization, which no hub stores.
      if (valueAt(entry.object, 'metadata', 'name') === undefined) continue;
      const key = kindKeyOf(kindOf(entry.object));
      const ofKind = this.#byKind.get(key) ?? [];
      ofKind.push(entry);
      this.#byKind.set(key, ofKind);
    }
  }

  /** In the order given, each in its namespace. The filter's selector is not applied. */
  of(resource: Omit<Resource, 'plural'>, { namespace, name }: Filter = {}): FileObject[] {
    return (this.#byKind.get(kindKeyOf(resource)) ?? []).flatMap(({ object, file }) => {
      const own = versionOf(object);
      const home = resource.namespaced ? own.namespace || this.#namespace : undefined;
      if ((name && own.name !== name) || (namespace && home !== namespace)) return [];
      return [
        { file, object: { ...object, metadata: { ...objectAt(object, 'metadata'), namespace: home } } },
      ];
    });
  }

  has(resource: Omit<Resource, 'plural'>, filter?: Filter): boolean {
    return this.of(resource, filter).length > 0;
  }

  /** Whether a template that is confined to this namespace, or to none, could depend on one of the objects. */
  reach(namespace: string | undefined): boolean {
    return [...this.#byKind.values()].flat().some(({ object }) => {
      const own = versionOf(object);
      const isShared = object.kind === MANAGED_CLUSTERS.kind || own.name === KEY_SECRET_NAME;
      return namespace === undefined || isShared || (own.namespace || this.#namespace) === namespace;
    });
  }

  /** Runs a parser on an object, and blames the file that it came from. */
  parse<T>(resource: Resource, object: JsonObject, parser: (object: JsonObject) => T): T {
    try {
      return parser(object);
    } catch (error) {
      const name = versionOf(object);
      const file = this.of(resource, name).at(-1)?.file ?? 'the hub';
      throw new UserError(`${file}: ${resource.kind} ${keyOf(name)}: ${messageOf(error)}`, { cause: error });
    }
  }

  /** The hub once the files are applied. Without a hub they stand alone, and keep their status. */
  over(hub: ObjectSource | undefined): ObjectSource {
    const apply = (object: JsonObject, current: JsonObject | undefined): JsonObject => {
      const result = applied(object, current);
      metadataOf(result);
      return hub || object.status === undefined ? result : { ...result, status: object.status };
    };
    return {
      resourceOf: hub?.resourceOf ?? ((apiVersion, kind) => Promise.resolve(guessResource(apiVersion, kind))),
      find: async (resource, filter) => {
        const own = this.of(resource, filter);
        if (own.length === 0) return hub ? hub.find(resource, filter) : [];
        // A file may change the labels that the selector looks at.
        const present = (await hub?.find(resource, { ...filter, selector: '' })) ?? [];
        const byKey = new Map(present.map((object) => [keyOf(versionOf(object)), object]));
        for (const { object } of own) {
          const key = keyOf(versionOf(object));
          byKey.set(
            key,
            this.parse(resource, object, () => apply(object, byKey.get(key))),
          );
        }
        return [...byKey.values()].filter(matching(filter));
      },
    };
  }
}

export function hasDecisions(object: JsonObject): boolean {
  return isJsonArray(valueAt(object, 'status', 'decisions'));
}
