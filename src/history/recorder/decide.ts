import { HUB_REPORTER } from '../event.js';
import type { EventRow, ReplicaName } from '../store/events.js';
import type { Latest } from '../store/latest.js';
import { describeReplica, type Observation, type TemplateUpdate } from './observation.js';

/** The agents' own words for these events. */
const POLICY_REMOVED = 'The policy was removed because the parent policy no longer applies to this cluster';
const TEMPLATE_REMOVED = 'The policy was removed from the parent policy';
const AFTER_MICROS = 1000n;

export type RowIds = Pick<EventRow, 'clusterId' | 'policyId' | 'parentId'>;

interface RecordingDecision {
  readonly rows: readonly EventRow[];
  /** For each template whose reports may have rolled off unseen, its replica. */
  readonly gaps: readonly ReplicaName[];
}

export function needsLatest({ updates, present }: Observation): boolean {
  return (
    present !== undefined ||
    (updates?.templates.some(({ verdict, fullSince }) => verdict !== undefined || fullSince !== undefined) ??
      false)
  );
}

/**
 * Turns observations into events, in order. What has no time of its own, a verdict or a removal, is an event
 * only where it differs from the latest state, so seeing it again adds nothing.
 */
export function decideEvents(
  observations: readonly Observation[],
  stored: readonly Latest[],
  idsOf: (observation: Observation, template: TemplateUpdate) => RowIds | undefined,
): RecordingDecision {
  const states = new Map<string, Map<string, Latest>>();
  const statesOf = (replica: ReplicaName): Map<string, Latest> => {
    const key = describeReplica(replica);
    const state = states.get(key) ?? new Map<string, Latest>();
    states.set(key, state);
    return state;
  };
  for (const latest of stored) statesOf(latest).set(latest.template, latest);

  const rows: EventRow[] = [];
  const gaps: ReplicaName[] = [];
  for (const observation of observations) {
    const { replica, at, updates, present } = observation;
    const state = statesOf(replica);
    const add = (
      event: Omit<EventRow, keyof ReplicaName | 'metadata' | 'reportedBy'>,
      metadata: EventRow['metadata'] = null,
    ): void => {
      const row = { ...event, ...replica, metadata, reportedBy: HUB_REPORTER };
      rows.push(row);
      if (row.time >= (state.get(row.template)?.time ?? row.time)) state.set(row.template, row);
    };
    // A cluster's clock may be ahead of ours, and the event must still come last.
    const nowAfter = (latest: Latest | undefined): bigint =>
      latest && latest.time + AFTER_MICROS > at ? latest.time + AFTER_MICROS : at;

    for (const template of updates?.templates ?? []) {
      const { name, reports, verdict, fullSince } = template;
      const [ids, latest] = [idsOf(observation, template), state.get(name)];
      if (!ids) continue;
      if (fullSince !== undefined && latest && latest.time + AFTER_MICROS < fullSince) gaps.push(replica);
      for (const report of reports) add({ ...ids, ...report, template: name }, report.metadata);
      if (verdict && verdict !== latest?.compliance) {
        add({
          ...ids,
          template: name,
          compliance: verdict,
          message: `The policy's status is ${verdict}`,
          time: nowAfter(latest),
        });
      }
    }
    for (const latest of present ? [...state.values()] : []) {
      if (latest.compliance === 'Disabled' || (present !== 'removed' && present?.includes(latest.template)))
        continue;
      add({
        ...latest,
        compliance: 'Disabled',
        message: present === 'removed' ? POLICY_REMOVED : TEMPLATE_REMOVED,
        time: nowAfter(latest),
      });
    }
  }
  return { rows, gaps };
}
