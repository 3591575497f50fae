import type { PreviewFlags } from '../preview-flags.js';

export interface RenderFlags extends PreviewFlags {
  readonly cluster: readonly string[];
  readonly live: boolean;
  readonly output: 'yaml' | 'json' | 'name';
}
