import type { Policy } from '../../api/policy.js';
import { isStaged, type Rollout } from '../../api/rollout.js';
import { formatTime } from '../../api/time.js';
import { isUnproven, isWithinRollback, type JudgedReceipt, type Receipt } from '../../hub/rollout-receipt.js';
import { contentDigestOf, templateErrorsOf, type Keys } from '../content.js';
import type { GateFacts, PendingChange } from '../gate-contract.js';
import { leftoversOfDelivery, leftoversOfRestore } from '../leftovers/for-receipt.js';
import { originKeyOf, type Origin } from '../render/origin.js';
import { holdReasons, type HoldReason } from './hold.js';
import { isReversible, marksFor, type Delivered } from './report-marks.js';

interface ReplicaFacts {
  readonly wanted: Policy;
  readonly origin: Origin | undefined;
  /** The replica on the hub. It is read only where a gate applies. */
  readonly live: Delivered | undefined;
  readonly keys: Keys;
  readonly gate: GateFacts;
  readonly now: number;
  /** It is one of a new cluster's first policies. */
  readonly isFirst?: boolean;
  /** It is what this process last delivered. */
  readonly isRepair?: boolean;
  readonly isResuming?: boolean;
  /** The Secret values that stand in `wanted` in clear. */
  readonly exposedSecrets?: readonly string[];
}

/** What the replica's rollout is told before anything is written. */
export type ReplicaProgress = Pick<PendingChange, 'state' | 'digest' | 'error' | 'shut'>;

type ReplicaDecision =
  | { readonly action: 'write'; readonly receipt: Receipt | undefined; readonly progress: ReplicaProgress }
  | {
      readonly action: 'hold';
      readonly reason: HoldReason;
      /** The content that the cluster has meanwhile. Absent where it has no replica. */
      readonly keep: Policy | undefined;
      readonly progress: ReplicaProgress;
    };

/** Random values are known by their inputs, so that drawing them again before delivery is no new change. */
export function changeDigestOf(replica: Policy, origin: Origin | undefined, keys: Keys): string {
  return originKeyOf(origin) ?? contentDigestOf(replica, keys);
}

/**
 * For a replica that is not stored as it is wanted. A new key, a history id, a bookkeeping note and a window's switch
 * between enforce and inform pass any gate.
 */
export function decideReplica(facts: ReplicaFacts): ReplicaDecision {
  const { wanted, origin, live, keys, gate, now, isFirst, isRepair, isResuming } = facts;
  const { rollout, requirement, window } = gate;
  if (!rollout && !requirement && !window && !isResuming)
    return { action: 'write', receipt: undefined, progress: { state: 'delivered' } };

  const content = contentDigestOf(wanted, keys);
  const [digest, error] = [originKeyOf(origin) ?? content, templateErrorsOf(wanted).find(Boolean)];
  const progress = (state: ReplicaProgress['state']): ReplicaProgress => ({ state, digest, error });
  if (live && contentDigestOf(live.replica, keys) === content)
    return { action: 'write', receipt: live.receipt, progress: progress('delivered') };

  const permit = gate.permit?.digest === digest ? gate.permit : undefined;
  const breaksTemplate = error !== undefined && live && !templateErrorsOf(live.replica).some(Boolean);
  const change = { kind: 'write', receipt: live?.receipt, breaksTemplate, isFirst, isRepair } as const;
  const isPermitted = permit !== undefined;
  const reasons = holdReasons({ rollout, requirement, window, change, isPermitted, isResuming });
  const [reason] = reasons;
  if (reason) {
    const state = reason.kind === 'TemplateError' ? 'kept' : 'waiting';
    const shut = reasons.some(({ kind }) => kind === 'WindowShut') ? window : undefined;
    return { action: 'hold', reason, keep: live?.replica, progress: { ...progress(state), shut } };
  }
  if (!rollout || !isStaged(rollout))
    return { action: 'write', receipt: undefined, progress: progress('delivered') };
  if (permit?.revision === undefined)
    return { action: 'write', receipt: live?.receipt, progress: progress('delivered') };
  const after = marksFor(wanted, live, keys);
  const leftovers = leftoversOfDelivery(facts, rollout);
  const reversible =
    (live && !isUnproven(live.receipt, rollout) && isReversible(wanted, live)) === true || undefined;
  const receipt = {
    rollout: rollout.uid,
    revision: permit.revision,
    at: formatTime(now),
    after,
    reversible,
    leftovers,
  };
  return { action: 'write', receipt, progress: progress('waiting') };
}

type RestoreDecision =
  | { readonly action: 'hold'; readonly isResuming?: boolean }
  | { readonly action: 'write'; readonly receipt: Receipt | undefined };

interface RestoreFacts extends Omit<ReplicaFacts, 'origin'> {
  /** In place of `live`: the cached receipt of a replica that is as it was delivered, if that is reversible. */
  readonly reversing?: JudgedReceipt;
}

/** For a replica that is not stored as a rollback wants it. `wanted` is the earlier content. */
export function decideRestore({
  wanted,
  live,
  keys,
  gate,
  now,
  isResuming,
  reversing,
}: RestoreFacts): RestoreDecision {
  const { rollout, restore } = gate;
  if (!rollout || !restore) return { action: 'hold' };
  const [reason] = holdReasons({ ...gate, change: { kind: 'restore' }, isResuming });
  if (reason) return { action: 'hold', isResuming: reason.kind === 'EnforcementResuming' };
  if (
    live &&
    !needsRestoring(live.receipt, rollout) &&
    contentDigestOf(live.replica, keys) === contentDigestOf(wanted, keys)
  )
    return { action: 'write', receipt: live.receipt };
  const after = reversing?.afterReverse ?? marksFor(wanted, live, keys);
  const receipt = {
    rollout: rollout.uid,
    revision: restore.revision,
    at: formatTime(now),
    after,
    restored: true,
    undid: restore.mark(),
    leftovers: leftoversOfRestore(wanted, reversing ?? live?.receipt, rollout),
  } as const;
  return { action: 'write', receipt };
}

/** Whether the receipt is of a revision that the rollout is undoing. A later one may have put the same content back. */
export function needsRestoring(receipt: Receipt | undefined, rollout: Rollout): boolean {
  return isWithinRollback(receipt, rollout) && !receipt?.restored;
}
