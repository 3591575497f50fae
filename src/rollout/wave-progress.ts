import type { WaveStatus } from '../api/rollout-status.js';
import { countOf, type Wave } from '../api/rollout.js';
import { formatMicroTime, parseTime } from '../api/time.js';
import { digestOf } from '../hub/cached-policy.js';
import { MILLISECOND, parseDuration } from '../templates/go/time/duration-text.js';
import { decideApproval } from './approval.js';
import type { ClusterFacts, ClusterProgress } from './cluster-progress.js';

export type WaveCluster = ClusterFacts & ClusterProgress;

/** One that cannot be read never ends, which holds a change and fails nobody. */
export function millisOf(duration: string | undefined, absent: number): number {
  if (duration === undefined) return absent;
  const nanos = parseDuration(duration);
  return typeof nanos === 'bigint' ? Number(nanos / MILLISECOND) : Infinity;
}

export const inState = (
  clusters: readonly WaveCluster[],
  ...states: readonly ClusterProgress['state'][]
): WaveCluster[] => clusters.filter(({ state }) => states.includes(state));

/** Those that block, and whose success rests on a verdict that has yet to be confirmed. */
export const unconfirmedOf = (clusters: readonly WaveCluster[]): WaveCluster[] =>
  inState(clusters, 'succeeded').filter(
    ({ blocks, replicas }) => blocks && replicas.some(({ isUnconfirmed }) => isUnconfirmed),
  );

export interface WaveOutcome {
  readonly status: WaveStatus;
  readonly admitted: readonly WaveCluster[];
  readonly soakEnds: number;
}

/** Where one wave stands among the others. */
interface WaveContext {
  /** Every earlier wave has succeeded. */
  readonly isOpen: boolean;
  /** No further cluster may be admitted for now. */
  readonly isStopped: boolean;
  readonly isApproved: boolean;
  /** A cluster of a later wave waits for the revision. */
  readonly isAheadOfOthers: boolean;
  readonly now: number;
}

export function decideWave(
  wave: Wave,
  members: readonly WaveCluster[],
  before: WaveStatus | undefined,
  { isOpen, isStopped, isApproved, isAheadOfOthers, now }: WaveContext,
): WaveOutcome {
  // A cluster that an earlier revision broke gets this one ahead of its wave, and so waits for no approval.
  const unserved = inState(members, 'waiting').filter(({ drifted }) => !drifted);
  const isAwaited = unserved.some(({ isBroken }) => !isBroken);
  const isUnasked = members.length === 0 || unserved.length > 0;
  const approval =
    wave.approval === 'Manual' ? decideApproval(before, { isApproved, isAwaited, isUnasked }) : undefined;
  const blocking = members.filter(({ blocks }) => blocks);
  const [waiting, inFlight] = [inState(blocking, 'waiting'), inState(blocking, 'granted', 'progressing')];
  const [succeeded, failed] = [inState(blocking, 'succeeded'), inState(blocking, 'failed')];
  const outcome = (
    phase: WaveStatus['phase'],
    admitted: readonly WaveCluster[] = [],
    soak = {},
    soakEnds = Infinity,
  ): WaveOutcome => ({
    status: {
      name: wave.name,
      phase,
      clusters: members.length,
      waiting: waiting.length,
      progressing: inFlight.length,
      succeeded: succeeded.length,
      failed: failed.length,
      approval,
      ...soak,
    },
    admitted: isStopped ? [] : admitted,
    soakEnds,
  });
  const hasPassed = before?.phase === 'Succeeded';
  if (!isOpen) return outcome(hasPassed ? 'Succeeded' : 'Pending');
  // The approval guards the later waves too, so it is still needed if those who waited for it have left.
  if (approval === 'Due' && (isAwaited || isAheadOfOthers)) return outcome('AwaitingApproval');

  const limit = Math.max(countOf(wave.maxConcurrency ?? members.length, members.length), 1);
  const bystanders = inState(members, 'waiting').filter(({ blocks }) => !blocks);
  const open = waiting.filter(({ isShut }) => !isShut);
  const unconfirmed = unconfirmedOf(succeeded).length;
  const admitted = [...open.slice(0, Math.max(limit - inFlight.length - unconfirmed, 0)), ...bystanders];
  if (hasPassed) return outcome('Succeeded', admitted);
  // A change may be the very reason that a wave's clusters have dropped out of their Placement.
  if (
    blocking.every(({ isLost }) => isLost) &&
    (before?.phase === 'Progressing' || before?.phase === 'Soaking')
  )
    return outcome('Progressing', admitted);
  if (waiting.length + inFlight.length > 0 || (isStopped && failed.length > 0))
    return outcome('Progressing', admitted);

  const soakMark = digestOf(succeeded.map(({ name, lapses }) => [name, lapses])).slice(0, 12);
  const since = (before?.soakMark === soakMark ? parseTime(before.soakingSince) : undefined) ?? now;
  const soakEnds = succeeded.length > 0 ? since + millisOf(wave.minSuccessTime, 0) : now;
  if (soakEnds <= now && unconfirmed === 0) return outcome('Succeeded', admitted);
  if (soakEnds <= now && before?.phase !== 'Soaking') return outcome('Progressing', admitted);
  return outcome('Soaking', admitted, { soakingSince: formatMicroTime(since), soakMark }, soakEnds);
}
