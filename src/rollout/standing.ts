import { parseTime } from '../api/time.js';
import type { RolloutFailure } from '../api/rollout-status.js';
import type { JudgedReceipt } from '../hub/receipt.js';
import type { Offer } from './offers.js';

/** One governed replica. */
export interface ReplicaFacts extends Pick<Offer, 'key' | 'cluster' | 'state' | 'error'> {
  readonly policy: string;
  /** This rollout's, from a revision that has not completed. */
  readonly receipt?: JudgedReceipt;
  /** When it was given leave for its present content, if it has yet to be written. */
  readonly grantedAt?: number;
}

export interface ClusterFacts {
  readonly name: string;
  readonly wave: string;
  readonly blocks: boolean;
  readonly replicas: readonly ReplicaFacts[];
  /** It is no target any more, and its replicas are as they last were. */
  readonly isLost?: boolean;
}

/** Where one cluster stands, over all the policies of a rollout. */
export interface Standing {
  /** `granted` is about to be written, and `progressing` has been. */
  readonly state: 'unchanged' | 'waiting' | 'granted' | 'progressing' | 'succeeded' | 'failed';
  /** For one that is waiting, this is about what it got earlier. */
  readonly failure?: RolloutFailure;
  /** The replicas that have a change to come. */
  readonly pending: readonly string[];
  /** It has had this revision, and has drifted from it. */
  readonly drifted: boolean;
  readonly lapses: string;
  readonly deadline: number;
}

export interface Timing {
  readonly revision: number;
  readonly now: number;
  readonly deadlineMs: number;
  readonly retriedAt: number;
}

const isPending = ({ state }: ReplicaFacts): boolean => state === 'waiting' || state === 'unbuilt';

function deadlineOf({ receipt, grantedAt }: ReplicaFacts, { deadlineMs, retriedAt }: Timing): number {
  if (deadlineMs === Infinity) return Infinity;
  const since = grantedAt ?? (receipt?.verdict === 'Compliant' ? undefined : parseTime(receipt?.at));
  return since === undefined ? Infinity : Math.max(since, retriedAt) + deadlineMs;
}

function failureOf(facts: ReplicaFacts, timing: Timing): RolloutFailure | undefined {
  const { cluster, policy, state, error = '', receipt, grantedAt } = facts;
  if (state === 'kept') return { cluster, policy, reason: 'TemplateError', message: error.slice(0, 400) };
  if (grantedAt === undefined && receipt?.verdict === 'NonCompliant')
    return { cluster, policy, reason: 'NonCompliant', message: receipt.message };
  if (deadlineOf(facts, timing) > timing.now) return undefined;
  const message =
    grantedAt === undefined
      ? 'No Compliant verdict came in time.'
      : 'The replica could not be written in time.';
  return { cluster, policy, reason: 'DeadlineExceeded', message };
}

/** The change may be the very thing that cut the cluster off. */
export function standingOfLost([first]: readonly ReplicaFacts[]): Standing {
  const message = 'It became unreachable, and left the placement, before it had succeeded.';
  const failure =
    first && ({ cluster: first.cluster, policy: first.policy, reason: 'Unreachable', message } as const);
  return { state: 'failed', failure, pending: [], drifted: false, lapses: '', deadline: Infinity };
}

export function standingOf(replicas: readonly ReplicaFacts[], timing: Timing): Standing {
  const [pending, received] = [replicas.filter(isPending), replicas.flatMap(({ receipt }) => receipt ?? [])];
  const failure = replicas.map((facts) => failureOf(facts, timing)).find(Boolean);
  const stateOf = (): Standing['state'] => {
    if (pending.some(({ grantedAt }) => grantedAt === undefined)) return 'waiting';
    if (pending.length > 0) return pending.some((facts) => failureOf(facts, timing)) ? 'failed' : 'granted';
    if (failure) return 'failed';
    if (received.length === 0) return 'unchanged';
    return received.every(({ verdict }) => verdict === 'Compliant') ? 'succeeded' : 'progressing';
  };
  return {
    state: stateOf(),
    failure,
    pending: pending.map(({ key }) => key),
    drifted: pending.length > 0 && pending.every(({ receipt }) => receipt?.revision === timing.revision),
    lapses: received.map(({ lapses }) => lapses).join(),
    deadline: Math.min(...replicas.map((facts) => deadlineOf(facts, timing))),
  };
}
