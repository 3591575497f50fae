import type { Json, JsonObject } from '../../api/json.js';
import type { ObjectName } from '../../api/object.js';
import type { PlannedChange } from '../../api/policy-plan.js';
import type { Compliance } from '../../api/policy.js';
import type { Resource } from '../../api/resources.js';
import type { ServedResource } from '../../kube/discovery.js';
import type { Logger } from '../../runtime/logger.js';

/** How often to look again for what no watch tells of, such as a kind that the member lacks. */
export const RECHECK_MS = 5000;

/** Objects come with `apiVersion` and `kind`, without managed fields. They are shared, and must not be changed. */
export interface MemberReader {
  get(resource: Resource, name: ObjectName): Promise<JsonObject | undefined>;
  /** In order of namespace and name. The empty namespace stands for all. */
  list(resource: Resource, namespace: string): Promise<readonly JsonObject[]>;
}

/** The part of a kind's objects that a provider needs, for objects that must not be cached whole. */
export interface Projection {
  /** Projections of one resource that have the same name share their watches, so they must be the same. */
  readonly name: string;
  readonly resource: Resource;
  /** An object that fails this counts as absent. */
  keep(object: JsonObject): boolean;
  /** It must not throw. */
  project(object: JsonObject): JsonObject;
}

/**
 * A member cluster, for the length of one evaluation. Writes use strict field validation. A request rejects with
 * the server's own error only if the member is otherwise answering, and else with a connection error.
 */
export interface Member {
  /** `undefined` where the member does not serve the kind. */
  resourceOf(apiVersion: string, kind: string): Promise<ServedResource | undefined>;
  /** May answer from a cache. The template is evaluated again when anything that it read here changes. */
  readonly watched: MemberReader;
  /** As `watched.list`, but on a watch of its own, whose cache holds only what the projection returns. */
  listProjected(projection: Projection, namespace: string): Promise<readonly JsonObject[]>;
  /** Always asks the server, and follows nothing. */
  readonly live: MemberReader;
  /** The object's `managedFields` as the server has them now, which the readers leave out. */
  managedFieldsOf(resource: Resource, name: ObjectName): Promise<readonly Json[]>;
  create(
    resource: Resource,
    object: JsonObject,
    options?: { readonly dryRun?: boolean },
  ): Promise<JsonObject>;
  /** Holds only for the object's `resourceVersion`. */
  update(
    resource: Resource,
    object: JsonObject,
    options?: { readonly dryRun?: boolean },
  ): Promise<JsonObject>;
  /**
   * Deletes only the object with this uid, and this version if one is given. Its dependents follow in the
   * background. Resolves to false while a finalizer holds it.
   */
  delete(
    resource: Resource,
    object: ObjectName & { readonly uid: string; readonly resourceVersion?: string },
  ): Promise<boolean>;
}

/** One object on a member. The namespace is empty for a cluster-scoped one. */
export type OwnedObject = Readonly<{
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  uid: string;
  /** A policy made it. Otherwise it counts as having been there before. */
  created?: boolean;
  /** Its name or namespace was made from a secret, and goes in no message. */
  nameIsSensitive?: boolean;
}>;

/** Objects that a template wants to exist. A part that is absent could be anything. */
export interface Want {
  readonly group?: string;
  readonly kind?: string;
  /** Empty for a cluster-scoped object. */
  readonly namespace?: string;
  readonly name?: string;
  /** Otherwise the template may want it, and an error keeps that from being known. */
  readonly isCertain: boolean;
}

export interface Report {
  readonly compliance: Compliance;
  /** It goes to the hub, so it must hold no secret. `<compliance>; ` is put in front unless it is there. */
  readonly message: string;
}

export interface Change extends PlannedChange {
  /** The object is to be created in a namespace that the member lacks. */
  readonly lacksNamespace?: boolean;
}

/** What enforcing would do about a template's violations. */
export interface Plan {
  readonly changes: readonly Change[];
  /** How many more there are. */
  readonly omitted?: number;
}

