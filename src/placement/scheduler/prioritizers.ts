import type { Cluster } from '../../api/managed-cluster.js';
import { compareText } from '../../api/object.js';
import type { PlacementSpec, ScoreCoordinate } from '../../api/placement-spec.js';
import type { Resumable } from '../../runtime/resumable.js';
import type { PlacementBudget } from './budget.js';
import { Misconfiguration } from './misconfiguration.js';
import type { ScoreLookup } from './selector-tools.js';

interface Ranking {
  readonly budget: PlacementBudget;
  readonly clusters: readonly Cluster[];
  readonly chosen: ReadonlySet<string>;
  /** A cluster's name, once for each other Placement that has chosen it. */
  readonly chosenByOthers: () => readonly string[];
  readonly scoreOf: ScoreLookup;
  readonly now: number;
  /** Is told when a score that counted runs out. */
  readonly onExpiry: (time: number) => void;
}

type Prioritizer = (ranking: Ranking) => (cluster: Cluster) => number;

const steady: Prioritizer =
  ({ chosen }) =>
  ({ name }) =>
    chosen.has(name) ? 100 : 0;

const balance: Prioritizer = ({ chosenByOthers }) => {
  const counts = new Map<string, number>();
  let most = 0;
  for (const name of chosenByOthers()) {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    most = Math.max(most, count);
  }
  return ({ name }) => {
    const count = counts.get(name);
    return count ? 2 * Math.trunc(100 * (0.5 - count / most)) : 100;
  };
};

function allocatable(resource: 'cpu' | 'memory'): Prioritizer {
  return ({ clusters }) => {
    const amounts = clusters.flatMap((cluster) => cluster.allocatable[resource] ?? []);
    const [least, most] = [Math.min(...amounts), Math.max(...amounts)];
    return (cluster) => {
      const amount = cluster.allocatable[resource];
      if (amount === undefined) return 0;
      return most === least ? 100 : Math.trunc(200 * ((amount - least) / (most - least) - 0.5));
    };
  };
}

function addOnScore(resourceName: string, scoreName: string): Prioritizer {
  return ({ scoreOf, now, onExpiry }) =>
    (cluster) => {
      const { items = [], validUntil = Infinity } = scoreOf(cluster.name, resourceName) ?? {};
      if (validUntil <= now) return 0;
      onExpiry(validUntil);
      return items.find(({ name }) => name === scoreName)?.value ?? 0;
    };
}

const BUILT_IN: ReadonlyMap<string, Prioritizer> = new Map([
  ['Steady', steady],
  ['Balance', balance],
  ['ResourceAllocatableCPU', allocatable('cpu')],
  ['ResourceAllocatableMemory', allocatable('memory')],
]);

function resolve({ type, builtIn, addOn }: ScoreCoordinate): [string, Prioritizer] {
  if (type === 'AddOn') {
    if (!addOn) throw new Misconfiguration(':addOn should not be empty');
    return [`${addOn.resourceName}/${addOn.scoreName}`, addOnScore(addOn.resourceName, addOn.scoreName)];
  }
  const prioritizer = BUILT_IN.get(builtIn);
  if (!prioritizer) throw new Misconfiguration(`:incorrect builtin prioritizer: ${builtIn}`);
  return [builtIn, prioritizer];
}

/** The result sorts clusters by weighted score, highest first, and then by name. */
export function compileRanking({
  mode,
  configurations,
}: PlacementSpec['prioritizerPolicy']): (ranking: Ranking) => Resumable<Cluster[]> {
  if (!['', 'Additive', 'Exact'].includes(mode))
    throw new Misconfiguration(`:incorrect prioritizer policy mode: ${mode}`);
  const weighted = new Map<string, { prioritizer: Prioritizer; weight: number }>();
  if (mode !== 'Exact') {
    weighted
      .set('Steady', { prioritizer: steady, weight: 1 })
      .set('Balance', { prioritizer: balance, weight: 1 });
  }
  for (const { scoreCoordinate, weight } of configurations) {
    const [id, prioritizer] = resolve(scoreCoordinate);
    if (weight === 0) weighted.delete(id);
    else weighted.set(id, { prioritizer, weight });
  }
  return function* (ranking) {
    const scorers = [...weighted.values()].map(({ prioritizer, weight }) => ({
      score: prioritizer(ranking),
      weight,
    }));
    const totals: { cluster: Cluster; total: number }[] = [];
    for (const cluster of ranking.clusters) {
      ranking.budget.spend(scorers.length);
      const total = scorers.reduce((sum, { score, weight }) => sum + score(cluster) * weight, 0);
      totals.push({ cluster, total });
      if (ranking.budget.shouldPause()) yield;
    }
    return totals
      .sort((left, right) => right.total - left.total || compareText(left.cluster.name, right.cluster.name))
      .map(({ cluster }) => cluster);
  };
}
