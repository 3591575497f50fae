import type { ObjectName } from '../api/object.js';
import type { Digests } from '../hub/cached-policy.js';
import type { RootContent } from '../placement/plan.js';
import type { ClusterTarget } from '../placement/targets.js';
import type { ShutWindow } from '../placement/windows/timetable.js';
import type { ChangedSource } from '../templates/resolvers/changed-source.js';
import type { Gates, HoldReason } from './decide/hold.js';
import type { SavedReplica } from './saved-replica.js';

/** One replica, and the root that it is of. The uid is empty for a root that is gone. */
export interface ReplicaRef {
  readonly key: string;
  readonly cluster: string;
  readonly content: { readonly root: ObjectName & { readonly uid: string } };
}

/** One replica that a plan wants. */
export interface WantedReplica extends ReplicaRef {
  readonly content: RootContent;
  readonly target: ClusterTarget;
}

/** What the latest render of a governed replica came to, as its rollout needs to know it. */
export interface PendingChange extends WantedReplica {
  /** `kept` has a template error and leaves the last good replica. `unbuilt` could not be rendered for now. */
  readonly state: 'delivered' | 'waiting' | 'kept' | 'unbuilt';
  /** Of its content. Absent if it is unbuilt. */
  readonly digest?: string;
  /** What the hub holds, once it is written. */
  readonly stored?: Digests;
  /** Its first template error. */
  readonly error?: string;
  /** Whether a cluster could quote a secret in its report on this content. */
  readonly holdsSecrets?: boolean;
  /** The maintenance window that keeps it from the cluster, whatever its rollout says. */
  readonly shut?: ShutWindow;
}

/** A rollout's permission to write one content to one replica. */
export interface WritePermit {
  readonly digest: string | undefined;
  /** Absent where the cluster has had this content all along, and may only have it repaired. */
  readonly revision: number | undefined;
}

/** Gives the saved text of what a cluster had, or `undefined` if it had no replica. That takes work, so it is lazy. */
export type EarlierReplica = () => string | undefined;

/** A rollout's order to undo a revision on one replica. It stands until the next revision. */
export interface RestoreOrder {
  readonly revision: number;
  /** Of the content that was rolled back. */
  readonly digest: string | undefined;
  /** Stands for that digest in the replica's receipt. */
  readonly mark: () => string | undefined;
  /** What the cluster is to have again, or `undefined` if it had no replica. */
  readonly earlier: () => SavedReplica | undefined;
  /** No plan wants the replica. Its policy left the rollout's set with the revision. */
  readonly isLeaving: boolean;
  /** The cluster had no replica, and so loses this one. */
  readonly removes: boolean;
}

export interface GateFacts extends Gates {
  readonly permit: WritePermit | undefined;
  readonly restore?: RestoreOrder;
  /** Of the last change that was reported for the replica, unless that has been retracted. */
  readonly reportedDigest?: string;
  /** The policy has left its rollout's set, which removes it only with the revision that is under way. */
  readonly isLeaving?: boolean;
  /** The rollout has been told what the replica has. */
  readonly hasEarlier?: boolean;
  /** The cluster's replicas may have had their enforcement suspended. */
  readonly maySuspend?: boolean;
  readonly isRemovalPermitted: boolean;
}

/** How the replica path and the rollouts inform each other. Neither side calls on the other to write. */
export interface ReplicaGate {
  factsOf(root: ObjectName, replicaKey: string): GateFacts;
  /** The subscriber hears of each key whose facts may have changed. Returns the way to unsubscribe. */
  subscribe(subscriber: (replicaKey: string) => void): () => void;
  /** A change that has yet to be written comes with what it would replace. */
  report(change: PendingChange, earlier?: EarlierReplica): void;
  /** For a replica that `isLeaving`, and has yet to be removed. */
  reportLeaving(root: ObjectName, replicaKey: string, earlier: EarlierReplica): void;
  /** The key's last report is out of date, and another is coming. `source` is the object whose change caused that. */
  retract(replicaKey: string, source?: ChangedSource): void;
  /** The key is no longer wanted, or is another shard's. */
  forget(replicaKey: string): void;
  noteHold(root: ObjectName, change: 'write' | 'removal', reason: HoldReason): void;
}
