import { boundSets, isMember, type ClusterSet, type SetBinding } from '../../api/cluster-set.js';
import type { Condition } from '../../api/conditions.js';
import type { Cluster, Score } from '../../api/managed-cluster.js';
import { compareText, keyOf } from '../../api/object.js';
import type { Placement, PlacementSpec } from '../../api/placement-spec.js';
import type { PlacementDecision } from '../../api/placement.js';
import { finish, type Resumable } from '../../runtime/resumable.js';
import { PlacementBudget } from './budget.js';
import { compileGrouping, type WantedPage } from './groups.js';
import { Misconfiguration } from './misconfiguration.js';
import { compileSelectors, firstMatch, STEPS_PER_REQUIREMENT } from './predicates.js';
import { compileRanking } from './prioritizers.js';
import type { CelCompiler, ScoreLookup } from './selector-tools.js';
import { satisfaction } from './status.js';
import { checkTolerations, toleratedUntil } from './taints.js';

const SCORES_PER_STEP = 8;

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
export type SchedulingDecision = Scheduled | { readonly kind: 'misconfigured'; readonly message: string };

/** Which clusters a Placement chooses, and on which pages. It does no I/O, and ignores `skipped`. */
export function decide(input: SchedulingInput): SchedulingDecision {
  return finish(deciding(input, new PlacementBudget()));
}

/** The same as `decide`, in pieces. */
export function* deciding(input: SchedulingInput, budget: PlacementBudget): Resumable<SchedulingDecision> {
  const { spec } = input.placement;
  if ('errorMessage' in spec) return { kind: 'misconfigured', message: spec.errorMessage };
  try {
    return yield* schedule(spec, input, budget);
  } catch (error) {
    if (error instanceof Misconfiguration) return { kind: 'misconfigured', message: error.message };
    throw error;
  }
}

function scoreLookup(scores: readonly Score[], budget: PlacementBudget): ScoreLookup {
  let byKey: ReadonlyMap<string, Score> | undefined;
  return (namespace, name) => {
    byKey ??= new Map(scores.map((score) => [keyOf(score), score]));
    const score = byKey.get(keyOf({ namespace, name }));
    budget.spend(1 + (score?.items.length ?? 0) / SCORES_PER_STEP);
    return score;
  };
}

function* membersOf(
  sets: readonly ClusterSet[],
  clusters: readonly Cluster[],
  budget: PlacementBudget,
): Resumable<Cluster[]> {
  const requirements = sets.reduce((sum, { selector = [] }) => sum + 1 + selector.length, 0);
  const members: Cluster[] = [];
  for (const cluster of clusters) {
    budget.spend(requirements * STEPS_PER_REQUIREMENT);
    if (!cluster.deleting && sets.some((set) => isMember(set, cluster))) members.push(cluster);
    if (budget.shouldPause()) yield;
  }
  return members;
}

function* schedule(
  spec: PlacementSpec,
  input: SchedulingInput,
  budget: PlacementBudget,
): Resumable<Scheduled> {
  const { placement, decisions, now } = input;
  const tools = { cel: input.cel, scoreOf: scoreLookup(input.scores, budget), budget };
  const predicates = yield* compileSelectors(
    spec.predicates.map((item) => item.requiredClusterSelector),
    tools,
    'Predicate:',
  );
  checkTolerations(spec.tolerations);
  const rank = compileRanking(spec.prioritizerPolicy);
  const paginate = yield* compileGrouping(placement.name, spec.decisionStrategy.groupStrategy, tools);
  budget.allowFor(input.clusters.length);

  const bound = boundSets(placement.namespace, input.sets, input.bindings);
  const named = new Set(spec.clusterSets);
  const eligible = bound.filter(({ name }) => named.size === 0 || named.has(name));
  for (const { name, errorMessage } of eligible)
    if (errorMessage) throw new Misconfiguration(`ManagedClusterSet ${name}:${errorMessage}`);
  const candidates = yield* membersOf(eligible, input.clusters, budget);

  const isOwn = (page: PlacementDecision): boolean =>
    page.namespace === placement.namespace && page.placement === placement.name;
  const chosen = new Set(decisions.filter(isOwn).flatMap((page) => page.clusters));
  let validUntil = Infinity;
  const onExpiry = (time: number): void => {
    validUntil = Math.min(validUntil, time);
  };
  const clusters: Cluster[] = [];
  for (const cluster of candidates) {
    budget.spend(cluster.taints.length * (1 + spec.tolerations.length) * STEPS_PER_REQUIREMENT);
    if (budget.shouldPause()) yield;
    const until = toleratedUntil(cluster, spec.tolerations, { alreadyChosen: chosen.has(cluster.name), now });
    if (until <= now || (predicates.length > 0 && (yield* firstMatch(predicates, cluster, tools)) < 0))
      continue;
    onExpiry(until);
    clusters.push(cluster);
  }

  const chosenByOthers = (): string[] =>
    decisions.flatMap((page) => (page.placement && !isOwn(page) ? page.clusters : []));
  const wanted = spec.numberOfClusters ?? clusters.length;
  const selected =
    wanted < clusters.length
      ? (yield* rank({ ...tools, clusters, chosen, chosenByOthers, now, onExpiry })).slice(0, wanted)
      : clusters;
  return {
    kind: 'scheduled',
    pages: yield* paginate(selected),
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
