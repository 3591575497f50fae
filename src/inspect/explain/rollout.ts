import { describeRequirement, type RolloutRequirement } from '../../api/rollout-requirement.js';
import type { RolloutFailure } from '../../api/rollout-status.js';
import { owesApproval, type Rollout } from '../../api/rollout.js';
import { cachePolicy, type CachedReplica } from '../../hub/cached-policy.js';
import { holdReasons, type HoldReason } from '../../replicated-policy/decide/hold.js';
import type { Staging } from '../../rollout/staging.js';
import { requirementIn } from '../source/requirements.js';
import type { Reason, RolloutWait } from './explanation.js';
import { isPlaced, type CellFacts } from './facts.js';
import { rollbackOn, rollbackReason } from './rollback.js';
import { isBehind, isCurrent } from './staleness.js';
import { windowHoldOn } from './windows.js';

/** What a rollout is known to keep from a cluster. */
export type Hold = 'change' | 'template-error' | 'removal' | 'no-rollout' | 'rolled-back';

/** Where a placed cluster stands in the rollout that governs its policy. */
interface RolloutPosition {
  readonly rollout: Rollout;
  /** `undefined` where the rollout has only brakes, or what decides the wave could not be read. */
  readonly wave: string | undefined;
  /** A status counts the clusters that wait and does not name them, so only the replica makes it certain. */
  readonly waiting: 'yes' | 'maybe' | 'no';
  /** The most pressing reason that would hold a change of its replica. */
  readonly hold: HoldReason | undefined;
  readonly failure: RolloutFailure | undefined;
}

function receiptOf({ replica }: CellFacts): CachedReplica['receipt'] {
  const cached = typeof replica === 'object' ? cachePolicy(replica) : undefined;
  return cached?.kind === 'replica' ? cached.receipt : undefined;
}

function positionOf(facts: CellFacts, { rollout, waveOf }: Staging): RolloutPosition {
  const { root, cluster, managedCluster, routing } = facts;
  const { waves, failures } = rollout.status;
  const isKnown = managedCluster !== 'forbidden' && routing !== 'forbidden';
  const wave = isKnown
    ? waveOf(cluster, typeof managedCluster === 'object' ? managedCluster : undefined)
    : undefined;
  const own = waves?.find(({ name, waiting }) => (isKnown ? name === wave : waiting > 0));
  const change = { kind: 'write', wave: isKnown ? wave : own?.name, receipt: receiptOf(facts) } as const;
  const [hold] = holdReasons({ rollout, change });
  const mayWait = (own?.waiting ?? 0) > 0 && !isCurrent(facts);
  return {
    rollout,
    wave,
    waiting: !hold ? 'no' : isBehind(facts) ? 'yes' : mayWait ? 'maybe' : 'no',
    hold,
    failure: failures?.find((item) => item.cluster === cluster && item.policy === root.name),
  };
}

/** For a policy that no rollout governs: the requirement that would hold the cluster's next change or removal. */
function unmetRequirement(facts: CellFacts): RolloutRequirement | undefined {
  const { root, replica, staging, requirementSources } = facts;
  if (staging !== undefined || !requirementSources) return undefined;
  const replicas = typeof replica === 'object' ? [replica] : [];
  if (!isPlaced(facts) && replicas.length === 0) return undefined;
  const requirement = requirementIn(requirementSources, root, root, replicas);
  const [hold] = holdReasons({ requirement, change: { kind: isPlaced(facts) ? 'write' : 'removal' } });
  return hold && requirement;
}

export function holdOn(facts: CellFacts): Hold | undefined {
  const { staging, replica } = facts;
  if (unmetRequirement(facts)) return !isPlaced(facts) || isBehind(facts) ? 'no-rollout' : undefined;
  const rollback = isPlaced(facts) ? rollbackOn(facts) : undefined;
  if (rollback) return rollback === 'restored' || isBehind(facts) ? 'rolled-back' : undefined;
  if (typeof staging !== 'object') return undefined;
  if (!isPlaced(facts)) {
    const isLeaving = staging.rollout.status.leaving?.includes(facts.root.name);
    const isHeld =
      holdReasons({ rollout: staging.rollout, change: { kind: 'removal', isLeaving } }).length > 0;
    return isHeld && typeof replica === 'object' ? 'removal' : undefined;
  }
  const { waiting, failure } = positionOf(facts, staging);
  if (failure?.reason === 'TemplateError' && replica !== 'absent') return 'template-error';
  return waiting === 'yes' ? 'change' : undefined;
}

