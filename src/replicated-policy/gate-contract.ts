import type { ObjectName } from '../api/object.js';
import type { Digests } from '../hub/cached-policy.js';
import type { RootContent } from '../placement/plan.js';
import type { ClusterTarget } from '../placement/targets.js';
import type { Gates, HoldReason } from './decide/hold.js';

/** One replica that a plan wants. */
export interface WantedReplica {
  readonly key: string;
  readonly cluster: string;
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
}

/** A rollout's permission to write one content to one replica. */
export interface WritePermit {
  readonly digest: string | undefined;
  /** Absent where the cluster has had this content all along, and may only have it repaired. */
  readonly revision: number | undefined;
}

export interface GateFacts extends Gates {
  readonly permit: WritePermit | undefined;
  readonly isRemovalPermitted: boolean;
}

/** How the replica path and the rollouts inform each other. Neither side calls on the other to write. */
export interface ReplicaGate {
  factsOf(root: ObjectName, replicaKey: string): GateFacts;
  /** The subscriber hears of each key whose facts may have changed. Returns the way to unsubscribe. */
  subscribe(subscriber: (replicaKey: string) => void): () => void;
  report(change: PendingChange): void;
  /** The key's last report is out of date, and another is coming. */
  retract(replicaKey: string): void;
  /** The key is no longer wanted, or is another shard's. */
  forget(replicaKey: string): void;
  noteHold(root: ObjectName, change: 'write' | 'removal', reason: HoldReason): void;
}
