// What a maintenance window means for one replica, beside holding its changes.
import { conditionsOf } from '../../api/conditions.js';
import { dropsPruningTemplate } from '../../api/enforcement.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import type { Policy, PolicySpec } from '../../api/policy.js';
import { formatTime, parseTime } from '../../api/time.js';
import { windowNoteOf, type WindowNote } from '../../api/window-note.js';
import type { CachedPolicy } from '../../hub/cached-policy.js';
import type { Receipt } from '../../hub/rollout-receipt.js';
import type { ShutWindow } from '../../placement/windows/timetable.js';

/** A cluster that has been registered for longer is not new, even if it has no policy. */
const NEW_CLUSTER_MS = 24 * 3_600_000;
/** How long a new cluster goes on getting policies, and how long what has passed a shut window is enforced. */
const PASSAGE_MS = 10 * 60_000;
/** How long an agent is given to see that a replica enforces again. */
export const RESUME_MS = 10_000;

export function isRecentlyJoined(cluster: JsonObject | undefined, now: number): boolean {
  const joined = conditionsOf(cluster).find(({ type }) => type === 'ManagedClusterJoined');
  const times = [stringAt(cluster, 'metadata', 'creationTimestamp'), joined?.lastTransitionTime];
  return times.some((time) => now - (parseTime(time) ?? -Infinity) < NEW_CLUSTER_MS);
}

/** When a recently joined cluster began to get its first policies, if it still does. `notes` are of all its replicas. */
export function firstPoliciesSince(
  notes: readonly (WindowNote | undefined)[],
  now: number,
): string | undefined {
  if (notes.length === 0) return formatTime(now);
  return notes.find((note) => now - (parseTime(note?.firstAt) ?? -Infinity) < PASSAGE_MS)?.firstAt;
}

export interface WindowEffect {
  readonly isSuspended: boolean;
  /** To be noted on the replica. */
  readonly firstAt?: string;
  /** When the effect changes though the window does not. */
  readonly until?: number;
}

/** What a replica says of having passed a shut window. */
interface Passage {
  readonly firstAt?: string;
  readonly receipt?: Receipt;
}

export function windowNotesOf(replica: CachedPolicy | undefined): Passage {
  return replica?.kind === 'replica'
    ? { firstAt: replica.windowNote?.firstAt, receipt: replica.receipt }
    : {};
}

/** A first policy or a rollback that only informed would achieve nothing, so each enforces for a while. */
export function windowEffectOf(
  window: ShutWindow | undefined,
  { firstAt, receipt }: Passage,
  now: number,
): WindowEffect {
  if (!window) return { isSuspended: false };
  const endOf = (time: string | undefined): number => (parseTime(time) ?? -Infinity) + PASSAGE_MS;
  const until = Math.max(endOf(firstAt), endOf(receipt?.restored && receipt.at));
  if (until <= now) return { isSuspended: window.suspendsEnforcement };
  return {
    isSuspended: false,
    firstAt: endOf(firstAt) > now ? firstAt : undefined,
    until: window.suspendsEnforcement ? until : undefined,
  };
}

/** Whether the note says that the replica is suspended, or was until a moment ago. */
export function wasJustSuspended(note: WindowNote | undefined, now: number): boolean {
  return note?.suspended !== undefined || now - (parseTime(note?.resumedAt) ?? -Infinity) < RESUME_MS;
}

/** Whether going to `next`, or to nothing, must wait for the cluster to see enforcement resume. */
export function dropsWhileResuming(live: Policy, next: PolicySpec | undefined, now: number): boolean {
  return wasJustSuspended(windowNoteOf(live), now) && dropsPruningTemplate(live.spec, next);
}
