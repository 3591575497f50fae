import { indexBy } from '../../api/index-by.js';
import type { JsonObject } from '../../api/json.js';
import { oncePer } from '../../api/memo.js';
import { keyOf, nameFromKey } from '../../api/object.js';
import { describeRequirement, type RolloutRequirement } from '../../api/rollout-requirement.js';
import { countOf, type Rollout } from '../../api/rollout.js';
import { holdReasons, type HoldFacts, type HoldReason } from '../../replicated-policy/decide/hold.js';
import type { Staging } from '../../rollout/staging.js';
import type { DiffFinding, Gate, Group } from './groups.js';

function holding<T extends DiffFinding>(finding: T, rollout: Gate, note: string): T {
  return { ...finding, rollout, notes: [...finding.notes, note] };
}

interface Write {
  readonly cluster: string;
  readonly managedCluster: JsonObject | undefined;
  /** It belongs to a new revision, which the present one's approvals and halt do not bind. */
  readonly isNewRevision: boolean;
}

/** Adds what the policy's rollout would do about a write to one cluster. */
export function gated(finding: DiffFinding, { rollout, waveOf }: Staging, write: Write): DiffFinding {
  if (finding.action === 'unknown') return finding;
  const [name, wave] = [keyOf(rollout), waveOf(write.cluster, write.managedCluster)];
  const { isNewRevision } = write;
  const change = { kind: 'write', wave, isNewRevision, breaksTemplate: finding.action === 'keep' } as const;
  const reasons = holdReasons({ rollout, change });
  const has = (kind: HoldReason['kind']): boolean => reasons.some((reason) => reason.kind === kind);
  if (has('TemplateError'))
    return holding(
      finding,
      { name, holds: ['template-error'] },
      `the rollout ${name} keeps the last good replica`,
    );
  if (has('RolledBack')) {
    const note = `the rollout ${name} has rolled revision ${rollout.status.revision} back, so this is not delivered until the next change or a retry`;
    return holding(finding, { name, holds: ['rolled-back'] }, note);
  }

  const stops = [
    ...(has('Halted') ? (['halted'] as const) : []),
    ...(has('Paused') ? (['paused'] as const) : []),
  ];
  if (!has('Halted') && !has('AwaitingTurn') && !has('AwaitingApproval')) {
    if (has('Paused')) return holding(finding, { name, holds: ['paused'] }, `the rollout ${name} is paused`);
    return has('Invalid')
      ? holding(finding, { name, holds: ['invalid'] }, `the rollout ${name} is invalid`)
      : finding;
  }
  const holds: Gate['holds'] = [
    'staged',
    ...stops,
    ...(has('AwaitingApproval') ? (['approval'] as const) : []),
  ];
  const index = rollout.spec.waves.findIndex((one) => one.name === wave);
  const position = (index < 0 ? rollout.spec.waves.length : index) + 1;
  const state = stops.length > 0 ? `, which is ${stops.join(' and ')}` : '';
  const note = `it is staged by the rollout ${name}${state}${has('AwaitingApproval') ? '; the wave needs approval' : ''}`;
  return holding(finding, { name, wave, position, holds }, note);
}

/** Adds what a requirement would do about a change to a policy that has no rollout. */
export function required(finding: DiffFinding, requirement: RolloutRequirement | undefined): DiffFinding {
  const change: HoldFacts['change'] = { kind: finding.action === 'lose' ? 'removal' : 'write' };
  const [reason] = finding.action === 'unknown' ? [] : holdReasons({ requirement, change });
  if (reason?.kind !== 'RolloutRequired') return finding;
  const note = `it is held, because ${describeRequirement(reason.requirement, nameFromKey(finding.policy).name)}`;
  return holding(finding, { holds: ['rollout-required'] }, note);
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
  const losses = indexBy(groups, (group) => {
    const rollout = lossOf(group);
    return rollout ? keyOf(rollout) : [];
  });
  const governed = indexBy(byPolicy.values(), ({ rollout }) => keyOf(rollout));
  const holds = oncePer((rollout: Rollout): boolean => {
    const { maxRemovals } = rollout.spec;
    const losing = new Set(losses(keyOf(rollout)).flatMap(({ clusters }) => clusters));
    const placed = governed(keyOf(rollout)).flatMap(({ targets }) => targets);
    const limit = countOf(maxRemovals ?? Infinity, new Set([...placed, ...losing]).size);
    // The status cannot know of a withdrawal that has yet to be applied.
    const isPermitted = losing.size > limit ? false : undefined;
    return holdReasons({ rollout, change: { kind: 'removal' }, isPermitted }).length > 0;
  });
  return groups.map((group) => {
    const rollout = lossOf(group);
    if (!rollout || !holds(rollout)) return group;
    const name = keyOf(rollout);
    if (rollout.status.phase === 'Invalid')
      return holding(group, { name, holds: ['invalid'] }, `the rollout ${name} is invalid`);
    const verb = rollout.status.removals?.held ? 'holds' : 'would hold';
    const note = `the rollout ${name} ${verb} the removals until they are approved: they are past its maxRemovals`;
    return holding(group, { name, holds: ['removals'] }, note);
  });
}
