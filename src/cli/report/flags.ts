import type { DatabaseFlags } from '../history/flags.js';

export interface ComplianceReportFlags extends DatabaseFlags {
  /** Microseconds since the Unix epoch. */
  readonly since?: bigint;
  readonly until?: bigint;
  readonly standard: readonly string[];
  readonly category: readonly string[];
  readonly control: readonly string[];
  readonly cluster: readonly string[];
  readonly policy: readonly string[];
  readonly limit?: number;
  readonly output: 'table' | 'json' | 'csv' | 'html';
}
