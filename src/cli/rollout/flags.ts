import type { HubFlags } from '../hub-flags.js';
import type { ReportFlags } from '../hub-query-flags.js';

export interface RolloutStatusFlags extends ReportFlags {
  readonly watch?: boolean;
  /** In milliseconds. Zero is no limit. */
  readonly timeout?: number;
  readonly revision?: number;
}

export interface HistoryFlags extends ReportFlags {
  readonly revision?: number;
}

export interface UndoFlags extends HubFlags {
  readonly now?: boolean;
  readonly revision?: number;
  /** In milliseconds. Zero is no limit. */
  readonly timeout?: number;
}

export interface ApproveFlags extends HubFlags {
  readonly wave?: string;
  readonly removals?: boolean;
  readonly revision?: number;
}
