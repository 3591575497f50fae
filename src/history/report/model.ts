// A compliance report, as `report -o json` writes it. It has types only. Every time is RFC 3339, in UTC.

/** How a cluster stands with a policy, or with all the policies of a control. */
export type State = 'compliant' | 'violating' | 'pending' | 'exempt' | 'unknown';

/** Time in scope, added up over clusters. */
export type Seconds = Readonly<Record<State, number>>;

export interface Shares {
  readonly seconds: Seconds;
  /** Compliant time over all time in scope, from 0 to 1. It is null where nothing was in scope. */
  readonly shareCompliant: number | null;
}

export interface Figures extends Shares {
  /** The clusters that were in scope at some time of the period. */
  readonly clusters: number;
  readonly violatingClusters: number;
  /** The clusters that were exempt from at least one of the policies. */
  readonly exemptClusters: number;
}

/** A name is empty where the policies give none. */
export interface StandardFigures extends Figures {
  readonly standard: string;
  readonly categories: readonly CategoryFigures[];
}

export interface CategoryFigures extends Figures {
  readonly category: string;
  readonly controls: readonly ControlFigures[];
}

export interface ControlFigures extends Figures {
  readonly control: string;
  /** Each is `namespace/name`. */
  readonly policies: readonly string[];
}

/** The lists in a root policy's annotations. */
export interface Classification {
  readonly standards: readonly string[];
  readonly categories: readonly string[];
  readonly controls: readonly string[];
}

/** It may begin before the report's period and end after it. */
export interface Period {
  readonly startedAt: string;
  /** It is null while the period is open. */
  readonly endedAt: string | null;
  /** Up to now while the period is open. */
  readonly seconds: number;
}

export interface Violation extends Period, Classification {
  readonly cluster: string;
  readonly policy: string;
  readonly template: string;
  readonly severity: string | null;
  readonly endedAs: 'Compliant' | 'Pending' | 'Disabled' | 'Exempt' | null;
  /** Of its first event. It is null if that has been deleted, or if messages were not asked for. */
  readonly message: string | null;
}

/** One PolicyOverride, on the clusters where it began and ended together. */
export interface Override extends Period, Classification {
  readonly clusters: readonly string[];
  readonly policy: string;
  readonly override: string;
  /** It is null if the reader may not read the PolicyOverride. */
  readonly reason: string | null;
  readonly expiresAt: string | null;
  readonly endedAs: string | null;
}

/** Time that counts as unknown for a cluster, or for all clusters where that is null. */
export interface Gap extends Period {
  readonly cluster: string | null;
  readonly cause: 'Unreachable' | 'NotRecording' | 'Pruned';
}

/** An empty list allows everything. */
export interface ReportFilter extends Classification {
  readonly clusters: readonly string[];
  /** Each is `name` or `namespace/name`. */
  readonly policies: readonly string[];
}

export interface Report {
  readonly since: string;
  /** The period ends just before this moment. */
  readonly until: string;
  readonly generatedAt: string;
  readonly filter: ReportFilter;
  /** What a reader must know in order not to misread the figures. */
  readonly notes: readonly string[];
  readonly total: Figures;
  readonly standards: readonly StandardFigures[];
  readonly policies: readonly (Figures & { readonly policy: string })[];
  readonly clusters: readonly (Shares & { readonly cluster: string })[];
  /** The total in equal steps of time, of which the first and the last may be cut short. */
  readonly timeline: readonly (Shares & { readonly since: string; readonly until: string })[];
  readonly exemptions: readonly Override[];
  /** The overrides that patch a policy. They do not change the figures. */
  readonly overrides: readonly Override[];
  readonly gaps: readonly Gap[];
  /** More than are listed, if the list has a limit. */
  readonly violationCount: number;
  /** In order of their start. Under a limit, they are those that take up most of the period. */
  readonly violations: readonly Violation[];
}
