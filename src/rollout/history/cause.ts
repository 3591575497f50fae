import { jsonEqual } from '../../api/json.js';
import { nameFromKey, without, type StringMap } from '../../api/object.js';
import { hasExpired, type Patching } from '../../api/override-spec.js';
import type { PolicyOverride } from '../../api/override.js';
import { POLICIES, POLICY_OVERRIDES, POLICY_SETS, MANAGED_CLUSTERS } from '../../api/resources.js';
import type { RevisionChange } from '../../api/rollout-history.js';
import type { RolloutStatus } from '../../api/rollout-status.js';
import { asksForRetry, isStaged, type Rollout } from '../../api/rollout.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { announcesKey } from '../../encryption/rotation.js';
import { digestOfSpec } from '../../hub/cached-policy.js';
import type { RootContent } from '../../placement/plan.js';
import { sameTarget } from '../../placement/targets.js';
import type { PendingChange } from '../../replicated-policy/gate-contract.js';
import type { Cause } from './record.js';
import type { SourcesByReplica } from './source-log.js';
import { sourceChangeOf } from './source-names.js';

/** What one assessment was made from. */
export interface Inputs {
  readonly replicas: readonly PendingChange[];
  readonly overrides: readonly PolicyOverride[];
  readonly now: number;
}

export interface CauseFacts {
  /** With the status that is stored. */
  readonly rollout: Rollout;
  /** The status that has the new revision. */
  readonly status: RolloutStatus;
  /** Absent until this process has stored an assessment. */
  readonly before: Inputs | undefined;
  readonly after: Inputs;
  readonly sources: SourcesByReplica;
}

type ChangeType = RevisionChange['type'];
type Overrides = ReadonlyMap<string, PolicyOverride>;

const ofPolicy = (type: ChangeType, name: string): RevisionChange => ({ type, kind: POLICIES.kind, name });
const ofOverride = (type: ChangeType, name: string): RevisionChange => ({
  type,
  kind: POLICY_OVERRIDES.kind,
  name,
});

/** What the two statuses show, and so what is known after a restart too. */
function statusChanges({ rollout, status }: CauseFacts): RevisionChange[] {
  const { status: stored, spec } = rollout;
  const generations = new Map(stored.observedPolicies?.map(({ name, generation }) => [name, generation]));
  const changes = (status.observedPolicies ?? []).flatMap(({ name, generation }): RevisionChange[] => {
    if (generations.has(name))
      return generations.get(name) === generation ? [] : [ofPolicy('PolicySpec', name)];
    const added = ofPolicy('PolicyAdded', name);
    return spec.targetRef.kind === POLICY_SETS.kind
      ? [{ type: 'SetMembers', ...spec.targetRef }, added]
      : [added];
  });
  return stored.rollback && asksForRetry(rollout) ? [{ type: 'Retry' }, ...changes] : changes;
}

function hasOtherMetadata({ root: old }: RootContent, { root }: RootContent): boolean {
  const { lastApplied, requireRollout, triggerUpdate } = ANNOTATIONS;
  const isRotation = announcesKey(root.annotations?.[triggerUpdate] ?? '');
  const ignored = [lastApplied, requireRollout, ...(isRotation ? [triggerUpdate] : [])];
  const telling = (annotations: StringMap = {}): StringMap => without(annotations, ...ignored);
  return (
    !jsonEqual(old.labels ?? {}, root.labels ?? {}) ||
    !jsonEqual(telling(old.annotations), telling(root.annotations))
  );
}

function contentChanges(old: RootContent, content: RootContent): RevisionChange[] {
  const { name, spec } = content.root;
  const sets = Object.keys(content.setMembers).filter(
    (key) => key in old.setMembers && !jsonEqual(old.setMembers[key], content.setMembers[key]),
  );
  return [
    ...(digestOfSpec(old.root.spec) === digestOfSpec(spec) ? [] : [ofPolicy('PolicySpec', name)]),
    ...(hasOtherMetadata(old, content) ? [ofPolicy('PolicyMetadata', name)] : []),
    ...sets.map((key): RevisionChange => ({
      type: 'SetMembers',
      kind: POLICY_SETS.kind,
      ...nameFromKey(key),
    })),
  ];
}

function editOf(name: string, before: Overrides, after: Overrides): ChangeType | undefined {
  const [old, current] = [before.get(name), after.get(name)];
  if (!old) return 'OverrideAdded';
  if (!current) return 'OverrideDeleted';
  return old.uid === current.uid && old.generation === current.generation ? undefined : 'OverrideEdited';
}

