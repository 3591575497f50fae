import type { Policy } from '../api/policy.js';
import type { CachedPolicy } from '../hub/cached-policy.js';
import type { RootContent } from '../placement/plan.js';
import type { Target } from '../placement/resolve.js';

/** One replica that a plan wants. */
export interface Wanted {
  readonly key: string;
  readonly cluster: string;
  readonly content: RootContent;
  readonly target: Target;
  /** Secret values that stand in it in clear, as far as it was built. */
  readonly exposedSecrets?: readonly string[];
}

export interface Proposal extends Wanted {
  readonly replica: Policy;
  readonly existing: CachedPolicy | undefined;
  /** Whether writing it would alter anything, be it only ciphertext or history ids. */
  readonly differs: boolean;
  /** Gives a replica that is being held the history ids that it should have. */
  readonly withIds: (held: Policy, existing: CachedPolicy) => Promise<Policy>;
}

export interface Passage {
  readonly replica: Policy;
  /** The version to replace, which may be newer than the one that was proposed against. */
  readonly existing: CachedPolicy | undefined;
  readonly onWritten?: () => void;
}

export interface GateListener {
  /** The gate may now answer otherwise for this key. */
  readonly retry: (replicaKey: string) => void;
  /** The gate needs a proposal for this key, even if its replica is as it should be. */
  readonly resubmit: (replicaKey: string) => void;
}

/** What stands between a built replica and the hub. */
export interface ReplicaGate {
  listen(listener: GateListener): void;
  /** A policy, its placement or something that a template read has changed. */
  noteChange(): void;
  /** The key's last proposal is out of date, and another is coming. */
  retract(replicaKey: string): void;
  /** The key is no longer wanted. */
  forget(replicaKey: string): void;
  noteFailedBuild(wanted: Wanted): void;
  /** `undefined` holds the proposal back. */
  pass(proposal: Proposal, signal: AbortSignal): Promise<Passage | undefined>;
  mayRemove(replica: CachedPolicy, signal: AbortSignal): Promise<boolean>;
}