export interface Evaluation {
  /** The cluster's name on the hub. */
  readonly cluster: string;
  readonly replica: string;
  /**
   * With the policy's `remediationAction` in place. Encrypted values are still encrypted. It is the same object
   * for as long as the policy is unchanged.
   */
  readonly definition: JsonObject;
  /** Counts the changes to the definition, from 1. */
  readonly generation: number;
  /** What the last verdict gave, also from before a restart. */
  readonly state: JsonObject | undefined;
  readonly member: Member;
  /** The cluster's key and then its previous one, as far as they exist. A change evaluates again. */
  readonly keys: readonly Uint8Array[];
  /** The Secret values that stand in the definition in clear. They must not reach the provider's state. */
  readonly secrets?: readonly string[];
  /** The claims of the cluster's ManagedCluster, by name. A change to them evaluates again. */
  readonly clusterClaims?: () => Promise<ReadonlyMap<string, string>>;
  readonly now: number;
  readonly log: Logger;
  readonly signal: AbortSignal;
  /**
   * Whether the hub, asked now, still has this version of the policy. A delete must wait for a yes: the
   * definition came from a cache.
   */
  readonly isCurrent: () => Promise<boolean>;
  /**
   * Says that the template wants the object with this uid. If a template has given that object up, it is returned,
   * and becomes this template's once the verdict lists it as owned.
   */
  readonly inherit?: (uid: string) => OwnedObject | undefined;
  /** Objects that another template has given up and that `wants` named. `inherit` gives each of them. */
  readonly handedOver?: readonly OwnedObject[];
  /** Objects that this template has released, and that the member refuses to delete. */
  readonly unpruned?: readonly OwnedObject[];
  /**
   * Says, at most once, that this evaluation has turned out costly, so that it makes way for the other templates on
   * the member. Resolves when it may go on.
   */
  readonly onCostly?: () => Promise<void>;
  /** Keeps the record of something done, such as a creation, even if the evaluation goes on to reject. */
  readonly remember: (progress: Pick<Verdict, 'state' | 'owned'>) => void;
}

export interface Verdict {
  /**
   * Oldest first: a repair is a violation and then a success. The last is the template's verdict, and is not
   * repeated on the hub while it and the definition stay the same. None means that there is no verdict yet.
   */
  readonly reports: readonly Report[];
  /** It is published on the hub while the verdict is a violation. Without it, the last plan of this generation stands. */
  readonly plan?: Plan;
  /** What to delete if the template is withdrawn. Without it, the last list stands. */
  readonly owned?: readonly OwnedObject[];
  /** What it owned and no longer wants. It is pruned after the delay, unless a template wants it by then. */
  readonly released?: readonly OwnedObject[];
  /** An error has kept it from telling whether it still wants all that it owns. */
  readonly partial?: boolean;
  /** Stored on the member, in a ConfigMap, so it must hold no secret. Without it, the last state stands. */
  readonly state?: JsonObject;
  /** The verdict reports an error and not the cluster's state, so what depends on it is held and not pruned. */
  readonly inconclusive?: boolean;
  /** Evaluate again after this long, whatever has changed. */
  readonly againAfterMs?: number;
  /** Unless the template is edited, do not evaluate again for this long, whatever has changed. */
  readonly restMs?: number;
}

/** Evaluates one kind of policy template on a member. */
export interface Provider {
  handles(apiVersion: string, kind: string): boolean;
  /** If true, a member that serves the kind has its own controller for it, and gets the template passed through. */
  readonly unlessServed?: boolean;
  /** False gives up all that the template owns at once, in case it is withdrawn before it is evaluated again. */
  prunes?(definition: JsonObject): boolean;
  /**
   * What the template wants now, by live reads and with no write. It is asked before anything is pruned, and may
   * leave out what `matters` rejects. It is also asked about a template that no provider handles, whose kind may be
   * mistyped. Without it, a template wants what it owns.
   */
  wants?(evaluation: Evaluation, matters: (want: Want) => boolean): Promise<readonly Want[]>;
  /**
   * Rejects if it cannot tell, as when the member does not answer. It is then retried, and a Compliant verdict
   * lapses meanwhile.
   */
  evaluate(evaluation: Evaluation): Promise<Verdict>;
}
