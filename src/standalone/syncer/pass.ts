import type { Member } from '../providers/provider.js';
import type { SyncerContext } from './context.js';
import type { CostlyEvaluationQueue } from './costly-evaluation-queue.js';
import type { KeyCopy } from './key-copy.js';
import type { Pruner } from './pruning/pruner.js';
import type { Replica } from './replica.js';

/** One pass over one replica. */
export interface SyncerPass extends SyncerContext {
  readonly replica: Replica;
  readonly keyCopy: KeyCopy;
  readonly pruner: Pruner;
  /** For what dependencies read. */
  readonly member: Member;
  readonly costlyEvaluations: CostlyEvaluationQueue;
  /** Lets the other replicas go ahead of this pass. */
  readonly freeWorker: () => void;
  readonly signal: AbortSignal;
}
