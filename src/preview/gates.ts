import type { JsonObject } from '../api/json.js';
import { keyOf } from '../api/object.js';
import { ROLLOUT_ANNOTATIONS } from '../api/rollout-status.js';
import { countOf, type Rollout } from '../api/rollout.js';
import type { Finding, Gate, Group } from './groups.js';
import type { Staging } from './staging.js';

function holding<T extends Finding>(finding: T, rollout: Gate, note: string): T {
  return { ...finding, rollout, notes: [...finding.notes, note] };
}

export interface Write {
  readonly cluster: string;
  readonly managedCluster: JsonObject | undefined;
  /** It belongs to a new revision, which the present one's approvals and halt do not bind. */
  readonly supersedes: boolean;
}

/** Adds what the policy's rollout would do about a write to one cluster. */
export function gated(finding: Finding, { rollout, waveOf }: Staging, write: Write): Finding {
  if (finding.action === 'unknown') return finding;
  const { spec, status, annotations } = rollout;
  const name = keyOf(rollout);
  if (finding.action === 'keep')
    return holding(
      finding,
      { name, holds: ['template-error'] },
      `the rollout ${name} keeps the last good replica`,
    );

  const wave = waveOf(write.cluster, write.managedCluster);
  if (wave === undefined) return finding;
  const isUnderWay = !write.supersedes && status.revision > status.completedRevision;
  // A revision that has completed goes to a new cluster at once.
  if (!write.supersedes && !isUnderWay)
    return spec.paused
      ? holding(finding, { name, holds: ['paused'] }, `the rollout ${name} is paused`)
      : finding;

  const index = spec.waves.findIndex((one) => one.name === wave);
  const isApproved =
    isUnderWay && annotations[ROLLOUT_ANNOTATIONS.approveWave(wave)] === String(status.revision);
  const needsApproval = spec.waves[index]?.approval === 'Manual' && !isApproved;
  const stops = [
    ...(isUnderWay && status.phase === 'Halted' ? (['halted'] as const) : []),
    ...(spec.paused ? (['paused'] as const) : []),
  ];
  const holds: Gate['holds'] = ['staged', ...stops, ...(needsApproval ? (['approval'] as const) : [])];
  const position = (index < 0 ? spec.waves.length : index) + 1;
  const state = stops.length > 0 ? `, which is ${stops.join(' and ')}` : '';
  const note = `it is staged by the rollout ${name}${state}${needsApproval ? '; the wave needs approval' : ''}`;
  return holding(finding, { name, wave, position, holds }, note);
}

/** A policy's rollout, and the clusters that the policy would be placed on. */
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
    const verb = rollout.status.removals?.held ? 'holds' : 'would hold';
    const note = `the rollout ${name} ${verb} the removals until they are approved: they are past its maxRemovals`;
    return holding(group, { name, holds: ['removals'] }, note);
  });
}
