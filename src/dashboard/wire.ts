// What the dashboard's server and its page say to each other. It has types only.
import type { Explanation } from '../inspect/explain/explanation.js';

/** One letter, so that a row of 3,000 cells is a short string. */
export type CellState =
  | '.' // Not placed.
  | 'c' // Compliant.
  | 'n' // NonCompliant.
  | 'p' // Pending.
  | 'w' // Placed, and awaiting a report, or a replica that a rollout holds back.
  | 'e'; // A delivery failure: a template error, no replica, or an unavailable cluster.

export interface ClusterRow {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
}

/** Of the PolicyRollout that governs a policy. */
export interface RolloutBadge {
  readonly phase:
    'Complete' | 'Progressing' | 'AwaitingApproval' | 'Paused' | 'Halted' | 'RolledBack' | 'Invalid';
  readonly wave?: string;
  readonly removalsHeld: boolean;
  /** A hub template fails for some cluster, which keeps the replica that it had. */
  readonly keepsLastGood?: boolean;
}

export interface PolicyRow {
  /** `namespace/name`. */
  readonly key: string;
  readonly remediationAction: string;
  readonly disabled: boolean;
  readonly rollout?: RolloutBadge;
  /** A `CellState` for each of the snapshot's clusters, in their order. */
  readonly cells: string;
}

/** Of the viewer's own cells. */
export interface TrendPoint {
  /** Milliseconds since the Unix epoch. */
  readonly time: number;
  readonly compliant: number;
  readonly nonCompliant: number;
  readonly other: number;
}

/** The `data` of each server-sent event from `GET api/live`. A snapshot comes first, and may come again. */
export type LiveMessage =
  | {
      readonly kind: 'snapshot';
      readonly user: string;
      readonly clusters: readonly ClusterRow[];
      readonly policies: readonly PolicyRow[];
    }
  /** Each is a policy's index, a cluster's index and the new state. */
  | { readonly kind: 'cells'; readonly cells: readonly (readonly [number, number, CellState])[] };

/** `GET api/trend?hours=N`. Without a database it reaches back only to the start of the process. */
export interface Trend {
  readonly source: 'database' | 'memory';
  readonly points: readonly TrendPoint[];
}

/** `GET api/cell?policy=KEY&cluster=NAME`. */
export interface CellDetail {
  readonly explanation: Explanation;
  /** From the database, newest first. Absent without one. */
  readonly history?: readonly {
    readonly time: string;
    readonly template: string;
    readonly compliance: string;
    readonly message: string;
  }[];
}

/** The body of every refusal. A 401 means that the viewer must sign in. */
export interface Refusal {
  readonly message: string;
}

/**
 * The body of `POST api/session`, which signs in. `DELETE api/session` signs out. A link that ends in
 * `#token=...` has the page do the former, and a fragment reaches no server's log.
 */
export interface SignIn {
  readonly token: string;
}
