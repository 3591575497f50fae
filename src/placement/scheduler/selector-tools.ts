import type { Cluster, Score } from '../../api/managed-cluster.js';
import type { PlacementBudget } from './budget.js';

export type ScoreLookup = (cluster: string, resourceName: string) => Score | undefined;

export type CelTest = (cluster: Cluster, tools: SelectorTools) => boolean;

/** Throws for an expression that does not compile. */
export type CelCompiler = (expression: string, budget: PlacementBudget) => CelTest;

export interface SelectorTools {
  readonly cel: CelCompiler | undefined;
  readonly scoreOf: ScoreLookup;
  readonly budget: PlacementBudget;
}
