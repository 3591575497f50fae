import type { KeySecret } from '../../encryption/key-secret.js';
import type { Informer } from '../../runtime/cache/informer.js';
import type { MemberCache } from '../member-cache/member-cache.js';
import type { Checkpoint } from './checkpoint.js';
import type { Inventory } from './inventory.js';
import type { SyncerMetrics } from './metrics.js';
import type { SyncerOptions } from './options.js';
import type { Replica, ReplicaIndex } from './replica.js';
import type { TemplateStates } from './template-states.js';

/** What the parts of one cluster's syncer share. */
export interface SyncerContext {
  readonly options: SyncerOptions;
  readonly replicas: Informer<Replica, ReplicaIndex>;
  readonly keys: Informer<KeySecret>;
  readonly cache: MemberCache;
  readonly inventory: Inventory;
  readonly checkpoint: Checkpoint;
  readonly templateStates: TemplateStates;
  readonly metrics: SyncerMetrics;
}
