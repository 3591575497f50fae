import type { ReportFlags } from '../hub-query-flags.js';

export interface ExplainFlags extends ReportFlags {
  readonly cluster?: string;
}

export interface PolicyArgument {
  readonly namespace?: string;
  readonly name: string;
}
