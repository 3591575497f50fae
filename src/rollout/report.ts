import { withConditions, type Condition } from '../api/conditions.js';
import { jsonEqual, type JsonObject } from '../api/json.js';
import { POLICY_ROLLOUTS } from '../api/resources.js';
import { rolloutStatusSchema, type RolloutStatus } from '../api/rollout-status.js';
import type { Rollout } from '../api/rollout.js';
import type { HubContext } from '../hub/hub-context.js';
import { writeStatus } from '../hub/write-status.js';
import { hasStatus } from '../kube/errors.js';

/** The stock role of Open Cluster Management's propagator lacks that right. */
const STATUS_FORBIDDEN =
  'All that this rollout gates is held, because the operator may not patch policyrollouts/status.';

function describe({
  phase,
  revision,
  currentWave = '',
  failed,
  failures = [],
  message = '',
}: RolloutStatus): string {
  const names = failures.slice(0, 5).map(({ cluster, reason }) => `${cluster} (${reason})`);
  const failing = `${failed} failed: ${names.join(', ')}${failed > names.length ? ', ...' : ''}.`;
  switch (phase) {
    case 'Halted':
      return `Revision ${revision} is halted. ${failing}`;
    case 'Paused':
      return `Revision ${revision} is paused.`;
    case 'AwaitingApproval':
      return `Wave ${currentWave} awaits approval of revision ${revision}.`;
    case 'Progressing':
      return currentWave
        ? `Revision ${revision} is in wave ${currentWave}.`
        : "Some replicas have yet to be rendered. If that lasts, see the policy's Events.";
    case 'Complete':
      return `Revision ${revision} is complete.${failed > 0 ? ` ${failing}` : ''}`;
    default:
      return message;
  }
}

/** Every field is present, so that a merge patch removes those that have gone. */
function statusFields(status: RolloutStatus, observedGeneration: number): JsonObject {
  const absent = Object.fromEntries(
    Object.keys(rolloutStatusSchema.shape).map((field) => [field, undefined]),
  );
  const removals = status.removals && { ...status.removals, sample: status.removals.sample ?? [] };
  return { ...absent, ...status, removals, message: describe(status), observedGeneration };
}

function conditionsFor(status: RolloutStatus, observedGeneration: number): Condition[] {
  const { phase = 'Progressing', removals } = status;
  const condition = (type: string, holds: boolean, reason: string, message: string): Condition => ({
    type,
    status: holds ? 'True' : 'False',
    reason,
    message,
    observedGeneration,
  });
  return [
    condition('Complete', phase === 'Complete', phase, describe(status)),
    condition('Halted', phase === 'Halted', phase, describe(status)),
    removals?.held
      ? condition(
          'RemovalsHeld',
          true,
          'MaxRemovalsExceeded',
          `Withdrawal ${removals.id}, from ${removals.clusters} clusters, awaits approval.`,
        )
      : condition('RemovalsHeld', false, 'NoneHeld', 'No withdrawal is held.'),
  ];
}

/** A status that is not `isWhole` says nothing of the spec's present generation. */
export async function writeRolloutStatus(
  { cache, client, events, runtime }: HubContext,
  rollout: Rollout,
  { status, isWhole }: Readonly<{ status: RolloutStatus; isWhole: boolean }>,
  signal: AbortSignal,
): Promise<void> {
  const generation = isWhole ? rollout.generation : (rollout.status.observedGeneration ?? 0);
  const conditions = withConditions(
    rollout.conditions,
    conditionsFor(status, generation),
    runtime.clock.now(),
  );
  const fields = { ...statusFields(status, generation), conditions };
  if (jsonEqual(fields, { ...rollout.status, conditions: rollout.conditions })) return;
  const record = (type: 'Normal' | 'Warning', reason: string, note: string): void =>
    events.record({
      resource: POLICY_ROLLOUTS,
      regarding: rollout,
      controller: 'policy-rollout',
      type,
      reason,
      note,
    });
  try {
    await writeStatus(
      { client, resource: POLICY_ROLLOUTS, informer: cache.rollouts, signal },
      rollout,
      fields,
    );
  } catch (error) {
    if (hasStatus(error, 403)) record('Warning', 'StatusForbidden', STATUS_FORBIDDEN);
    throw error;
  }
  for (const { type, status: holds, message } of conditions) {
    const held = rollout.conditions.some((old) => old.type === type && old.status === 'True');
    if (holds === 'True' && !held) record(type === 'Complete' ? 'Normal' : 'Warning', type, message);
  }
}
