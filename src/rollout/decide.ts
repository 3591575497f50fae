import { unlessEmpty } from '../api/object.js';
import { REMAINING_WAVE, ROLLOUT_ANNOTATIONS, type RolloutStatus } from '../api/rollout-status.js';
import { asksForRetry, countOf, isApproved, type Rollout } from '../api/rollout.js';
import { formatMicroTime, formatTime, parseTime } from '../api/time.js';
import { withLateApprovals } from './approval.js';
import {
  clusterProgressOf,
  clusterProgressOfLost,
  type ClusterFacts,
  type Timing,
} from './cluster-progress.js';
import {
  decideWave,
  inState,
  millisOf,
  unconfirmedOf,
  type WaveCluster,
  type WaveOutcome,
} from './wave-progress.js';

export const MAX_LISTED = 20;
const DEFAULT_FAILURE_DELAY_MS = 30_000;
const CONFIRMATION_POLL_MS = 1000;

export interface RolloutDecision {
  readonly status: RolloutStatus;
  /** The replica keys that may be written. */
  readonly granted: readonly string[];
  /** The blocking clusters that have the revision and have not succeeded. */
  readonly unproven: readonly ClusterFacts[];
  /** When time alone changes the decision. */
  readonly validUntil: number;
}

const keysOf = (clusters: readonly WaveCluster[]): string[] =>
  clusters.flatMap(({ pending, isShut }) => (isShut ? [] : pending));

function windowStatusOf(
  clusters: readonly WaveCluster[],
): Pick<RolloutStatus, 'shutClusters' | 'nextOpening'> {
  const shut = clusters.filter(({ isShut }) => isShut);
  const opening = shut
    .map(({ replicas }) =>
      Math.max(...replicas.map((one) => (one.shut ? (one.shut.opensAt ?? Infinity) : 0))),
    )
    .reduce((soonest, time) => Math.min(soonest, time), Infinity);
  return {
    shutClusters: shut.length || undefined,
    nextOpening: opening < Infinity ? formatTime(opening) : undefined,
  };
}

/** Not by spreading both: on Node 20 that took most of a fleet's pass. */
function withProgress({ name, wave, blocks, replicas, isLost }: ClusterFacts, timing: Timing): WaveCluster {
  const clusterProgress = isLost ? clusterProgressOfLost(replicas) : clusterProgressOf(replicas, timing);
  return Object.assign(clusterProgress, { name, wave, blocks, replicas, isLost });
}

/** A revision that has completed is proven: a new cluster or a drifted replica gets it at once. */
function decideProven(
  rollout: Rollout,
  before: RolloutStatus,
  clusters: readonly WaveCluster[],
): RolloutDecision {
  const { spec } = rollout;
  const pending = keysOf(clusters);
  const isUnbuilt = clusters.some(({ replicas }) => replicas.some(({ state }) => state === 'unbuilt'));
  const isWaiting = isUnbuilt || clusters.some(({ blocks, isShut }) => blocks && isShut);
  const kept = clusters.flatMap(({ failure }) => (failure?.reason === 'TemplateError' ? [failure] : []));
  return {
    status: {
      ...before,
      phase: spec.paused && pending.length > 0 ? 'Paused' : isWaiting ? 'Progressing' : 'Complete',
      ...windowStatusOf(clusters),
      currentWave: undefined,
      waves: withLateApprovals(rollout, before),
      failed: kept.length,
      failures: unlessEmpty(kept.slice(0, MAX_LISTED)),
    },
    granted: spec.paused ? [] : pending,
    unproven: [],
    validUntil: Infinity,
  };
}

/** Those that an earlier revision broke. They get this one before any other cluster does, unless it has failed too. */
function brokenEarlier(clusters: readonly WaveCluster[]): WaveCluster[] {
  return inState(clusters, 'waiting', 'granted').filter(({ isBroken }) => isBroken);
}

function hasFailedOn(clusters: readonly WaveCluster[], revision: number): boolean {
  return inState(clusters, 'failed').some(({ replicas }) =>
    replicas.some(({ receipt }) => receipt?.revision === revision),
  );
}

