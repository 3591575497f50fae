import { CLUSTER_ID_CLAIM } from '../../api/cluster-claims.js';
import { conditionsOf, type Condition } from '../../api/conditions.js';
import type { JsonObject } from '../../api/json.js';
import { compareText } from '../../api/object.js';
import type { SyncTarget } from '../../api/sync-target.js';
import { keptClaimsOf } from './claims.js';
import type { Identity } from './identity.js';

const DUPLICATE = 'Duplicate';
const NAMES_SHOWN = 3;
/** The values of `admittedIdOf` that are not ids. */
export const ANY_MEMBER = 'any';
const NO_MEMBER = 'none';

export type Admission =
  | { readonly action: 'run' }
  /** The id must be stored before anything is delivered. */
  | { readonly action: 'record'; readonly id: string }
  | { readonly action: 'wait' }
  /** An agent on another cluster has asked for the name, which stays with the cluster that has it. */
  | { readonly action: 'refuseAgent'; readonly id: string }
  | { readonly action: 'hold'; readonly message: string };

export function duplicateConditionOf({ status }: SyncTarget): Condition | undefined {
  return conditionsOf({ status }).find(({ type }) => type === DUPLICATE);
}

function holdOf(target: SyncTarget): Condition | undefined {
  const condition = duplicateConditionOf(target);
  return condition?.reason === 'Held' ? condition : undefined;
}

/** Whether it has had policies with no id recorded, as under a release that recorded none. */
export function runsUnrecorded(target: SyncTarget): boolean {
  const { memberId, status } = target;
  if (memberId !== undefined) return false;
  const isReady = conditionsOf({ status }).some(({ type, status }) => type === 'Ready' && status === 'True');
  return (isReady || status.version !== undefined) && !holdOf(target);
}

/** The cluster that a name stands for. Until that is recorded, the claim of its ManagedCluster is the best guess. */
export function memberIdOf(target: SyncTarget, cluster: JsonObject | undefined): string | undefined {
  if (!cluster || !runsUnrecorded(target)) return target.memberId;
  return keptClaimsOf(cluster).find(({ name }) => name === CLUSTER_ID_CLAIM)?.value;
}

/** The id of the member that may get this name's policies, or a word for any member or for none. */
export function admittedIdOf(target: SyncTarget): string {
  // A duplicate is allowed for the first cluster that the name gets, and not for one that it turns to later.
  if (target.memberId === undefined && (target.allowDuplicate || runsUnrecorded(target))) return ANY_MEMBER;
  return holdOf(target) ? NO_MEMBER : (target.memberId ?? NO_MEMBER);
}

/** A member that was admitted is not stopped by a failure to read its id. */
export function isAdmitted(admittedId: string, identity: Identity): boolean {
  if (admittedId === NO_MEMBER) return false;
  return admittedId === ANY_MEMBER || identity.kind !== 'known' || identity.id === admittedId;
}

/** Whether the name belongs to another cluster than this one. */
export function isTakenByOther(admittedId: string, identity: Identity): boolean {
  return admittedId !== NO_MEMBER && !isAdmitted(admittedId, identity);
}

export function namesOf(targets: readonly SyncTarget[]): string {
  const names = targets.map(({ name }) => name).sort(compareText);
  return names.slice(0, NAMES_SHOWN).join(', ') + (names.length > NAMES_SHOWN ? ' and others' : '');
}

/**
 * `othersWith` gives the other names that stand for a cluster. They are asked about only when this name is new to
 * the cluster, so no id that another member states can stop a name that is running.
 */
export function decideAdmission(
  target: SyncTarget,
  identity: Identity,
  othersWith: (id: string) => readonly SyncTarget[],
): Admission {
  const admittedId = admittedIdOf(target);
  if (identity.kind !== 'known') {
    if (admittedId !== NO_MEMBER) return { action: 'run' };
    const hold = holdOf(target);
    if (hold) return { action: 'hold', message: hold.message };
    return { action: identity.kind === 'hidden' ? 'run' : 'wait' };
  }
  const { id } = identity;
  if (id === target.memberId) return { action: 'run' };
  if (admittedId === ANY_MEMBER) return { action: 'record', id };
  const isNew = target.memberId === undefined;
  // An agent's Secret can be copied to any cluster, with no right on the hub.
  if (!isNew && target.mode === 'Agent') return { action: 'refuseAgent', id };
  // A name that was added as a duplicate does not hold the one that it duplicates by connecting sooner.
  const earlier = othersWith(id).filter(
    (other) => !isNew || !other.allowDuplicate || other.createdAt < target.createdAt,
  );
  if (earlier.length === 0) return { action: 'record', id };
  const advice = isNew
    ? 'Correct or remove this SyncTarget, or set spec.allowDuplicate.'
    : 'Correct its kubeconfig, or move the name with "cluster join --allow-duplicate".';
  return {
    action: 'hold',
    message: `This cluster has already joined as ${namesOf(earlier)}, so it gets nothing as ${target.name}. ${advice}`,
  };
}

/** The few of a cluster's names that give each name the same `duplicateCondition` as all of them would. */
export function decisiveNames(targets: readonly SyncTarget[]): SyncTarget[] {
  const sorted = targets.toSorted((left, right) => compareText(left.name, right.name));
  // One more than is shown proves that there are others, and one may be the name that asks.
  const first = sorted.slice(0, NAMES_SHOWN + 2);
  const unallowed = sorted.filter(({ allowDuplicate }) => !allowDuplicate).slice(0, 2);
  return [...new Set([...first, ...unallowed])];
}

/** `others` are the other names of the cluster, or `undefined` if it is not known which cluster that is. */
export function duplicateCondition(
  target: SyncTarget,
  admission: Admission,
  others: readonly SyncTarget[] | undefined,
): Condition {
  const condition = (status: Condition['status'], reason: string, message: string): Condition => ({
    type: DUPLICATE,
    status,
    reason,
    message,
    observedGeneration: target.generation,
  });
  if (admission.action === 'hold') return condition('True', 'Held', admission.message);
  if (admission.action === 'refuseAgent')
    return condition(
      'True',
      'AgentOnOtherCluster',
      `An agent uses this name on another cluster, whose id is ${admission.id}, and gets nothing. Stop that agent, or move the name with "cluster join".`,
    );
  if (!others)
    return condition(
      'Unknown',
      'Unidentified',
      'The member has not given the uid of its namespace kube-system.',
    );
  if (others.length === 0) return condition('False', 'Unique', 'No other SyncTarget has this cluster.');
  const fact = `This cluster has also joined as ${namesOf(others)}, and gets the policies of each name.`;
  return [target, ...others].filter(({ allowDuplicate }) => !allowDuplicate).length > 1
    ? condition('True', 'JoinedTwice', `${fact} Remove a name, or set spec.allowDuplicate on all but one.`)
    : condition('True', 'Allowed', fact);
}

/** The condition, if it calls for an administrator's attention. */
export function warningOf(condition: Condition | undefined): Condition | undefined {
  return condition?.status === 'True' && condition.reason !== 'Allowed' ? condition : undefined;
}