/** The names of the overrides whose patches differ between two versions of one replica. */
function differingPatchings(old: readonly Patching[] = [], current: readonly Patching[] = []): string[] {
  const lacking = (some: readonly Patching[], others: readonly Patching[]): string[] => {
    const byName = new Map(others.map((patching) => [patching.override, patching]));
    return some.filter((one) => !jsonEqual(one, byName.get(one.override))).map(({ override }) => override);
  };
  return [...lacking(old, current), ...lacking(current, old)];
}

/** `patching` names those that gave some replica other patches. Any other is listed only if it was itself changed. */
function overrideChanges(before: Inputs, after: Inputs, patching: ReadonlySet<string>): RevisionChange[] {
  const byName = ({ overrides }: Inputs): Overrides => new Map(overrides.map((one) => [one.name, one]));
  const [old, current] = [byName(before), byName(after)];
  return [...new Set([...patching, ...old.keys(), ...current.keys()])].flatMap((name) => {
    const [edit, override] = [editOf(name, old, current), current.get(name)];
    if (edit) return [ofOverride(edit, name)];
    if (
      override &&
      hasExpired(override, after.now) &&
      (patching.has(name) || !hasExpired(override, before.now))
    )
      return [ofOverride('OverrideExpired', name)];
    return patching.has(name) ? [ofOverride('OverrideSelection', name)] : [];
  });
}

/** What lies behind the replicas whose content differs between two assessments. */
function observedChanges(before: Inputs, { after, sources }: CauseFacts): RevisionChange[] {
  const earlier = new Map(before.replicas.map((replica) => [replica.key, replica]));
  const [ofPolicies, ofSources] = [new Array<RevisionChange>(), new Array<RevisionChange>()];
  const [compared, patching] = [new Set<RootContent>(), new Set<string>()];
  for (const replica of after.replicas) {
    const { key, digest, content, target } = replica;
    const old = earlier.get(key);
    if (!old || digest === undefined || digest === old.digest) continue;
    if (old.content !== content && !compared.has(content)) {
      compared.add(content);
      ofPolicies.push(...contentChanges(old.content, content));
    }
    if (old.target.remediationAction !== target.remediationAction)
      ofPolicies.push(ofPolicy('BindingOverride', content.root.name));
    if (!sameTarget(old.target, target))
      for (const name of differingPatchings(old.target.patchings, target.patchings)) patching.add(name);
    for (const source of sources.get(key) ?? []) ofSources.push(sourceChangeOf(source, replica));
  }
  return [...ofPolicies, ...overrideChanges(before, after, patching), ...ofSources];
}

/** For a revision that nothing else explains: the clusters that have turned up. */
function clusterChanges(before: Inputs, { after, status }: CauseFacts): RevisionChange[] {
  const known = new Set(before.replicas.map(({ key }) => key));
  const joined = after.replicas.filter(({ key }) => !known.has(key));
  const waiting = after.replicas.filter(({ state }) => state === 'waiting');
  const type = status.waves?.some(({ approval }) => approval === 'Due')
    ? 'ClusterNeedsApproval'
    : 'ClusterJoined';
  const replicas = joined.length === 0 && type === 'ClusterNeedsApproval' ? waiting : joined;
  return replicas.map(({ cluster }) => ({ type, kind: MANAGED_CLUSTERS.kind, name: cluster }));
}

function distinct(changes: readonly RevisionChange[]): RevisionChange[] {
  const idOf = ({ type, kind, namespace, name }: RevisionChange): string =>
    JSON.stringify([type, kind, namespace, name]);
  return [...new Map(changes.map((change) => [idOf(change), change])).values()];
}

function causeAfterRestart(facts: CauseFacts): Cause {
  const { rollout, status, after } = facts;
  const changes = statusChanges(facts);
  if ((rollout.status.observedOverrides ?? status.observedOverrides) !== status.observedOverrides)
    changes.push({ type: 'Overrides' });
  // A rollout that has only brakes finds its replicas delivered, whether or not they changed.
  const changedNothing =
    changes.length === 0 &&
    isStaged(rollout) &&
    !rollout.status.rollback &&
    after.replicas.every(({ state }) => state === 'delivered');
  return { changes: distinct([{ type: 'Unobserved' }, ...changes]), changedNothing };
}

/** Says why a new revision began. It names objects, and gives nothing of what is in them. */
export function causeOf(facts: CauseFacts): Cause {
  const { rollout, before } = facts;
  if (rollout.status.revision === 0) return { changes: [{ type: 'RolloutCreated' }] };
  if (!before) return causeAfterRestart(facts);
  const edits = [...statusChanges(facts), ...observedChanges(before, facts)];
  const changes = edits.length > 0 ? edits : clusterChanges(before, facts);
  return { changes: changes.length > 0 ? distinct(changes) : [{ type: 'Unknown' }] };
}
