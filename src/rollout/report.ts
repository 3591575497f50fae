import { withConditions, type Condition } from '../api/conditions.js';
import { jsonEqual, type JsonObject } from '../api/json.js';
import { POLICY_ROLLOUTS } from '../api/resources.js';
import { ROLLBACK_CAUSES } from '../api/rollout-history.js';
import { rolloutStatusSchema, type RollbackStatus, type RolloutStatus } from '../api/rollout-status.js';
import type { Rollout } from '../api/rollout.js';
import type { HubContext } from '../hub/hub-context.js';
import { writeStatus } from '../hub/write-status.js';
import { hasStatus } from '../kube/errors.js';
import { describeDroppedLeftovers, describeLeftovers } from './leftovers.js';

/** The stock role of Open Cluster Management's propagator lacks that right. */
const STATUS_FORBIDDEN =
  'All that this rollout gates is held, because the operator may not patch policyrollouts/status.';

const STATUS_REFUSED =
  'All that this rollout gates is held, because the hub refuses its status. Its CRD may be older than the operator: apply crds/propagator.';

function describeRollback(revision: number, rollback: RollbackStatus, currentWave: string): string {
  const { cause, staged, halted, pending, restored, compliant, nonCompliant, unrestorable, unserved } =
    rollback;
  const place = halted
    ? ', and the undo is halted'
    : staged && currentWave
      ? `, and the undo is in wave ${currentWave}`
      : '';
  return [
    `Revision ${revision} is rolled back ${ROLLBACK_CAUSES[cause]}.`,
    pending > 0 &&
      `${pending} still to go back${place}.${staged ? '' : " If that lasts, see the policy's Events."}`,
    restored > 0 &&
      `${compliant} of ${restored} restored comply again${nonCompliant > 0 ? `, and ${nonCompliant} do not` : ''}.`,
    unrestorable > 0 && `${unrestorable} cannot go back, since no earlier content is stored for them.`,
    unserved > 0 && `${unserved} lack a policy until the next change, since they have no earlier content.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function describeLeaving({ leaving, rollback }: RolloutStatus): string | undefined {
  const names = leaving?.slice(0, 5).join(', ');
  return (
    names &&
    `Of the policies that left the set, ${rollback ? 'these are brought back' : 'these stay on each cluster until its turn'}: ${names}.`
  );
}

function describeWindows({ shutClusters, nextOpening }: RolloutStatus): string | undefined {
  if (!shutClusters) return undefined;
  const opening = nextOpening ? `The next opening is at ${nextOpening}.` : 'No opening is in sight.';
  return `A maintenance window is shut for ${shutClusters} of its clusters. ${opening}`;
}

function describe(status: RolloutStatus): string {
  if (status.phase === 'Invalid') return status.message ?? '';
  return [
    describePhase(status),
    describeLeftovers(status),
    describeLeaving(status),
    describeWindows(status),
    status.rollbackError,
  ]
    .filter(Boolean)
    .join(' ');
}

function describePhase(status: RolloutStatus): string {
  const { phase, revision, currentWave = '', failed, failures = [], message = '', rollback } = status;
  const names = failures.slice(0, 5).map(({ cluster, reason }) => `${cluster} (${reason})`);
  const listed = `${names.join(', ')}${failed > names.length ? ', ...' : ''}.`;
  const failing = `${failed} failed: ${listed}`;
  switch (phase) {
    case 'Halted':
      return `Revision ${revision} is halted. ${failing}`;
    case 'RolledBack': {
      const failure = rollback?.staged ? ` ${failing}` : ` The revision had failed on ${listed}`;
      return (
        (rollback ? describeRollback(revision, rollback, currentWave) : '') + (failed > 0 ? failure : '')
      );
    }
    case 'Paused':
      return `Revision ${revision} is paused.`;
    case 'AwaitingApproval':
      return `Wave ${currentWave} awaits approval of revision ${revision}.`;
    case 'Progressing':
      if (currentWave) return `Revision ${revision} is in wave ${currentWave}.`;
      return status.shutClusters
        ? `Revision ${revision} has yet to reach every cluster.`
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
  const removals = status.removals && {
    ...status.removals,
    sample: status.removals.sample ?? [],
    fingerprint: status.removals.fingerprint ?? '',
  };
  const leftovers = status.leftovers && { ...status.leftovers, more: status.leftovers.more ?? 0 };
  return { ...absent, ...status, removals, leftovers, message: describe(status), observedGeneration };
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
    condition('RolledBack', phase === 'RolledBack', phase, describe(status)),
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
  hub: HubContext,
  rollout: Rollout,
  { status, isWhole }: Readonly<{ status: RolloutStatus; isWhole: boolean }>,
  signal: AbortSignal,
): Promise<void> {
  const generation = isWhole ? rollout.generation : (rollout.status.observedGeneration ?? 0);
  const conditions = withConditions(
    rollout.conditions,
    conditionsFor(status, generation),
    hub.runtime.clock.now(),
  );
  const fields = { ...statusFields(status, generation), conditions };
  // An older CRD prunes the history, so its absence alone is no reason to write.
  const history = rollout.status.history ?? status.history;
  if (!jsonEqual(fields, { ...rollout.status, history, conditions: rollout.conditions }))
    await store(hub, rollout, fields, signal);
  const dropped = describeDroppedLeftovers(rollout.status, status);
  if (dropped) recordOnRollout(hub, rollout, 'Warning', 'Leftovers', dropped);
}

/** Says why everything is held, and leaves what could not be read for a version that can. */
export async function reportUnreadableStatus(
  hub: HubContext,
  rollout: Rollout,
  signal: AbortSignal,
): Promise<void> {
  const { status, generation, statusError: message = '' } = rollout;
  const conditions = withConditions(
    rollout.conditions,
    conditionsFor(status, generation),
    hub.runtime.clock.now(),
  );
  if (jsonEqual(conditions, rollout.conditions)) return;
  recordOnRollout(hub, rollout, 'Warning', 'StatusUnreadable', message);
  await store(hub, rollout, { message, conditions }, signal);
}

function recordOnRollout(
  { events }: HubContext,
  regarding: Rollout,
  type: 'Normal' | 'Warning',
  reason: string,
  note: string,
): void {
  events.record({ resource: POLICY_ROLLOUTS, regarding, controller: 'policy-rollout', type, reason, note });
}

async function store(
  hub: HubContext,
  rollout: Rollout,
  fields: JsonObject & { readonly conditions: readonly Condition[] },
  signal: AbortSignal,
): Promise<void> {
  const { cache, client } = hub;
  try {
    await writeStatus(
      { client, resource: POLICY_ROLLOUTS, informer: cache.rollouts, signal },
      rollout,
      fields,
    );
  } catch (error) {
    if (hasStatus(error, 403)) recordOnRollout(hub, rollout, 'Warning', 'StatusForbidden', STATUS_FORBIDDEN);
    if (hasStatus(error, 422)) recordOnRollout(hub, rollout, 'Warning', 'StatusRefused', STATUS_REFUSED);
    throw error;
  }
  for (const { type, status: holds, message } of fields.conditions) {
    const held = rollout.conditions.some((old) => old.type === type && old.status === 'True');
    if (holds === 'True' && !held)
      recordOnRollout(hub, rollout, type === 'Complete' ? 'Normal' : 'Warning', type, message);
  }
}
