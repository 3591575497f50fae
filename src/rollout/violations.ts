import type { RolloutStatus } from '../api/rollout-status.js';
import type { JudgedReceipt } from '../hub/rollout-receipt.js';
import type { ClusterFacts, ReplicaFacts } from './cluster-progress.js';

/** By replica key: since when, by the hub's clock, the delivery of that receipt has been seen violated. */
export type Violations = ReadonlyMap<string, { readonly delivery: string; readonly since: number }>;

const deliveryOf = ({ rollout, at }: JudgedReceipt): string => `${rollout} ${at}`;

/** After a restart, only the status tells which violations had lasted. If its list is cut short, any may have. */
function hadFailed({ failed, failures = [] }: RolloutStatus, { cluster }: ReplicaFacts): boolean {
  return (
    failed > failures.length ||
    failures.some((one) => one.cluster === cluster && one.reason === 'NonCompliant')
  );
}

/** `earlier` is absent on this process's first look at the rollout. */
export function timeViolations(
  clusters: readonly ClusterFacts[],
  earlier: Violations | undefined,
  status: RolloutStatus,
  now: number,
): Violations {
  const violations = new Map<string, { delivery: string; since: number }>();
  for (const { replicas } of clusters) {
    for (const facts of replicas) {
      if (facts.receipt?.verdict !== 'NonCompliant') continue;
      const [delivery, known] = [deliveryOf(facts.receipt), earlier?.get(facts.key)];
      const since = !earlier && hadFailed(status, facts) ? -Infinity : now;
      violations.set(facts.key, known?.delivery === delivery ? known : { delivery, since });
    }
  }
  return violations;
}
