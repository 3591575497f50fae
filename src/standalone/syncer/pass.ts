import type { Member } from '../providers/provider.js';
import type { SyncerContext } from './context.js';
import type { CostlyTurns } from './costly-turns.js';
import type { KeyCopy } from './key-copy.js';
import type { Pruner } from './pruning/pruner.js';
import type { Replica } from './replica.js';

/** One pass over one replica. */
export interface Pass extends SyncerContext {
  readonly replica: Replica;
  readonly keyCopy: KeyCopy;
  readonly pruner: Pruner;
  /** For what dependencies read. */
  readonly member: Member;
  readonly costlyTurns: CostlyTurns;
  /** Lets the other replicas go ahead of this pass. */
  readonly freeWorker: () => void;
  readonly signal: AbortSignal;
}
