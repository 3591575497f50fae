import { keyOf } from '../api/object.js';
import type { WaveStatus } from '../api/rollout-status.js';
import type { Rollout } from '../api/rollout.js';
import { cachePolicy, type LabelledPolicy } from '../hub/cached-policy.js';
import { holdingWave, isReached } from '../preview/staging.js';
import type { Reason } from './explanation.js';
import { isPlaced, type CellFacts } from './facts.js';

/** Where a placed cluster stands in the rollout that governs its policy. */
export interface Standing {
  readonly rollout: Rollout;
  /** `undefined` where the rollout has only brakes, or what decides the wave could not be read. */
  readonly wave: string | undefined;
  /** The wave that the cluster waits in. Where its wave is not known, the first in which any cluster waits. */
  readonly hold: WaveStatus | undefined;
}

function receiptOf({ replica }: CellFacts): LabelledPolicy['receipt'] {
  const cached = typeof replica === 'object' ? cachePolicy(replica) : undefined;
  return cached?.kind === 'labelled' ? cached.receipt : undefined;
}

export function standingOf(facts: CellFacts): Standing | undefined {
  const { staging, cluster, managedCluster, routing } = facts;
  if (typeof staging !== 'object') return undefined;
  const { rollout } = staging;
  const isKnown = managedCluster !== 'forbidden' && routing !== 'forbidden';
  const object = typeof managedCluster === 'object' ? managedCluster : undefined;
  const wave = isKnown ? staging.waveOf(cluster, object) : undefined;
  const candidate = isKnown ? wave : rollout.status.waves?.find(({ waiting }) => waiting > 0)?.name;
  return { rollout, wave, hold: holdingWave(rollout, candidate, receiptOf(facts)) };
}

function whyWaiting({ spec, status }: Rollout, wave: WaveStatus | undefined): string {
  if (status.phase === 'Invalid') return 'The rollout is invalid, and its status says why.';
  if (spec.paused) return 'The rollout is paused.';
  if (status.phase === 'Halted') return 'The rollout has halted, until a retry or a new edit.';
  if (wave?.phase === 'AwaitingApproval') return 'The wave needs approval.';
  if (!wave) return 'What you may read does not tell its wave.';
  if (wave.phase !== 'Pending') return 'The wave takes only so many clusters at a time.';
  return status.currentWave === undefined || status.currentWave === wave.name
    ? 'The wave has yet to start.'
    : `Wave ${status.currentWave} comes first.`;
}

const FAILURES = {
  NonCompliant: 'it does not comply',
  DeadlineExceeded: 'it did not comply in time',
  TemplateError: 'a template failed',
} as const;

function reason(effect: Reason['effect'], text: string): Reason {
  return { topic: 'rollout', effect, text };
}

function progressOf(facts: CellFacts, { rollout, wave, hold }: Standing): Reason[] {
  const { name, status } = rollout;
  const lead = `PolicyRollout ${name} has the cluster in wave ${wave ?? ''}`;
  if (hold) {
    const what = `revision ${status.revision}`;
    // Without the replica there is no receipt to see.
    const verb = facts.replica === 'forbidden' || wave === undefined ? 'may wait' : 'waits';
    const text =
      wave === undefined
        ? `PolicyRollout ${name} is under way, and the cluster ${verb} for ${what}.`
        : `${lead}, where it ${verb} for ${what}.`;
    return [reason('withholds', `${text} ${whyWaiting(rollout, wave === undefined ? undefined : hold)}`)];
  }
  if (wave === undefined) return [reason('none', `PolicyRollout ${name} governs the policy.`)];
  const receipt = receiptOf(facts);
  return receipt && isReached(rollout, receipt)
    ? [reason('none', `${lead}, and has given it revision ${receipt.revision}.`)]
    : [reason('none', `${lead}, and holds nothing back from it.`)];
}

function failureOf({ cluster, root, replica }: CellFacts, { name, spec, status }: Rollout): Reason[] {
  const failure = status.failures?.find(
    (item) => item.cluster === cluster && [root.name, keyOf(root)].includes(item.policy),
  );
  if (!failure) return [];
  const text = `PolicyRollout ${name} counts the cluster as failed: ${FAILURES[failure.reason]}.`;
  return failure.reason === 'TemplateError' && spec.onTemplateError === 'KeepLastGood' && replica !== 'absent'
    ? [reason('withholds', `${text} The last good replica is kept.`)]
    : [reason('none', text)];
}

export function isRemovalHeld(facts: CellFacts): boolean {
  const { staging, replica } = facts;
  const isHolding = typeof staging === 'object' && staging.rollout.status.removals?.held === true;
  return isHolding && typeof replica === 'object' && !isPlaced(facts);
}

export function rolloutReasons(facts: CellFacts): Reason[] {
  if (facts.staging === 'forbidden' && receiptOf(facts)) {
    const text = 'You may not read PolicyRollouts, so a change that one holds back looks undelivered.';
    return [reason('none', text)];
  }
  const standing = standingOf(facts);
  if (!standing) return [];
  const { rollout } = standing;
  if (isPlaced(facts)) return [...progressOf(facts, standing), ...failureOf(facts, rollout)];
  const text = `PolicyRollout ${rollout.name} keeps the replica until its removal is approved, because more clusters would lose it than maxRemovals allows.`;
  return isRemovalHeld(facts) ? [reason('places', text)] : [];
}
