import type { KeyCache } from '../encryption/key-cache.js';
import type { Plans } from '../placement/plan.js';
import type { FreshInputs } from './fresh-inputs.js';
import type { ReplicaGate } from './gate-contract.js';
import type { HoldNotes } from './held-replicas.js';
import type { ReplicaHistory } from './history.js';
import type { ListedReplicas } from './listed-replicas.js';
import type { RenderCache } from './render/render-cache.js';
import type { RenderPermit } from './render/render-throttle.js';
import type { ReplicaWriter } from './write/writer.js';

/** The stages of the replica path, and what they consult. */
export interface ReplicaPath {
  readonly plans: Plans;
  readonly renders: RenderCache;
  readonly inputs: FreshInputs;
  readonly listed: ListedReplicas;
  readonly gate: ReplicaGate;
  readonly writer: ReplicaWriter;
  readonly keys: KeyCache;
  /** Absent where nothing reads them. */
  readonly holds?: HoldNotes;
  readonly history: ReplicaHistory | undefined;
  /** This project's syncer prunes a suspended replica's objects too. The stock agent must see it enforce first. */
  readonly isStandalone: boolean;
}

export interface Pass {
  readonly signal: AbortSignal;
  readonly renderPermit: RenderPermit;
}

export interface SyncResult {
  /** Whether it delivered anything. */
  readonly wrote?: boolean;
  /** When time alone changes the decision. */
  readonly validUntil?: number;
  /** A rollback takes the policy away from the cluster, which is the deleter's work. */
  readonly isWithdrawn?: boolean;
}
