// What the report is worked out from. Every time is in microseconds since the Unix epoch.
import type { EventCompliance } from '../event.js';
import type { Gap } from './model.js';
import type { Filing } from './outline.js';
import type { Interval } from './times.js';

export interface Template {
  readonly name: string;
  readonly severity: string | null;
}

export interface EventRecord {
  readonly time: number;
  /** Of events with one time, the one with the highest id stands. */
  readonly id: number;
  /** The policy, under the classification that the event was stored with. */
  readonly filing: Filing;
  readonly template: Template;
  readonly compliance: EventCompliance;
}

/** A policy had this classification on the hub. It takes the place of the one that its events give. */
export interface FilingRecord extends Interval {
  readonly filing: Filing;
}

export interface OverrideRecord extends Interval {
  readonly policy: string;
  readonly override: string;
  readonly effect: 'Exempt' | 'Patch';
  readonly reason: string;
  readonly expiresAt: number | null;
  readonly endedAs: string | null;
}

export interface GapRecord extends Interval {
  readonly cluster: string | null;
  /** It is null where the gap covers all of a cluster's policies. */
  readonly policy: string | null;
  readonly cause: Gap['cause'] | 'NoReport';
}

/** All that is known of one cluster, apart from its stored events. */
export interface ClusterRecords {
  readonly overrides: readonly OverrideRecord[];
  readonly gaps: readonly GapRecord[];
  /** For each template, the last of the events that retention has deleted. */
  readonly pruned: readonly EventRecord[];
}
