import type { RepositoryFlags } from '../input-flags.js';
import type { TemplateFlags } from '../template-flags.js';

export interface TestFlags extends RepositoryFlags, TemplateFlags {
  readonly filename?: readonly string[];
  readonly namespace: string;
  readonly output: 'text' | 'junit';
  readonly server: boolean;
}
