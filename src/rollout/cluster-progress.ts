import type { StringMap } from '../api/object.js';
import type { RolloutFailure } from '../api/rollout-status.js';
import { parseTime } from '../api/time.js';
import type { JudgedReceipt } from '../hub/rollout-receipt.js';
import type { OpenTime } from '../placement/windows/tracker.js';
import type { PendingChange } from '../replicated-policy/gate-contract.js';

/** One governed replica. */
export interface ReplicaFacts extends Pick<
  PendingChange,
  'key' | 'cluster' | 'state' | 'digest' | 'error' | 'shut'
> {
  readonly policy: string;
  /** This rollout's, from a revision that has not completed. */
  readonly receipt?: JudgedReceipt;
  /** The receipt says Compliant, but that may be from before this process started. */
  readonly isUnconfirmed?: boolean;
  /** When its present content was permitted, if it has yet to be written. */
  readonly grantedAt?: number;
  /** Absent where the cluster has no maintenance window. */
  readonly openTime?: OpenTime;
}

export interface ClusterFacts {
  readonly name: string;
  readonly labels?: StringMap;
  readonly wave: string;
  readonly blocks: boolean;
  readonly replicas: readonly ReplicaFacts[];
  /** It is no target any more, and its replicas are as they last were. */
  readonly isLost?: boolean;
}

/** One cluster's progress over all the policies of a rollout. */
export interface ClusterProgress {
  /** `granted` is about to be written, and `progressing` has been. */
  readonly state: 'unchanged' | 'waiting' | 'granted' | 'progressing' | 'succeeded' | 'failed';
  /** For one that is waiting, this is about what it got earlier. */
  readonly failure?: RolloutFailure;
  /** The replicas that have a change to come. */
  readonly pending: readonly string[];
  /** A maintenance window holds one of them. A cluster is admitted whole, so that holds them all. */
  readonly isShut: boolean;
  /** It has had this revision, and has drifted from it. */
  readonly drifted: boolean;
  /** What it last got has failed on it. */
  readonly isBroken: boolean;
  /** It reports a violation that has yet to last for `failureDelay`. */
  readonly isViolating: boolean;
  /** It has a template error, and so has the content that it waits for. */
  readonly keepsError: boolean;
  readonly lapses: string;
  /** When it fails, unless something changes. */
  readonly deadline: number;
}

export interface Timing {
  readonly revision: number;
  readonly now: number;
  readonly deadlineMs: number;
  readonly retriedAt: number;
  readonly failureDelayMs: number;
  /** By replica key. */
  readonly violations: ReadonlyMap<string, { readonly since: number }>;
}

const isPending = ({ state }: ReplicaFacts): boolean => state === 'waiting' || state === 'unbuilt';

/** Whether the replica is rendered, and would be written if its rollout let it. */
export const awaitsContent = ({ state }: ReplicaFacts): boolean => state === 'waiting';

/** When a violation counts as a failure. An enforcing template reports one just before it repairs it. */
function violationCountsAt(
  { key, receipt, openTime }: ReplicaFacts,
  { violations, failureDelayMs, now }: Timing,
): number {
  if (receipt?.verdict !== 'NonCompliant') return Infinity;
  const since = violations.get(key)?.since ?? now;
  if (receipt.cause !== 'enforced' || since === -Infinity) return -Infinity;
  return openTime?.suspendsEnforcement ? openTime.after(since, failureDelayMs) : since + failureDelayMs;
}

const keepsError = (facts: ReplicaFacts): boolean =>
  awaitsContent(facts) && facts.error !== undefined && facts.receipt?.cause === 'template-error';

function deadlineOf(
  { receipt, grantedAt, openTime }: ReplicaFacts,
  { deadlineMs, retriedAt }: Timing,
): number {
  if (deadlineMs === Infinity) return Infinity;
  const since = grantedAt ?? (receipt?.verdict === 'Compliant' ? undefined : parseTime(receipt?.at));
  if (since === undefined) return Infinity;
  const start = Math.max(since, retriedAt);
  return openTime ? openTime.after(start, deadlineMs) : start + deadlineMs;
}

function failureOf(facts: ReplicaFacts, timing: Timing): RolloutFailure | undefined {
  const { cluster, policy, state, error = '', receipt, grantedAt } = facts;
  if (state === 'kept') return { cluster, policy, reason: 'TemplateError', message: error.slice(0, 400) };
  if ((grantedAt === undefined || keepsError(facts)) && violationCountsAt(facts, timing) <= timing.now)
    return { cluster, policy, reason: 'NonCompliant', message: receipt?.message ?? '' };
  if (deadlineOf(facts, timing) > timing.now) return undefined;
  const message =
    grantedAt === undefined
      ? 'No Compliant verdict came in time.'
      : 'The replica could not be written in time.';
  return { cluster, policy, reason: 'DeadlineExceeded', message };
}

/** The change may be the very thing that cut the cluster off. */
export function clusterProgressOfLost([first]: readonly ReplicaFacts[]): ClusterProgress {
  const message = 'It became unreachable, and left the placement, before it had succeeded.';
  const failure =
    first && ({ cluster: first.cluster, policy: first.policy, reason: 'Unreachable', message } as const);
  return {
    state: 'failed',
    failure,
    pending: [],
    isShut: false,
    drifted: false,
    isBroken: false,
    isViolating: false,
    keepsError: false,
    lapses: '',
    deadline: Infinity,
  };
}

export function clusterProgressOf(replicas: readonly ReplicaFacts[], timing: Timing): ClusterProgress {
  const [pending, received] = [replicas.filter(isPending), replicas.flatMap(({ receipt }) => receipt ?? [])];
  const failure = replicas.map((facts) => failureOf(facts, timing)).find(Boolean);
  const countsAt = Math.min(...replicas.map((facts) => violationCountsAt(facts, timing)));
  const stateOf = (): ClusterProgress['state'] => {
    if (pending.some(({ grantedAt }) => grantedAt === undefined)) return 'waiting';
    if (pending.length > 0)
      return pending.some((facts) => deadlineOf(facts, timing) <= timing.now) ? 'failed' : 'granted';
    if (failure) return 'failed';
    if (received.length === 0) return 'unchanged';
    return received.every(({ verdict }) => verdict === 'Compliant') ? 'succeeded' : 'progressing';
  };
  return {
    state: stateOf(),
    failure,
    pending: pending.map(({ key }) => key),
    isShut: pending.some(({ shut }) => shut),
    drifted: pending.length > 0 && pending.every(({ receipt }) => receipt?.revision === timing.revision),
    isBroken: countsAt <= timing.now || failure?.reason === 'DeadlineExceeded',
    isViolating: countsAt > timing.now && received.some(({ verdict }) => verdict === 'NonCompliant'),
    keepsError: replicas.some(keepsError),
    lapses: received.map(({ lapses }) => lapses).join(),
    deadline: Math.min(
      countsAt > timing.now ? countsAt : Infinity,
      ...replicas.map((facts) => deadlineOf(facts, timing)),
    ),
  };
}
