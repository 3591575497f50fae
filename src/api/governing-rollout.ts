import { isListed } from './memo.js';
import { compareText } from './object.js';
import type { PolicySet } from './policy-set.js';
import type { Rollout } from './rollout.js';

type SetNamed = (name: string) => PolicySet | undefined;

/**
 * The policies that a rollout speaks for. One that has left its set, or whose set is gone, stays in the status
 * until its replicas have been dealt with.
 */
function policiesOf({ spec: { targetRef }, status }: Rollout, setNamed: SetNamed): readonly string[] {
  if (targetRef.kind !== 'PolicySet') return [targetRef.name];
  return [...new Set([...(setNamed(targetRef.name)?.members ?? []), ...(status.policies ?? [])])].sort();
}

/** Whether `policiesOf` has the policy. */
function speaksFor({ spec: { targetRef }, status }: Rollout, policy: string, setNamed: SetNamed): boolean {
  if (targetRef.kind !== 'PolicySet') return targetRef.name === policy;
  return [setNamed(targetRef.name)?.members, status.policies].some((names = []) => isListed(names, policy));
}

/** Of one namespace's rollouts: one that names the policy comes before one that names its set, and then the oldest. */
export function governingRollout(
  policy: string,
  rollouts: readonly Rollout[],
  setNamed: SetNamed,
): Rollout | undefined {
  return rollouts
    .filter((rollout) => speaksFor(rollout, policy, setNamed))
    .sort(
      (left, right) =>
        compareText(left.spec.targetRef.kind, right.spec.targetRef.kind) ||
        compareText(left.createdAt, right.createdAt) ||
        compareText(left.name, right.name),
    )[0];
}

/** The names of the policies that this one of a namespace's rollouts governs. */
export function governedPolicies(
  rollout: Rollout,
  rollouts: readonly Rollout[],
  setNamed: SetNamed,
): string[] {
  return policiesOf(rollout, setNamed).filter(
    (name) => governingRollout(name, rollouts, setNamed)?.uid === rollout.uid,
  );
}
