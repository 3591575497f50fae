import type { ReportFlags } from '../report-flags.js';

export interface StatusFlags extends ReportFlags {
  readonly allNamespaces: boolean;
}
