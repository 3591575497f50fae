import type { ClusterEvent, PolicyAutomation } from '../api/automation.js';
import type { ObjectVersion } from '../api/object.js';
import type { RootStatus } from '../api/policy.js';
import { formatTime, parseTime } from '../api/time.js';

/** Entries of `status.clustersWithEvent` to set, or with `null` to remove. */
export type EventChanges = ReadonlyMap<string, ClusterEvent | null>;

interface EveryEventDecision {
  /** The clusters of the one job to create, sorted. */
  readonly fire: readonly string[];
  readonly changes: EventChanges;
  /** When the first delay that matters runs out. */
  readonly wakeAt: number | undefined;
}

interface Times {
  readonly start: number;
  readonly event: number;
}

export function violatingClusters(status: RootStatus | undefined): string[] {
  const names = (status?.status ?? []).flatMap(({ clustername, compliant }) =>
    clustername && compliant === 'NonCompliant' ? [clustername] : [],
  );
  return [...new Set(names)].sort();
}

export function isOwnedBy({ owners }: PolicyAutomation, root: ObjectVersion): boolean {
  return owners.some(({ uid }) => uid === root.uid);
}

/** The entries that record a job. */
export function firedAt(clusters: readonly string[], at: number): Map<string, ClusterEvent> {
  const time = formatTime(at);
  return new Map(clusters.map((cluster) => [cluster, { automationStartTime: time, eventTime: time }]));
}

/** Whether each cluster has an entry as a job leaves it. No cluster fires from that state. */
export function recordsRun({ events }: PolicyAutomation, clusters: readonly string[]): boolean {
  return clusters.every((cluster) => {
    const times = timesOf(events.get(cluster));
    return times !== undefined && times.event <= times.start;
  });
}

export function decideEveryEvent(
  { events, spec }: PolicyAutomation,
  violating: readonly string[],
  now: number,
): EveryEventDecision {
  const delayMs = spec.delayAfterRunSeconds * 1000;
  const fire: string[] = [];
  let wakeAt = Infinity;
  for (const cluster of violating) {
    const times = timesOf(events.get(cluster));
    if (times && (delayMs <= 0 || times.event <= times.start)) continue;
    if (times && now <= times.start + delayMs) wakeAt = Math.min(wakeAt, times.start + delayMs + 1);
    else fire.push(cluster);
  }

  const changes = new Map<string, ClusterEvent | null>(firedAt(fire, now));
  const stillViolating = new Set(violating);
  for (const [cluster, entry] of events) {
    if (stillViolating.has(cluster)) continue;
    const times = timesOf(entry);
    if (!times || delayMs <= 0 || now >= times.start + delayMs) {
      changes.set(cluster, null);
      continue;
    }
    wakeAt = Math.min(wakeAt, times.start + delayMs + 1);
    if (times.event > times.start) continue;
    // Times are whole seconds, so a recovery in the second of the run would otherwise leave no trace.
    const earliest = Math.ceil(times.start / 1000) * 1000 + 1000;
    changes.set(cluster, { ...entry, eventTime: formatTime(Math.max(now, earliest)) });
  }
  return { fire, changes, wakeAt: wakeAt === Infinity ? undefined : wakeAt };
}

function timesOf(entry: ClusterEvent | undefined): Times | undefined {
  const [start, event] = [parseTime(entry?.automationStartTime), parseTime(entry?.eventTime)];
  return start === undefined || event === undefined ? undefined : { start, event };
}
