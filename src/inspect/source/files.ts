import { messageOf, UserError } from '../../api/errors.js';
import { indexBy, type Index } from '../../api/index-by.js';
import { isJsonArray, objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { keyOf, metadataOf, versionOf, type ObjectName } from '../../api/object.js';
import {
  groupOf,
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  PLACEMENTS,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_ROLLOUTS,
  POLICY_SETS,
  SYNC_TARGETS,
  type Resource,
} from '../../api/resources.js';
import { OWNER_LABEL } from '../../api/sync-target-names.js';
import { parseSyncTarget } from '../../api/sync-target.js';
import { KEY_SECRET_NAME } from '../../api/well-known.js';
import { applied, appliedInsteadOf, type Applied } from './apply/apply.js';
import { clusterFor } from './joined-clusters.js';
import { labelIndexOf } from './label-index.js';
import type { Filter, ObjectSource } from './object-source.js';

export interface FileObject {
  readonly object: JsonObject;
  readonly file: string;
}

export interface ApplyOptions {
  /** The field manager that will apply the files, for objects whose own records leave that open. */
  readonly fieldManager?: string;
  /** Another version of the same files. The objects and fields that only it has are taken to be absent. */
  readonly otherTree?: readonly FileObject[];
}

const DOUBTS_NAMED = 8;

function describeDoubt(subject: string, { fields, reason }: NonNullable<Applied['doubt']>): string {
  const rest = fields.length - DOUBTS_NAMED;
  const named = fields.slice(0, DOUBTS_NAMED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
  return `the ${subject} is taken to lose ${named}, which the files lack. That is not certain, because ${reason}: name the tool that applies it with --field-manager`;
}

type Kind = Pick<Resource, 'apiVersion' | 'kind'>;

/** For when there is no hub to ask. Any other kind is taken to be namespaced. */
const CLUSTER_SCOPED = new Set(
  `APIService ClusterClaim ClusterManagementAddOn ClusterRole ClusterRoleBinding ClusterVersion
  CustomResourceDefinition IngressClass MaintenanceWindow ManagedCluster ManagedClusterSet
  MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass RuntimeClass StorageClass
  SyncTarget ValidatingWebhookConfiguration`.split(/\s+/),
);

function kindKeyOf({ apiVersion, kind }: Kind): string {
  return `${groupOf({ apiVersion })}/${kind}`;
}

function kindOf(object: JsonObject): Kind {
  return { apiVersion: stringAt(object, 'apiVersion') ?? '', kind: stringAt(object, 'kind') ?? '' };
}

export function guessResource(apiVersion: string, kind: string): Resource {
  return { apiVersion, kind, plural: '', namespaced: !CLUSTER_SCOPED.has(kind) };
}

function isCluster(kind: Kind): boolean {
  return kindKeyOf(kind) === kindKeyOf(MANAGED_CLUSTERS);
}

/** No template function but `lookup` reads these. */
const LOOKUP_ONLY: ReadonlySet<string> = new Set(
  [POLICIES, POLICY_SETS, PLACEMENT_BINDINGS, PLACEMENTS, POLICY_OVERRIDES, POLICY_ROLLOUTS].map(kindKeyOf),
);

function filterKeyOf(kind: Kind, namespace = '', name = ''): string {
  return JSON.stringify([kindKeyOf(kind), namespace, name]);
}

/** The objects that a user is about to apply. */
export class Files {
  /** Each object is listed under every filter that it passes. */
  readonly #byFilter: Index<FileObject>;
  readonly #namespace: string;
  readonly #homes: ReadonlySet<string>;
  /** The namespaces of the objects that a template can read without `lookup`. */
  readonly #dataHomes: ReadonlySet<string>;
  /** Some object can be read by the templates of any namespace. */
  readonly #hasShared: boolean;

  readonly #fieldManager: string | undefined;
  readonly #other: Files | undefined;
  readonly #doubts = new Set<string>();

  /** `namespace` is for the objects that name none. */
  constructor(
    objects: readonly FileObject[],
    namespace: string,
    { fieldManager, otherTree }: ApplyOptions = {},
  ) {
    this.#fieldManager = fieldManager;
    this.#other = otherTree && new Files(otherTree, namespace);
    this.#namespace = namespace;
    // One without a name is such as a Kustomization, which no hub stores.
    const named = objects.filter(({ object }) => valueAt(object, 'metadata', 'name') !== undefined);
    this.#byFilter = indexBy(named, ({ object }) =>
      ['', this.#homeOf(object)].flatMap((home) =>
        ['', versionOf(object).name].map((name) => filterKeyOf(kindOf(object), home, name)),
      ),
    );
    this.#homes = new Set(named.map(({ object }) => this.#homeOf(object)));
    const data = named.filter(({ object }) => !LOOKUP_ONLY.has(kindKeyOf(kindOf(object))));
    this.#dataHomes = new Set(data.map(({ object }) => this.#homeOf(object)));
    this.#hasShared = named.some(
      ({ object }) =>
        object.kind === MANAGED_CLUSTERS.kind ||
        object.kind === SYNC_TARGETS.kind ||
        versionOf(object).name === KEY_SECRET_NAME,
    );
  }

  /** In the order given, each in its namespace. The filter's selector is not applied. */
  of(resource: Omit<Resource, 'plural'>, filter?: Filter): FileObject[] {
    return this.#passing(resource, filter).map(({ object, file }) => {
      const namespace = resource.namespaced ? this.#homeOf(object) : undefined;
      return { file, object: { ...object, metadata: { ...objectAt(object, 'metadata'), namespace } } };
    });
  }

  /** Whether the files decide the fate of such an object, which includes one that they delete. */
  has(resource: Omit<Resource, 'plural'>, filter?: Filter): boolean {
    if (isCluster(resource) && this.has(SYNC_TARGETS, filter)) return true;
    return this.#passing(resource, filter).length > 0 || this.#other?.has(resource, filter) === true;
  }

  /** Whether only the other tree has the object. */
  deletes(resource: Omit<Resource, 'plural'>, name: ObjectName): boolean {
    const inOther = this.#other ? this.#other.#passing(resource, name) : [];
    return inOther.length > 0 && this.#passing(resource, name).length === 0;
  }

  /** What had to be assumed about the objects that have been read so far. */
  get doubts(): string[] {
    return [...this.#doubts].sort();
  }

  /** Whether a template that is confined to this namespace, or to none, could depend on one of the objects. */
  reach(namespace: string | undefined, callsLookup: boolean): boolean {
    if (this.#other?.reach(namespace, callsLookup)) return true;
    const homes = callsLookup ? this.#homes : this.#dataHomes;
    return namespace === undefined ? homes.size > 0 : this.#hasShared || homes.has(namespace);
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
    const overlaid = async (resource: Resource, filter: Filter): Promise<JsonObject[]> => {
      // A file may change the labels that a selector looks at, and only a whole object shows what it would lose.
      const present = (await hub?.find(resource, { ...filter, selector: '', metadataOnly: false })) ?? [];
      const byKey = new Map(
        present
          .filter((object) => !this.deletes(resource, versionOf(object)))
          .map((object) => [keyOf(versionOf(object)), object]),
      );
      // Of two objects with one name, the later replaces the earlier.
      const wanted = new Map(
        this.of(resource, filter).map(({ object }) => [keyOf(versionOf(object)), object]),
      );
      for (const [key, object] of wanted) {
        const result = this.parse(resource, object, () => this.#apply(resource, object, byKey.get(key)));
        byKey.set(key, hub || object.status === undefined ? result : { ...result, status: object.status });
      }
      if (isCluster(resource) && this.has(SYNC_TARGETS, filter))
        this.#followTargets(byKey, await overlaid(SYNC_TARGETS, { name: filter.name }));
      return [...byKey.values()];
    };
    const lists = new Map<string, Promise<(selector: string) => JsonObject[]>>();
    return {
      resourceOf: hub?.resourceOf ?? ((apiVersion, kind) => Promise.resolve(guessResource(apiVersion, kind))),
      find: async (resource, filter) => {
        const { namespace, name, selector } = filter;
        if (!this.has(resource, filter)) return hub ? hub.find(resource, filter) : [];
        if (!selector) return overlaid(resource, filter);
        const key = resource.apiVersion + filterKeyOf(resource, namespace, name);
        const list = lists.get(key) ?? overlaid(resource, filter).then(labelIndexOf);
        lists.set(key, list);
        return (await list)(selector);
      },
    };
  }

  /** Does to the clusters what the operator would do for the files' SyncTargets. */
  #followTargets(clusters: Map<string, JsonObject>, targets: readonly JsonObject[]): void {
    for (const [name, cluster] of clusters) {
      const isJoined = stringAt(cluster, 'metadata', 'labels', OWNER_LABEL) === name;
      if (isJoined && this.deletes(SYNC_TARGETS, { namespace: '', name })) clusters.delete(name);
    }
    for (const object of targets.filter((one) => this.has(SYNC_TARGETS, versionOf(one)))) {
      const target = this.parse(SYNC_TARGETS, object, parseSyncTarget);
      clusters.set(target.name, clusterFor(target, clusters.get(target.name), Date.now()));
    }
  }

  #apply(resource: Resource, wanted: JsonObject, current: JsonObject | undefined): JsonObject {
    const name = versionOf(wanted);
    const { object, doubt }: Applied = this.#other
      ? { object: appliedInsteadOf(wanted, current, this.#other.of(resource, name).at(-1)?.object) }
      : applied(wanted, current, this.#fieldManager);
    metadataOf(object);
    if (doubt) this.#doubts.add(describeDoubt(`${resource.kind} ${keyOf(name)}`, doubt));
    return object;
  }

  #homeOf(object: JsonObject): string {
    return versionOf(object).namespace || this.#namespace;
  }

  #passing(resource: Omit<Resource, 'plural'>, { namespace, name }: Filter = {}): readonly FileObject[] {
    return namespace && !resource.namespaced ? [] : this.#byFilter(filterKeyOf(resource, namespace, name));
  }
}

export function hasDecisions(object: JsonObject): boolean {
  return isJsonArray(valueAt(object, 'status', 'decisions'));
}
