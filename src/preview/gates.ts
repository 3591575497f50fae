import type { JsonObject } from '../api/json.js';
import { keyOf } from '../api/object.js';
import { countOf, type Rollout } from '../api/rollout.js';
import type { Finding, Gate, Group } from './groups.js';
import type { Staging } from './staging.js';

function holding<T extends Finding>(finding: T, rollout: Gate, note: string): T {
  return { ...finding, rollout, notes: [...finding.notes, note] };
}

/** Adds what the policy's rollout would do about a write to one cluster. */
export function gated(
  finding: Finding,
  staging: Staging | undefined,
  cluster: string,
  managedCluster: JsonObject | undefined,
): Finding {
  if (!staging || finding.action === 'unknown') return finding;
  const { spec } = staging.rollout;
  const name = keyOf(staging.rollout);
  if (finding.action === 'keep')
    return holding(
      finding,
      { name, holds: ['template-error'] },
      `the rollout ${name} keeps the last good replica`,
    );

  const wave = staging.waveOf(cluster, managedCluster);
  if (wave === undefined) return finding;
  const index = spec.waves.findIndex((one) => one.name === wave);
  const needsApproval = spec.waves[index]?.approval === 'Manual';
  const holds: Gate['holds'] = [
    'staged',
    ...(spec.paused ? (['paused'] as const) : []),
    ...(needsApproval ? (['approval'] as const) : []),
  ];
  const position = (index < 0 ? spec.waves.length : index) + 1;
  const note = `it is staged by the rollout ${name}${spec.paused ? ', which is paused' : ''}${needsApproval ? '; the wave needs approval' : ''}`;
  return holding(finding, { name, wave, position, holds }, note);
}

/** A root's rollout, and the clusters that it would be placed on. */
export interface Governed {
  readonly rollout: Rollout;
  readonly targets: readonly string[];
}

/** Marks the losses that would be held. A rollout counts clusters, over all of its policies. */
export function withHeldRemovals(groups: readonly Group[], byPolicy: ReadonlyMap<string, Governed>): Group[] {
  const lossOf = (group: Group): Rollout | undefined =>
    group.action === 'lose' ? byPolicy.get(group.policy)?.rollout : undefined;
  const holds = (rollout: Rollout): boolean => {
    const { maxRemovals } = rollout.spec;
    if (maxRemovals === undefined) return false;
    const losing = new Set(groups.flatMap((group) => (lossOf(group) === rollout ? group.clusters : [])));
    const placed = [...byPolicy.values()].flatMap((one) => (one.rollout === rollout ? one.targets : []));
    const limit = countOf(maxRemovals, new Set([...placed, ...losing]).size);
    return rollout.status.removals?.held === true || losing.size > limit;
  };
  return groups.map((group) => {
    const rollout = lossOf(group);
    if (!rollout || !holds(rollout)) return group;
    const name = keyOf(rollout);
    const note = `the rollout ${name} would hold the removals until they are approved: they are past its maxRemovals`;
    return holding(group, { name, holds: ['removals'] }, note);
  });
}
