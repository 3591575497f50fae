import type { Cluster, Taint } from '../../api/managed-cluster.js';
import type { Toleration } from '../../api/placement-spec.js';
import { Misconfiguration } from './misconfiguration.js';

export function checkTolerations(tolerations: readonly Toleration[]): void {
  for (const { key, operator, value } of tolerations) {
    if (key === '' && operator !== 'Exists')
      throw new Misconfiguration('TaintToleration:If the key is empty, operator must be Exists.');
    if (operator === 'Exists' && value !== '')
      throw new Misconfiguration('TaintToleration:If the operator is Exists, the value should be empty.');
  }
}

function matches({ key, effect, operator, value }: Toleration, taint: Taint): boolean {
  return (
    (key === '' || key === taint.key) &&
    (effect === '' || effect === taint.effect) &&
    (operator === 'Exists' || value === taint.value)
  );
}

/** The time from which a taint keeps the cluster out, which may be infinitely early or late. */
export function toleratedUntil(
  { taints }: Pick<Cluster, 'taints'>,
  tolerations: readonly Toleration[],
  { alreadyChosen, now }: { readonly alreadyChosen: boolean; readonly now: number },
): number {
  const ends = taints
    .filter(({ effect }) => effect === 'NoSelect' || (effect === 'NoSelectIfNew' && !alreadyChosen))
    .map((taint) =>
      Math.max(
        ...tolerations
          .filter((toleration) => matches(toleration, taint))
          // A taint without a time is about to be stamped with the present one.
          .map(({ tolerationSeconds = Infinity }) => (taint.timeAdded ?? now) + tolerationSeconds * 1000),
      ),
    );
  return Math.min(...ends);
}
