import type { Condition } from '../api/conditions.js';
import { rolloutStatusSchema, type RolloutStatus } from '../api/rollout-status.js';
import type { JsonObject } from '../api/json.js';
import type { HubContext } from '../hub/hub-context.js';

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
      return `Revision ${revision} is in wave ${currentWave}.`;
    case 'Complete':
      return `Revision ${revision} is complete.${failed > 0 ? ` ${failing}` : ''}`;
    default:
      return message;
  }
}

/** Every field is present, so that a merge patch removes those that have gone. */
export function statusFields(status: RolloutStatus, observedGeneration: number): JsonObject {
  const absent = Object.fromEntries(
    Object.keys(rolloutStatusSchema.shape).map((field) => [field, undefined]),
  );
  const removals = status.removals && { ...status.removals, sample: status.removals.sample ?? [] };
  return { ...absent, ...status, removals, message: describe(status), observedGeneration };
}

export function conditionsFor(status: RolloutStatus, observedGeneration: number): Condition[] {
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

export function reportMetrics(
  { cache, runtime: { metrics } }: HubContext,
  owns: (key: string) => boolean,
): void {
  const rollouts = (): { labels: { namespace: string; name: string }; status: RolloutStatus }[] =>
    [...cache.rollouts.store.values()]
      .filter(({ namespace, name }) => owns(`${namespace}/${name}`))
      .map(({ namespace, name, status }) => ({ labels: { namespace, name }, status }));
  metrics.gauge(
    'policy_propagator_rollout_phase',
    "One for each rollout's phase.",
    ['namespace', 'name', 'phase'],
    (gauge) => {
      for (const { labels, status } of rollouts())
        if (status.phase) gauge.set({ ...labels, phase: status.phase }, 1);
    },
  );
  metrics.gauge(
    'policy_propagator_rollout_clusters',
    "The clusters that a rollout's revision changes, by wave and state.",
    ['namespace', 'name', 'wave', 'state'],
    (gauge) => {
      for (const { labels, status } of rollouts())
        for (const wave of status.waves ?? [])
          for (const state of ['waiting', 'progressing', 'succeeded', 'failed'] as const)
            gauge.set({ ...labels, wave: wave.name, state }, wave[state]);
    },
  );
  metrics.gauge(
    'policy_propagator_rollout_held_removals',
    'Clusters whose removal awaits approval.',
    ['namespace', 'name'],
    (gauge) => {
      for (const { labels, status } of rollouts())
        gauge.set(labels, status.removals?.held ? status.removals.clusters : 0);
    },
  );
}
