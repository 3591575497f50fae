import { unlessEmpty } from '../api/object.js';
import {
  REMAINING_WAVE,
  ROLLOUT_ANNOTATIONS,
  type RolloutStatus,
  type WaveStatus,
} from '../api/rollout-status.js';
import { countOf, type Rollout, type Wave } from '../api/rollout.js';
import { formatMicroTime, parseTime } from '../api/time.js';
import { digestOf } from '../hub/cached-policy.js';
import { MILLISECOND, parseDuration } from '../templates/time/duration-text.js';
import { standingOf, type ReplicaFacts, type Standing } from './standing.js';

export const MAX_LISTED = 20;

export interface ClusterFacts {
  readonly name: string;
  readonly wave: string;
  readonly blocks: boolean;
  readonly replicas: readonly ReplicaFacts[];
}

export interface Decision {
  readonly status: RolloutStatus;
  /** The replica keys that may be written. */
  readonly granted: readonly string[];
  /** When time alone changes the decision. */
  readonly validUntil: number;
}

type Cluster = ClusterFacts & Standing;

/** One that cannot be read never ends, which holds a change and fails nobody. */
function millisOf(duration: string | undefined, absent: number): number {
  if (duration === undefined) return absent;
  const nanos = parseDuration(duration);
  return typeof nanos === 'bigint' ? Number(nanos / MILLISECOND) : Infinity;
}

const inState = (clusters: readonly Cluster[], ...states: readonly Standing['state'][]): Cluster[] =>
  clusters.filter(({ state }) => states.includes(state));

interface WaveOutcome {
  readonly status: WaveStatus;
  readonly admitted: readonly Cluster[];
  readonly soakEnds: number;
}

/** `isOpen` says that every earlier wave has succeeded, and `isStopped` that the rollout is halted or paused. */
function decideWave(
  wave: Wave,
  members: readonly Cluster[],
  before: WaveStatus | undefined,
  {
    isOpen,
    isStopped,
    isApproved,
    now,
  }: Readonly<{ isOpen: boolean; isStopped: boolean; isApproved: boolean; now: number }>,
): WaveOutcome {
  const blocking = members.filter(({ blocks }) => blocks);
  const [waiting, inFlight] = [inState(blocking, 'waiting'), inState(blocking, 'granted', 'progressing')];
  const [succeeded, failed] = [inState(blocking, 'succeeded'), inState(blocking, 'failed')];
  const outcome = (
    phase: WaveStatus['phase'],
    admitted: readonly Cluster[] = [],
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
      ...soak,
    },
    admitted: isStopped ? [] : admitted,
    soakEnds,
  });
  const hasPassed = before?.phase === 'Succeeded';
  if (!isOpen) return outcome(hasPassed ? 'Succeeded' : 'Pending');
  if (wave.approval === 'Manual' && !isApproved && inState(members, 'waiting').length > 0)
    return outcome('AwaitingApproval');

  const limit = Math.max(countOf(wave.maxConcurrency ?? members.length, members.length), 1);
  const bystanders = inState(members, 'waiting').filter(({ blocks }) => !blocks);
  const admitted = [...waiting.slice(0, Math.max(limit - inFlight.length, 0)), ...bystanders];
  if (hasPassed) return outcome('Succeeded', admitted);
  // A change may be the very reason that a wave's clusters have dropped out of their Placement.
  if (blocking.length === 0 && (before?.phase === 'Progressing' || before?.phase === 'Soaking'))
    return outcome('Progressing', admitted);
  if (waiting.length + inFlight.length > 0 || (isStopped && failed.length > 0))
    return outcome('Progressing', admitted);

  const soakMark = digestOf(succeeded.map(({ name, lapses }) => [name, lapses])).slice(0, 12);
  const since = (before?.soakMark === soakMark ? parseTime(before.soakingSince) : undefined) ?? now;
  const soakEnds = succeeded.length > 0 ? since + millisOf(wave.minSuccessTime, 0) : now;
  if (soakEnds <= now) return outcome('Succeeded', admitted);
  return outcome('Soaking', admitted, { soakingSince: formatMicroTime(since), soakMark }, soakEnds);
}

