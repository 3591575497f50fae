import { jsonEqual } from '../api/json.js';
import { isStaged, type Rollout } from '../api/rollout.js';
import type { Assessment } from './assessor.js';
import { issuerOf, type RolloutState } from './state.js';

/**
 * Makes the permits of a rollout's replicas what the assessment says, and returns the keys that may now be written.
 * A replica that the revision leaves as it is gets a lasting permit, so that drift never has to wait for a wave.
 */
export function issuePermits(
  state: RolloutState,
  rollout: Rollout,
  assessment: Assessment,
  now: number,
): string[] {
  const [issuer, granted] = [issuerOf(rollout), new Set(assessment.granted)];
  const issued: string[] = [];
  for (const { wave, labels, replicas } of assessment.clusters) {
    for (const { key, digest, state: seen, receipt } of replicas) {
      const isUnchanged = seen === 'delivered' && !receipt;
      // The status took a while to store, and the replica may have been written meanwhile.
      const isDelivered = state.changeOf(key)?.state === 'delivered';
      if (isUnchanged ? !isStaged(rollout) : isDelivered || !granted.has(key)) {
        state.revoke(key);
        continue;
      }
      const [old, revision] = [state.permitOf(key), isUnchanged ? undefined : assessment.status.revision];
      const isSameChange = old !== undefined && old.digest === digest && old.revision === revision;
      const isSamePlace = isUnchanged || (old?.wave === wave && jsonEqual(old.labels, labels));
      if (isSameChange && old.issuer === issuer && isSamePlace) continue;
      state.permit(key, { digest, revision, issuer, wave, labels, at: isSameChange ? old.at : now });
      if (!isDelivered) issued.push(key);
    }
  }
  return issued;
}
