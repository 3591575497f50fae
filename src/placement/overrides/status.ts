import { withConditions, type Condition } from '../../api/conditions.js';
import type { JsonObject } from '../../api/json.js';
import { unlessEmpty } from '../../api/object.js';
import { hasExpired } from '../../api/override-spec.js';
import type { PolicyOverride } from '../../api/override.js';
import { truncateBytes } from '../../runtime/event-recorder.js';

const MAX_SAMPLES = 10;
const MAX_MESSAGE_BYTES = 1024;

/** What became of an override on the clusters that its policy is placed on. */
export interface Tally {
  readonly matched: number;
  /** Matched clusters whose replica has yet to be built with it. */
  readonly pending: number;
  readonly failures: readonly Readonly<{ cluster: string; message: string }>[];
}

function verdictOf(
  override: PolicyOverride,
  tally: Tally | undefined,
  now: number,
): [status: Condition['status'], reason: string, message: string] {
  const { patching, policyName } = override;
  if (!tally) return ['False', 'PolicyNotFound', `The namespace has no root Policy named ${policyName}`];
  if (hasExpired(override, now)) return ['False', 'Expired', 'It has expired, and has no effect'];
  if (patching?.fault !== undefined) return ['False', 'Invalid', patching.fault];
  const { matched, pending, failures } = tally;
  const [first] = failures;
  if (first) return ['False', 'PatchFailed', `On cluster ${first.cluster}: ${first.message}`];
  if (pending > 0) return ['Unknown', 'Pending', `Replicas yet to be built: ${pending} of ${matched}`];
  if (matched === 0) return ['True', 'NoClusters', 'It picks no cluster that gets the policy'];
  return patching
    ? ['True', 'Patched', 'The patches apply on every cluster that it picks']
    : ['True', 'Exempted', 'The clusters that it picks are exempt from the policy'];
}

/** Without a tally, the policy does not exist. Its size does not grow with the fleet. */
export function overrideStatus(override: PolicyOverride, tally: Tally | undefined, now: number): JsonObject {
  const [status, reason, text] = verdictOf(override, tally, now);
  const observedGeneration = override.generation;
  const ready = {
    type: 'Ready',
    status,
    reason,
    message: truncateBytes(text, MAX_MESSAGE_BYTES),
    observedGeneration,
  };
  const failures = tally?.failures ?? [];
  return {
    observedGeneration,
    matched: tally?.matched ?? 0,
    failed: failures.length,
    failures: unlessEmpty(
      failures
        .slice(0, MAX_SAMPLES)
        .map(({ cluster, message }) => ({ cluster, message: truncateBytes(message, MAX_MESSAGE_BYTES) })),
    ),
    conditions: withConditions(override.conditions, [ready], now),
  };
}