/** Which clusters get the revision now. `before` is the status, at that revision. */
export function decideRollout(
  rollout: Rollout,
  before: RolloutStatus,
  facts: readonly ClusterFacts[],
  now: number,
): Decision {
  const { spec, annotations } = rollout;
  const retry = annotations[ROLLOUT_ANNOTATIONS.retry];
  const isRetried = retry !== undefined && retry !== before.retry;
  const retriedAt = isRetried ? formatMicroTime(now) : before.retriedAt;
  const deadlineMs = millisOf(spec.progressDeadline, Infinity);
  const timing = { revision: before.revision, now, deadlineMs, retriedAt: parseTime(retriedAt) ?? 0 };
  const clusters = facts.map((cluster): Cluster => ({ ...cluster, ...standingOf(cluster.replicas, timing) }));
  const keysOf = (some: readonly Cluster[]): string[] => some.flatMap(({ pending }) => pending);

  // A revision that has completed is proven: a new cluster or a drifted replica gets it at once.
  if (before.completedRevision >= before.revision) {
    const isHeld = spec.paused && clusters.some(({ pending }) => pending.length > 0);
    const kept = clusters.flatMap(({ failure }) => (failure?.reason === 'TemplateError' ? [failure] : []));
    const status = {
      ...before,
      retry,
      failed: kept.length,
      failures: unlessEmpty(kept.slice(0, MAX_LISTED)),
    };
    return {
      status: { ...status, phase: isHeld ? 'Paused' : 'Complete', currentWave: undefined },
      granted: spec.paused ? [] : keysOf(clusters),
      validUntil: Infinity,
    };
  }

  const blocking = clusters.filter(({ blocks }) => blocks);
  const failures = inState(blocking, 'failed').flatMap(({ failure }) => failure ?? []);
  const isFailing = failures.length > countOf(spec.maxFailures, blocking.length);
  const wasTimedOut = before.timedOut === true && !isRetried;
  const timedOut = wasTimedOut || (isFailing && failures.some(({ reason }) => reason === 'DeadlineExceeded'));
  const isHalted = isFailing || timedOut;
  const isStopped = isHalted || spec.paused;

  // Those that an earlier revision broke get this one before any other cluster does.
  const broken = inState(clusters, 'waiting', 'granted').filter(
    ({ replicas, failure }) =>
      failure?.reason === 'DeadlineExceeded' ||
      replicas.some(({ receipt }) => receipt?.verdict === 'NonCompliant'),
  );
  const granted = spec.paused ? [] : keysOf([...broken, ...clusters.filter(({ drifted }) => drifted)]);
  if (!isStopped) granted.push(...keysOf(inState(clusters, 'granted', 'failed')));
  const isMending = broken.some(
    ({ blocks, replicas }) => blocks && replicas.some(({ state }) => state === 'waiting'),
  );

  const outcomes: WaveOutcome[] = [];
  for (const wave of [...spec.waves, { name: REMAINING_WAVE }]) {
    outcomes.push(
      decideWave(
        wave,
        clusters.filter((cluster) => cluster.wave === wave.name),
        before.waves?.find(({ name, clusters: count }) => name === wave.name && !(isRetried && count === 0)),
        {
          isOpen: outcomes.every(({ status }) => status.phase === 'Succeeded'),
          isStopped: isStopped || isMending,
          isApproved: annotations[ROLLOUT_ANNOTATIONS.approveWave(wave.name)] === String(before.revision),
          now,
        },
      ),
    );
  }
  granted.push(...outcomes.flatMap(({ admitted }) => keysOf(admitted)));

  const waves = outcomes.map(({ status }) => status);
  const current = waves.find(
    ({ phase, waiting, progressing }) => phase !== 'Succeeded' || waiting + progressing > 0,
  );
  const isComplete = !current && !isHalted;
  const moving = current?.phase === 'AwaitingApproval' ? current.phase : 'Progressing';
  const times = [...outcomes.map(({ soakEnds }) => soakEnds), ...blocking.map(({ deadline }) => deadline)];
  return {
    status: {
      ...before,
      phase: isComplete ? 'Complete' : isHalted ? 'Halted' : spec.paused ? 'Paused' : moving,
      completedRevision: isComplete ? before.revision : before.completedRevision,
      currentWave: current?.name,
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
    validUntil: times.reduce((soonest, time) => (time > now ? Math.min(soonest, time) : soonest), Infinity),
  };
}
