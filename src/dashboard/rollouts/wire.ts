// What the server and the page say to each other about rollouts. It has types only.
import type { Step } from '../../inspect/rollout/step.js';
import type { RolloutBadge } from '../fleet/wire.js';

export interface WaveView {
  readonly name: string;
  readonly phase: 'Pending' | 'AwaitingApproval' | 'Progressing' | 'Soaking' | 'Succeeded';
  readonly isManual: boolean;
  /** All its clusters. Those that the revision does not change, or that never block, are in no other count. */
  readonly clusters: number;
  readonly waiting: number;
  readonly progressing: number;
  readonly succeeded: number;
  readonly failed: number;
}

export interface FailureView {
  readonly cluster: string;
  /** `namespace/name`. */
  readonly policy: string;
  readonly reason: 'NonCompliant' | 'DeadlineExceeded' | 'TemplateError' | 'Unreachable';
  /** Absent where the viewer may not read the replica. */
  readonly message?: string;
}

export interface RollbackView {
  /** It goes after the words "rolled back". */
  readonly cause: string;
  /** The revision whose content is restored, or 0 for the time before the first. */
  readonly toRevision: number;
  readonly pending: number;
  readonly restored: number;
  readonly compliant: number;
  readonly nonCompliant: number;
  readonly unrestorable: number;
  readonly unserved: number;
}

/** The counts are of all clusters. The names are only of the clusters and policies that the viewer may read. */
export interface RolloutView {
  /** `namespace/name`. */
  readonly key: string;
  readonly standing: 'needs-person' | 'under-way' | 'complete';
  /** Absent until an operator has seen the rollout. */
  readonly phase?: RolloutBadge['phase'];
  readonly revision: number;
  readonly startedAt?: string;
  readonly endedAt?: string;
  /** The name of its target, if that is a set. */
  readonly policySet?: string;
  /** Each is `namespace/name`. */
  readonly policies: readonly string[];
  readonly hiddenPolicies: number;
  readonly steps: readonly Step[];
  readonly waves: readonly WaveView[];
  readonly failed: number;
  readonly failures: readonly FailureView[];
  /** How many of the failures that the status lists are left out for lack of rights. */
  readonly hiddenFailures: number;
  /** Some of the clusters whose removal is held. */
  readonly heldRemovals: readonly string[];
  readonly rollback?: RollbackView;
  /** How many things going back leaves on the clusters. */
  readonly leftovers: number;
  /** Free text can name anything, so only a viewer who may read all clusters and all policies gets it. */
  readonly texts?: {
    readonly invalid?: string;
    readonly snapshotError?: string;
    readonly leftovers: readonly string[];
  };
}

/** The answer to `GET api/rollouts`. */
export interface RolloutList {
  /** The most urgent first. */
  readonly rollouts: readonly RolloutView[];
  /** The policies that the viewer may read, and whose rollout they may not. Each is `namespace/name`. */
  readonly forbidden: readonly string[];
}
