import type { ReportFlags } from '../hub-query-flags.js';

export interface StatusFlags extends ReportFlags {
  readonly allNamespaces: boolean;
}
