import { jsonEqual } from '../api/json.js';
import { isStaged, type Rollout } from '../api/rollout.js';
import type { Assessment } from './assessor.js';
import { issuerOf, type IssuedPermit, type RolloutState } from './state.js';

/**
 * Makes the permits of a rollout's replicas what the assessment says, and returns the keys that may now be written.
 * A replica that the revision leaves as it is gets a standing permit, so that drift never has to wait for a wave.
 */
export function issuePermits(
  state: RolloutState,
  rollout: Rollout,
  assessment: Assessment,
  now: number,
): string[] {
  const [issuer, granted] = [issuerOf(rollout), new Set(assessment.granted)];
  const issued: string[] = [];
  for (const { labels, replicas } of assessment.clusters) {
    for (const { key, digest, state: seen, receipt } of replicas) {
      const change = state.changeOf(key);
      const [isUnchanged, isDelivered] = [seen === 'delivered' && !receipt, change?.state === 'delivered'];
      // The status took a while to store, and the replica path may have moved on meanwhile.
      const isCurrent = change !== undefined && change.digest === digest;
      if (!isCurrent || (isUnchanged ? !isStaged(rollout) : isDelivered || !granted.has(key))) {
        state.revoke(key);
        continue;
      }
      const [old, revision] = [state.permitOf(key), isUnchanged ? undefined : assessment.status.revision];
      const isSameChange = old !== undefined && old.digest === digest && old.revision === revision;
      if (isSameChange && old.issuer === issuer && (isUnchanged || jsonEqual(old.labels, labels))) continue;
      const permit: IssuedPermit = { digest, revision, issuer, labels, at: isSameChange ? old.at : now };
      state.permit(key, permit);
      if (!isDelivered) issued.push(key);
    }
  }
  return issued;
}
