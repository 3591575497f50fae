import { indexBy, type Index } from '../../api/index-by.js';
import { stringAt } from '../../api/json.js';
import { OWN_GROUP, POLICY_GROUP, POLICY_ROLLOUTS } from '../../api/resources.js';
import { requiresRollout } from '../../api/rollout-requirement.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { findingOf, listAt, warning, type LintFinding, type Problem, type LintedObject } from './finding.js';
import type { Inventory } from './references.js';

const { requireRollout } = ANNOTATIONS;

function isRequiring(subject: LintedObject | undefined): boolean {
  const value = stringAt(subject?.object, 'metadata', 'annotations', requireRollout);
  return value !== undefined && requiresRollout({ [requireRollout]: value }) === true;
}

const membersOf = ({ object }: LintedObject): string[] =>
  listAt(object, 'spec', 'policies').filter((name) => typeof name === 'string');

/** Without a namespace, the key finds the sets of every namespace. */
const memberKey = (policy: string, namespace?: string): string => JSON.stringify([policy, namespace]);

function checkTarget(
  { object, namespace }: LintedObject,
  inventory: Inventory,
  requiringSets: Index<LintedObject>,
): Problem[] {
  const [kind, name] = ['kind', 'name'].map((field) => stringAt(object, 'spec', 'targetRef', field));
  if ((kind !== 'Policy' && kind !== 'PolicySet') || !name) return [];
  if (isRequiring(inventory.find({ group: '', kind: 'Namespace', namespace: '', name: namespace })))
    return [];
  const path = ['spec', 'targetRef'];
  const target = inventory.find({ group: POLICY_GROUP, kind, namespace, name });
  if (!target) {
    const message = `the ${kind} ${name} is not in these files, so it must be on the hub already, and should have ${requireRollout}`;
    return [warning('dangling-reference', path, message)];
  }
  const near = namespace ? [namespace, ''] : [undefined];
  const isCovered = (policy: string): boolean =>
    isRequiring(inventory.find({ group: POLICY_GROUP, kind: 'Policy', namespace, name: policy })) ||
    near.some((home) => requiringSets(memberKey(policy, home)).length > 0);
  if ((kind === 'Policy' ? [name] : membersOf(target)).every(isCovered)) return [];
  const message = `the ${kind} ${name} reaches every cluster at once if it is applied before this rollout, or outlives it. Annotate it or its Namespace with ${requireRollout}: "true"`;
  return [warning('rollout-not-required', path, message)];
}

export function checkRollouts(inventory: Inventory): LintFinding[] {
  const requiringSets = indexBy(inventory.current('PolicySet').filter(isRequiring), (set) =>
    membersOf(set).flatMap((policy) => [memberKey(policy), memberKey(policy, set.namespace)]),
  );
  return inventory.subjects
    .filter(({ group, kind }) => group === OWN_GROUP && kind === POLICY_ROLLOUTS.kind)
    .flatMap((rollout) =>
      checkTarget(rollout, inventory, requiringSets).map((problem) => findingOf(rollout, problem)),
    );
}
