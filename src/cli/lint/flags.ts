import type { RepositoryFlags } from '../input-flags.js';

export interface LintFlags extends RepositoryFlags {
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
  readonly namespace?: string;
  readonly output: 'text' | 'json' | 'sarif';
}
