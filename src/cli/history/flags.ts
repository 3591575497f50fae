import type { EventCompliance } from '../../history/event.js';

export const DEFAULT_LIMIT = 50;

export interface DatabaseFlags {
  readonly databaseUrl?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace: string;
}

export interface ScrubFlags extends DatabaseFlags {
  readonly dryRun: boolean;
}

export interface HistoryFlags extends DatabaseFlags {
  readonly cluster: readonly string[];
  readonly policy?: Readonly<{ namespace?: string; name: string }>;
  readonly template: readonly string[];
  readonly compliance?: readonly EventCompliance[];
  /** Microseconds since the Unix epoch. */
  readonly since?: bigint;
  readonly until?: bigint;
  readonly limit?: number | 'all';
  readonly follow: boolean;
  readonly output: 'table' | 'json' | 'csv';
  readonly includeSpec: boolean;
}

/** Nothing is cut from a period that was asked for, or from a report. */
export function limitOf({ limit, since, output }: HistoryFlags): number | undefined {
  if (limit !== undefined) return limit === 'all' ? undefined : limit;
  return since === undefined && output !== 'csv' ? DEFAULT_LIMIT : undefined;
}