/** For a cluster that `holdOn` finds a hold on. */
export function rolloutWaitOf(facts: CellFacts, staging: Staging): RolloutWait {
  const { rollout } = staging;
  const { revision } = rollout.status;
  const { hold, wave } = isPlaced(facts)
    ? positionOf(facts, staging)
    : { hold: holdReasons({ rollout, change: { kind: 'removal' } })[0], wave: undefined };
  if (hold?.kind === 'Invalid') return { kind: 'rollout-invalid' };
  if (hold?.kind === 'Paused') return { kind: 'rollout-paused' };
  if (hold?.kind === 'Halted') return { kind: 'rollout-halted', revision };
  if (hold?.kind === 'RolledBack') return { kind: 'rolled-back', revision };
  if (hold?.kind === 'MaxRemovals') return { kind: 'removal-approval' };
  // Until the status asks for approval, its revision may not be the one that has the change.
  const own = rollout.status.waves?.find(({ name }) => name === wave);
  return hold?.kind === 'AwaitingApproval' && own && revision > 0 && owesApproval(own)
    ? { kind: 'rollout-approval', wave: own.name, revision }
    : { kind: 'rollout-turn' };
}

function whyWaiting({ rollout: { status }, wave, hold }: RolloutPosition, isShut: boolean): string {
  if (hold?.kind === 'Invalid') return 'The rollout is invalid, and its status says why.';
  if (hold?.kind === 'Paused') return 'The rollout is paused.';
  if (hold?.kind === 'Halted')
    return 'The rollout has halted, and its status names the clusters that failed.';
  if (wave === undefined) return 'What you may read does not tell its wave.';
  if (hold?.kind !== 'AwaitingTurn') return 'The wave needs approval.';
  if (hold.after !== undefined) return `Wave ${hold.after} comes first.`;
  if (isShut) return 'Its maintenance window has to open first.';
  return status.waves?.find(({ name }) => name === wave)?.phase === 'Pending'
    ? 'The wave has yet to start.'
    : 'The wave takes only so many clusters at a time.';
}

function reason(effect: Reason['effect'], text: string): Reason {
  return { topic: 'rollout', effect, text };
}

function progressOf(facts: CellFacts, position: RolloutPosition): Reason {
  const { rollout, wave, waiting } = position;
  const { name, uid, status } = rollout;
  const lead = `PolicyRollout ${name} has the cluster in wave ${wave ?? ''}`;
  const isShut = windowHoldOn(facts) !== undefined;
  if (waiting !== 'no') {
    const waits = `${waiting === 'yes' && wave !== undefined ? 'waits' : 'may wait'} for revision ${status.revision}`;
    const text =
      wave === undefined
        ? `PolicyRollout ${name} is under way, and the cluster ${waits}.`
        : `${lead}, where it ${waits}.`;
    return reason('withholds', `${text} ${whyWaiting(position, isShut)}`);
  }
  if (wave === undefined) return reason('none', `PolicyRollout ${name} governs the policy.`);
  const receipt = receiptOf(facts);
  if (receipt?.rollout !== uid || receipt.restored || receipt.revision <= status.completedRevision)
    return reason(
      'none',
      `${lead}, and ${isShut ? 'leaves it to its maintenance window' : 'holds nothing back from it'}.`,
    );
  const silence = receipt.verdict ? '' : ' It has no verdict on that yet: an earlier report does not count.';
  return reason('none', `${lead}, and has given it revision ${receipt.revision}.${silence}`);
}

function placedReasons(facts: CellFacts, position: RolloutPosition): Reason[] {
  const { rollout, failure } = position;
  if (!failure) return [progressOf(facts, position)];
  const lead = `PolicyRollout ${rollout.name} counts the cluster as failed`;
  if (failure.reason === 'TemplateError')
    return [reason('withholds', `${lead}, and its last good replica is kept: ${failure.message}`)];
  const cause = {
    NonCompliant: 'it does not comply',
    DeadlineExceeded: 'it did not comply in time',
    Unreachable: 'it became unreachable before it had succeeded',
  }[failure.reason];
  return [progressOf(facts, position), reason('none', `${lead}: ${cause}.`)];
}

export function rolloutReasons(facts: CellFacts): Reason[] {
  const { staging } = facts;
  const rollback = isPlaced(facts) && rollbackReason(facts);
  if (rollback) return [rollback];
  if (staging === 'forbidden' && isPlaced(facts) && (receiptOf(facts) !== undefined || isBehind(facts))) {
    const text = 'You may not read PolicyRollouts, so a change that one holds back looks undelivered.';
    return [reason('none', text)];
  }
  const requirement = unmetRequirement(facts);
  if (requirement) {
    const effect = !holdOn(facts) ? 'none' : isPlaced(facts) ? 'withholds' : 'places';
    const lead = isPlaced(facts) ? 'No change is delivered' : 'The replica is not withdrawn';
    return [reason(effect, `${lead}, because ${describeRequirement(requirement, facts.root.name)}.`)];
  }
  if (typeof staging !== 'object') return [];
  if (isPlaced(facts)) return placedReasons(facts, positionOf(facts, staging));
  const why =
    staging.rollout.status.phase === 'Invalid'
      ? 'while it is invalid, and its status says why'
      : staging.rollout.status.removals?.held
        ? 'until its removal is approved, because more clusters would lose it than maxRemovals allows'
        : 'until the cluster gets a revision that lasts, because the policy has left the set with it';
  const text = `PolicyRollout ${staging.rollout.name} keeps the replica ${why}.`;
  return holdOn(facts) ? [reason('places', text)] : [];
}
