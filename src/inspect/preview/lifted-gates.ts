import { keyOf, type ObjectName } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { NAMESPACES } from '../../api/resources.js';
import { isStaged, type Rollout } from '../../api/rollout.js';
import { unlessForbidden } from '../../kube/errors.js';
import { placementOf, type HubView } from '../source/hub-view.js';
import { objectNamed, setsWith } from '../source/indexes.js';
import { requirementIn } from '../source/requirements.js';
import { readRollouts, rolloutIn } from './rollouts.js';

/** Whether the policy is placed in the view, and on every cluster that it is on in the base. */
function keepsItsClusters(view: HubView, base: HubView, name: ObjectName): boolean {
  const [root, old] = [objectNamed(view.roots, name), objectNamed(base.roots, name)];
  if (!root || !old) return false;
  const { targets } = placementOf(view, root);
  return targets.size > 0 && [...placementOf(base, old).targets.keys()].every((one) => targets.has(one));
}

/**
 * The rollouts as the operator's next pass leaves them. A set's rollout lists a policy that is not in the set only for
 * as long as that has replicas to remove.
 */
export function withoutFormerMembers(view: HubView, rollouts: readonly Rollout[], base: HubView): Rollout[] {
  return rollouts.map((rollout) => {
    const { namespace, spec, status } = rollout;
    if (spec.targetRef.kind !== 'PolicySet') return rollout;
    const policies = status.policies?.filter(
      (name) =>
        setsWith(view.sets, { namespace, name }).some((set) => set.name === spec.targetRef.name) ||
        !keepsItsClusters(view, base, { namespace, name }),
    );
    return { ...rollout, status: { ...status, policies } };
  });
}

/** Whether the first may hold something back that the second would not. */
function holdsMore(before: Rollout, after: Rollout | undefined): boolean {
  if (after?.name !== before.name) return true;
  const [was, is] = [before.spec, after.spec];
  return (
    (isStaged(before) && !isStaged(after)) ||
    (was.maxRemovals !== undefined && was.maxRemovals !== is.maxRemovals) ||
    (was.onTemplateError === 'KeepLastGood' && is.onTemplateError !== 'KeepLastGood')
  );
}

/** Only a Namespace in the files can differ between the views, so no other is read. */
async function isRequired(view: HubView, root: Policy, readsNamespace: boolean): Promise<boolean> {
  const found = readsNamespace
    ? await unlessForbidden(view.source.find(NAMESPACES, { name: root.namespace }))
    : undefined;
  return requirementIn({ sets: view.sets, namespace: found?.[0] }, root, root, []) !== undefined;
}

/**
 * The keys of the roots whose rollout, or whose need for one, the files take away. Whatever was held back or rolled
 * back may then be delivered, though the files change no content.
 */
export async function rootsWithLiftedGates(
  view: HubView,
  rollouts: readonly Rollout[],
  base: HubView,
): Promise<ReadonlySet<string>> {
  const { rollouts: baseRollouts = [] } = await readRollouts(base);
  const lifted = new Set<string>();
  for (const root of view.roots) {
    const old = objectNamed(base.roots, root);
    if (!old) continue;
    const [before, after] = [rolloutIn(base, baseRollouts, old), rolloutIn(view, rollouts, root)];
    const readsNamespace = view.files.has(NAMESPACES, { name: root.namespace });
    const isLifted = before
      ? holdsMore(before, after)
      : (await isRequired(base, old, readsNamespace)) &&
        (after !== undefined || !(await isRequired(view, root, readsNamespace)));
    if (isLifted) lifted.add(keyOf(root));
  }
  return lifted;
}
