import type { Policy } from '../../api/policy.js';
import { isStaged } from '../../api/rollout.js';
import { formatTime } from '../../api/time.js';
import type { Receipt } from '../../hub/rollout-receipt.js';
import { contentDigestOf, templateErrorsOf, type Keys } from '../content.js';
import type { GateFacts, PendingChange } from '../gate-contract.js';
import { originKeyOf, type Origin } from '../render/origin.js';
import { holdReasons, type HoldReason } from './hold.js';
import { marksFor, type Delivered } from './report-marks.js';

interface ReplicaFacts {
  readonly wanted: Policy;
  readonly origin: Origin | undefined;
  /** The replica on the hub. It is read only where a gate applies. */
  readonly live: Delivered | undefined;
  readonly keys: Keys;
  readonly gate: GateFacts;
  readonly now: number;
}

/** What the replica's rollout is told before anything is written. */
export type ReplicaProgress = Pick<PendingChange, 'state' | 'digest' | 'error'>;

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

/** For a replica that is not stored as it is wanted. A new key, history id or bookkeeping note passes any gate. */
export function decideReplica({ wanted, origin, live, keys, gate, now }: ReplicaFacts): ReplicaDecision {
  const { rollout, requirement } = gate;
  if (!rollout && !requirement)
    return { action: 'write', receipt: undefined, progress: { state: 'delivered' } };

  const content = contentDigestOf(wanted, keys);
  const [digest, error] = [originKeyOf(origin) ?? content, templateErrorsOf(wanted).find(Boolean)];
  const progress = (state: ReplicaProgress['state']): ReplicaProgress => ({ state, digest, error });
  if (live && contentDigestOf(live.replica, keys) === content)
    return { action: 'write', receipt: live.receipt, progress: progress('delivered') };

  const permit = gate.permit?.digest === digest ? gate.permit : undefined;
  const breaksTemplate = error !== undefined && live && !templateErrorsOf(live.replica).some(Boolean);
  const change = { kind: 'write', receipt: live?.receipt, breaksTemplate } as const;
  const [reason] = holdReasons({ rollout, requirement, change, isPermitted: permit !== undefined });
  if (reason) {
    const state = reason.kind === 'TemplateError' ? 'kept' : 'waiting';
    return { action: 'hold', reason, keep: live?.replica, progress: progress(state) };
  }
  if (!rollout || !isStaged(rollout))
    return { action: 'write', receipt: undefined, progress: progress('delivered') };
  if (permit?.revision === undefined)
    return { action: 'write', receipt: live?.receipt, progress: progress('delivered') };
  const after = marksFor(wanted, live, keys);
  const receipt = { rollout: rollout.uid, revision: permit.revision, at: formatTime(now), after };
  return { action: 'write', receipt, progress: progress('waiting') };
}
