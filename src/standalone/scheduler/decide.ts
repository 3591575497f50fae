import type { Condition } from '../../api/conditions.js';
import { compareText, keyOf } from '../../api/object.js';
import type { PlacementDecision } from '../../api/placement.js';
import { boundSets, isMember, type ClusterSet, type SetBinding } from './cluster-set.js';
import type { Cluster, Score } from './cluster.js';
import { compileGrouping, type WantedPage } from './groups.js';
import { Misconfiguration } from './misconfiguration.js';
import type { Placement, PlacementSpec } from './placement.js';
import { compileSelector, type CelCompiler, type ScoreLookup } from './predicates.js';
import { compileRanking } from './prioritizers.js';
import { satisfaction } from './status.js';
import { checkTolerations, toleratedUntil } from './taints.js';

export interface SchedulingInput {
  readonly placement: Placement;
  readonly clusters: readonly Cluster[];
  readonly sets: readonly ClusterSet[];
  readonly bindings: readonly SetBinding[];
  readonly scores: readonly Score[];
  /** The pages of this Placement and, for `Balance`, of all others. */
  readonly decisions: readonly PlacementDecision[];
  readonly now: number;
  /** From `loadCel`. Needed if `usesCel(placement)`. */
  readonly cel?: CelCompiler;
}

export interface Scheduled {
  readonly kind: 'scheduled';
  readonly pages: readonly WantedPage[];
  readonly satisfied: Condition;
  /** When a toleration or a score runs out, so that time alone may change the decision. */
  readonly validUntil: number | undefined;
}

/** A misconfigured Placement keeps the decisions that it has. */
export type Decision = Scheduled | { readonly kind: 'misconfigured'; readonly message: string };

/** Which clusters a Placement chooses, and on which pages. It does no I/O, and does not heed `skipped`. */
export function decide(input: SchedulingInput): Decision {
  const { spec } = input.placement;
  if ('fault' in spec) return { kind: 'misconfigured', message: spec.fault };
  try {
    return schedule(spec, input);
  } catch (error) {
    if (error instanceof Misconfiguration) return { kind: 'misconfigured', message: error.message };
    throw error;
  }
}

function scoreLookup(scores: readonly Score[]): ScoreLookup {
  let byKey: ReadonlyMap<string, Score> | undefined;
  return (namespace, name) =>
    (byKey ??= new Map(scores.map((score) => [keyOf(score), score]))).get(keyOf({ namespace, name }));
}

function schedule(spec: PlacementSpec, input: SchedulingInput): Scheduled {
  const { placement, decisions, now } = input;
  const tools = { cel: input.cel, scoreOf: scoreLookup(input.scores) };
  const predicates = spec.predicates.map((item) =>
    compileSelector(item.requiredClusterSelector, tools, 'Predicate:'),
  );
  checkTolerations(spec.tolerations);
  const rank = compileRanking(spec.prioritizerPolicy);
  const paginate = compileGrouping(placement.name, spec.decisionStrategy.groupStrategy, tools);

  const bound = boundSets(placement.namespace, input.sets, input.bindings);
  const eligible = bound.filter(
    ({ name }) => spec.clusterSets.length === 0 || spec.clusterSets.includes(name),
  );
  for (const { name, fault } of eligible)
    if (fault) throw new Misconfiguration(`ManagedClusterSet ${name}:${fault}`);
  const candidates = input.clusters.filter(
    (cluster) => !cluster.deleting && eligible.some((set) => isMember(set, cluster)),
  );

  const isOwn = (page: PlacementDecision): boolean =>
    page.namespace === placement.namespace && page.placement === placement.name;
  const chosen = new Set(decisions.filter(isOwn).flatMap((page) => page.clusters));
  let validUntil = Infinity;
  const onExpiry = (time: number): void => {
    validUntil = Math.min(validUntil, time);
  };
  const clusters = candidates.filter((cluster) => {
    const until = toleratedUntil(cluster, spec.tolerations, { alreadyChosen: chosen.has(cluster.name), now });
    if (until <= now || (predicates.length > 0 && !predicates.some((passes) => passes(cluster))))
      return false;
    onExpiry(until);
    return true;
  });

  const chosenByOthers = (): string[] =>
    decisions.flatMap((page) => (page.placement && !isOwn(page) ? page.clusters : []));
  const wanted = spec.numberOfClusters ?? clusters.length;
  const selected =
    wanted < clusters.length
      ? rank({ clusters, chosen, chosenByOthers, scoreOf: tools.scoreOf, now, onExpiry }).slice(0, wanted)
      : clusters;
  return {
    kind: 'scheduled',
    pages: paginate(selected),
    satisfied: satisfaction({
      bound: bound.length,
      named: spec.clusterSets,
      eligible: eligible.map(({ name }) => name).sort(compareText),
      candidates: candidates.length,
      selected: selected.length,
      wanted,
    }),
    validUntil: Number.isFinite(validUntil) ? validUntil : undefined,
  };
}