/** Which clusters get the revision now. `before` is the status, at that revision. */
export function decideRollout(
  rollout: Rollout,
  before: RolloutStatus,
  facts: readonly ClusterFacts[],
  now: number,
  violations: Timing['violations'] = new Map(),
): RolloutDecision {
  const { spec, annotations } = rollout;
  const retry = annotations[ROLLOUT_ANNOTATIONS.retry];
  const isRetried = asksForRetry({ annotations, status: before });
  const retriedAt = isRetried ? formatMicroTime(now) : before.retriedAt;
  const timing = {
    revision: before.revision,
    now,
    deadlineMs: millisOf(spec.progressDeadline, Infinity),
    retriedAt: parseTime(retriedAt) ?? 0,
    failureDelayMs: millisOf(spec.failureDelay, DEFAULT_FAILURE_DELAY_MS),
    violations,
  };
  const clusters = facts
    .filter(({ isLost }) => !(isLost && isRetried))
    .map((one) => withProgress(one, timing));
  if (before.completedRevision >= before.revision)
    return decideProven(rollout, { ...before, retry }, clusters);

  const blocking = clusters.filter(({ blocks }) => blocks);
  const failures = blocking.flatMap(
    ({ state, keepsError, failure }) => (state === 'failed' || keepsError ? failure : undefined) ?? [],
  );
  const maxFailures = countOf(spec.maxFailures, blocking.length);
  const isFailing = failures.length > maxFailures;
  const wasTimedOut = before.timedOut === true && !isRetried;
  const isAnySilent = failures.some(
    ({ reason }) => reason === 'DeadlineExceeded' || reason === 'Unreachable',
  );
  const timedOut = wasTimedOut || (isFailing && isAnySilent);
  const isHalted = isFailing || timedOut;
  const isStopped = isHalted || spec.paused;

  const hasFailed = isHalted && (failures.length === 0 || hasFailedOn(blocking, before.revision));
  const broken = hasFailed ? [] : brokenEarlier(clusters);
  const granted = spec.paused ? [] : keysOf([...broken, ...clusters.filter(({ drifted }) => drifted)]);
  if (!isStopped) granted.push(...keysOf(inState(clusters, 'granted', 'failed')));
  const isFixing = broken.some(
    ({ blocks, replicas }) => blocks && replicas.some(({ state }) => state === 'waiting'),
  );

  const outcomes: WaveOutcome[] = [];
  let [violating, waitingLater] = [0, inState(clusters, 'waiting').length];
  for (const wave of [...spec.waves, { name: REMAINING_WAVE }]) {
    const members = clusters.filter((cluster) => cluster.wave === wave.name);
    const earlier = before.waves?.find(({ name }) => name === wave.name);
    const isGivenUp = isRetried && !members.some(({ blocks }) => blocks);
    waitingLater -= inState(members, 'waiting').length;
    outcomes.push(
      decideWave(wave, members, earlier && isGivenUp ? { ...earlier, phase: 'Pending' } : earlier, {
        isOpen: outcomes.every(({ status }) => status.phase === 'Succeeded'),
        // A relapse in an earlier wave halts nothing yet, but the change spreads no further until it is over.
        isStopped: isStopped || isFixing || failures.length + violating > maxFailures,
        isApproved: isApproved({ annotations, status: before }, wave.name),
        isAheadOfOthers: waitingLater > 0,
        now,
      }),
    );
    violating += inState(members, 'progressing').filter(
      ({ blocks, isViolating }) => blocks && isViolating,
    ).length;
    // Any of these may turn out to have relapsed.
    violating += unconfirmedOf(members).length;
  }
  granted.push(...outcomes.flatMap(({ admitted }) => keysOf(admitted)));

  const waves = outcomes.map(({ status }) => status);
  const current = waves.find(
    ({ phase, waiting, progressing }) => phase !== 'Succeeded' || waiting + progressing > 0,
  );
  const isComplete = !current && !isHalted;
  const moving = current?.phase === 'AwaitingApproval' ? current.phase : 'Progressing';
  const times = [...outcomes.map(({ soakEnds }) => soakEnds), ...blocking.map(({ deadline }) => deadline)];
  if (unconfirmedOf(blocking).length > 0) times.push(now + CONFIRMATION_POLL_MS);
  return {
    status: {
      ...before,
      phase: isComplete ? 'Complete' : isHalted ? 'Halted' : spec.paused ? 'Paused' : moving,
      completedRevision: isComplete ? before.revision : before.completedRevision,
      currentWave: current?.name,
      ...windowStatusOf(clusters),
      progress: `${inState(blocking, 'succeeded').length}/${blocking.length - inState(blocking, 'unchanged').length}`,
      waves,
      // A timeout stays on record even if the cluster answers late.
      ...(wasTimedOut && failures.length === 0
        ? {}
        : { failed: failures.length, failures: unlessEmpty(failures.slice(0, MAX_LISTED)) }),
      timedOut: timedOut || undefined,
      retry,
      retriedAt,
    },
    granted,
    unproven: inState(blocking, 'progressing', 'failed'),
    validUntil: times.reduce((soonest, time) => (time > now ? Math.min(soonest, time) : soonest), Infinity),
  };
}
