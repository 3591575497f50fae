import type { PreviewFlags } from '../preview-flags.js';

export interface DiffFlags extends PreviewFlags {
  readonly output: 'text' | 'json';
  readonly showStale: boolean;
}
