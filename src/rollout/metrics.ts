import type { RolloutStatus } from '../api/rollout-status.js';
import type { HubContext } from '../hub/hub-context.js';
import type { Stoppable } from '../runtime/component.js';

export function reportMetrics(
  { cache, runtime: { metrics } }: HubContext,
  owns: (key: string) => boolean,
): Stoppable[] {
  const rollouts = (): { labels: { namespace: string; name: string }; status: RolloutStatus }[] =>
    [...cache.rollouts.store.values()]
      .filter(({ namespace, name }) => owns(`${namespace}/${name}`))
      .map(({ namespace, name, status }) => ({ labels: { namespace, name }, status }));
  return [
    metrics.gauge(
      'policy_propagator_rollout_phase',
      "One for each rollout's phase.",
      ['namespace', 'name', 'phase'],
      (gauge) => {
        for (const { labels, status } of rollouts())
          if (status.phase) gauge.set({ ...labels, phase: status.phase }, 1);
      },
    ),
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
    ),
    metrics.gauge(
      'policy_propagator_rollout_failed_clusters',
      'Clusters that have failed, or that keep their last good replica.',
      ['namespace', 'name'],
      (gauge) => {
        for (const { labels, status } of rollouts()) gauge.set(labels, status.failed);
      },
    ),
    metrics.gauge(
      'policy_propagator_rollout_held_removals',
      'Clusters whose removal awaits approval.',
      ['namespace', 'name'],
      (gauge) => {
        for (const { labels, status } of rollouts())
          gauge.set(labels, status.removals?.held ? status.removals.clusters : 0);
      },
    ),
  ];
}
