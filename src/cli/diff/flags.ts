import type { PreviewFlags } from '../preview-flags.js';

export interface DiffFlags extends PreviewFlags {
  readonly output: 'text' | 'json' | 'markdown';
  readonly showStale: boolean;
  readonly base?: readonly string[];
  readonly live: boolean;
  readonly fieldManager?: string;
}
