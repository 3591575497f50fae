import type { JsonObject } from '../api/json.js';
import type { Compliance } from '../api/policy.js';

export type EventCompliance = Compliance | 'Disabled';

/** The `reported_by` of the events that the operator records by itself. */
export const HUB_REPORTER = 'policy-propagator';

/** The id of a cluster that has no `id.k8s.io` claim. */
export const UNKNOWN_CLUSTER_ID = 'unknown';

/** Both parts tell clusters apart: many have the id `unknown`. */
export type ClusterIdentity = Readonly<{ name: string; clusterId: string }>;

/** A root policy. An empty list and an absent one are the same. */
export type ParentPolicy = Readonly<{
  name: string;
  namespace: string;
  categories: readonly string[];
  controls: readonly string[];
  standards: readonly string[];
}>;

/** One policy template at one version of its spec. */
export type PolicyVersion = Readonly<{
  kind: string;
  /** The whole `apiVersion`. */
  apiGroup: string;
  name: string;
  namespace: string | null;
  severity: string | null;
  spec: JsonObject;
}>;

export type RowId = Readonly<{ id: number }>;

export interface NewEvent {
  readonly cluster: ClusterIdentity;
  readonly parent: ParentPolicy | RowId | null;
  readonly policy: PolicyVersion | RowId;
  readonly compliance: EventCompliance;
  readonly message: string;
  /** Microseconds since the Unix epoch. */
  readonly time: bigint;
  readonly metadata: JsonObject | null;
  readonly reportedBy: string | null;
}

export type RecordOutcome =
  | {
      readonly kind: 'stored';
      readonly id: bigint;
      readonly policyId: number;
      readonly parentId: number | null;
      /** As they were stored, without secrets. */
      readonly message: string;
      readonly metadata: JsonObject | null;
    }
  | { readonly kind: 'duplicate' }
  /** The event cites rows that do not exist. */
  | { readonly kind: 'unknown-ids'; readonly parent: boolean; readonly policy: boolean }
  /** PostgreSQL refuses something in the event itself, so trying again cannot help. */
  | { readonly kind: 'unstorable'; readonly reason: string };
