import { boundSets, isMember } from '../../api/cluster-set.js';
import { conditionsOf } from '../../api/conditions.js';
import { messageOf } from '../../api/errors.js';
import { matchesLabels } from '../../api/label-selector.js';
import { parseCluster, type Cluster } from '../../api/managed-cluster.js';
import type { ClusterSelector, PlacementSpec } from '../../api/placement-spec.js';
import { selectorFrom } from '../../api/selector-spec.js';
import { claimTest } from '../../placement/scheduler/predicates.js';
import { toleratedUntil } from '../../placement/scheduler/taints.js';
import type { CellFacts, Scheduling } from './facts.js';

interface Candidate extends Scheduling {
  readonly namespace: string;
  readonly spec: PlacementSpec;
  readonly cluster: Cluster;
}

function outsideSets({ namespace, spec, cluster, sets, setBindings }: Candidate): string[] {
  if (!setBindings) return [];
  const isWanted = ({ name }: { name: string }): boolean =>
    spec.clusterSets.length === 0 || spec.clusterSets.includes(name);
  if (!setBindings.some(isWanted)) {
    const which = spec.clusterSets.join(' or ') || 'a cluster set';
    return [`No ManagedClusterSetBinding opens ${which} to the namespace ${namespace}.`];
  }
  if (!sets) return [];
  const eligible = boundSets(namespace, sets, setBindings).filter(isWanted);
  if (eligible.some((set) => isMember(set, cluster))) return [];
  const names = eligible.map(({ name }) => name).join(', ') || 'none';
  return [`The cluster is in none of the cluster sets that the Placement may use (${names}).`];
}

function tainted({ cluster, spec, now }: Candidate): string[] {
  return cluster.taints
    .filter(
      (taint) =>
        toleratedUntil({ ...cluster, taints: [taint] }, spec.tolerations, { alreadyChosen: false, now }) <=
        now,
    )
    .map(({ key, effect }) => `The cluster has the taint ${key} (${effect}), which is not tolerated now.`);
}

/** The parts of a predicate that the cluster fails, CEL aside. */
function mismatches({ labelSelector, claimSelector }: ClusterSelector, cluster: Cluster): string[] {
  return [
    ...selectorFrom(labelSelector)
      .filter((requirement) => !matchesLabels([requirement], cluster.labels))
      .map(({ key }) => `the label ${key}`),
    ...(claimSelector.matchExpressions ?? [])
      .filter((claim) => !claimTest(claim)(cluster))
      .map(({ key }) => `the claim ${key}`),
  ];
}

function unmatched({ spec, cluster }: Candidate): string[] {
  const failed = spec.predicates.map((item) => mismatches(item.requiredClusterSelector, cluster));
  if (failed.length === 0 || failed.some((parts) => parts.length === 0)) return [];
  return [`The cluster matches no predicate, because of ${[...new Set(failed.flat())].join(' and ')}.`];
}

/** For a cluster that nothing above rules out. */
function likelyCause({ spec }: Candidate): string {
  if (spec.predicates.some((item) => item.requiredClusterSelector.celSelector.celExpressions.length > 0))
    return 'Its CEL expressions, which are not evaluated here, may rule the cluster out.';
  return spec.numberOfClusters === undefined
    ? 'No taint or predicate rules the cluster out, so the scheduler may not have caught up.'
    : `It takes at most ${spec.numberOfClusters} of the clusters that match.`;
}

/** Sentences on why a Placement does not choose the cluster. None where that cannot be told. */
export function whyPassedOver(name: string, { scheduling, managedCluster, root }: CellFacts): string[] {
  const placement = scheduling?.placements?.find((candidate) => candidate.name === name);
  if (!scheduling || !placement || typeof managedCluster !== 'object') return [];
  const { spec, status, skipped } = placement;
  if ('errorMessage' in spec) return [`It is misconfigured: ${spec.errorMessage}.`];
  if (skipped) return ['It is being deleted, or is left to another scheduler.'];
  const condition = conditionsOf({ status }).find(({ type }) => type === 'PlacementMisconfigured');
  if (condition?.status === 'True') return [`It is misconfigured: ${condition.message}.`];
  try {
    const candidate = {
      ...scheduling,
      namespace: root.namespace,
      spec,
      cluster: parseCluster(managedCluster),
    };
    if (candidate.cluster.deleting) return ['The cluster is being deleted.'];
    const causes = [outsideSets, tainted, unmatched].flatMap((check) => check(candidate));
    if (causes.length > 0) return causes;
    return scheduling.sets && scheduling.setBindings
      ? [likelyCause(candidate)]
      : ['The cluster sets could not be read, so the cause may lie there.'];
  } catch (error) {
    return [`It cannot be evaluated: ${messageOf(error)}.`];
  }
}
