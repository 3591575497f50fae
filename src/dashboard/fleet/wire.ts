// What the server and the page say to each other about the fleet. It has types only.
import type { Classification } from '../../history/report/model.js';

/** One letter, so that a row of 3,000 cells is a short string. */
export type CellState =
  | '.' // Not placed.
  | 'c' // Compliant.
  | 'n' // NonCompliant.
  | 'p' // Pending.
  | 'w' // Placed, and awaiting a report, or a replica that a rollout holds back.
  | 'e'; // A delivery failure: a template error, no replica, or an unavailable cluster.

/** What else is true of a cell, beside its state. It can have several. */
export type Mark =
  | 'held' // A rollout or a maintenance window keeps a change, a first delivery or a removal from it.
  | 'rolled-back' // A rollback has put its earlier content back, or leaves it without the policy.
  | 'exempt' // The policy is bound to the cluster, and an override in force exempts it.
  | 'unreachable'; // The cluster is unavailable.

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
  /** Absent where the policy's annotations name no standard, category or control. */
  readonly classification?: Classification;
  /** A `CellState` for each of the snapshot's clusters, in their order. */
  readonly cells: string;
  /**
   * A hexadecimal digit for each of those clusters: the sum of 1 for held, 2 for rolled back, 4 for exempt and 8 for
   * unreachable. Absent where no cell has a mark.
   */
  readonly marks?: string;
}

/** The `data` of each server-sent event from `GET api/live`. A snapshot comes first, and may come again. */
export type LiveMessage =
  | {
      readonly kind: 'snapshot';
      readonly user: string;
      readonly clusters: readonly ClusterRow[];
      readonly policies: readonly PolicyRow[];
    }
  | {
      readonly kind: 'cells';
      /** Each is a policy's index, a cluster's index and the new state. */
      readonly cells: readonly (readonly [number, number, CellState])[];
      /** The same, with the new sum of the cell's marks. Absent where no marks have changed. */
      readonly marks?: readonly (readonly [number, number, number])[];
    };
