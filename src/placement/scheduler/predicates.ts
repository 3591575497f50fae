import { matchesLabels } from '../../api/label-selector.js';
import type { Cluster } from '../../api/managed-cluster.js';
import type { ClusterSelector } from '../../api/placement-spec.js';
import { selectorFrom } from '../../api/selector-spec.js';
import type { Resumable } from '../../runtime/resumable.js';
import { configured } from './misconfiguration.js';
import type { CelCompiler, CelTest, SelectorTools } from './selector-tools.js';

const STEPS_TO_COMPILE_PART = 5;
export const STEPS_PER_REQUIREMENT = 0.25;

interface CompiledSelector {
  /** By labels and claims. */
  readonly matches: (cluster: Cluster) => boolean;
  /** What `matches` costs. */
  readonly steps: number;
  readonly expressions: readonly CelTest[];
}

/** The library is loaded only once a Placement has an expression. */
export async function loadCel(): Promise<CelCompiler> {
  return (await import('./cel/compile.js')).compileCel;
}

/** Claims are not bound by the syntax of labels: a value can be a URL. */
export function claimTest({
  key,
  operator,
  values,
}: {
  key: string;
  operator: string;
  values?: string[] | null;
}): (cluster: Cluster) => boolean {
  const checked = selectorFrom({
    matchExpressions: [{ key: 'claim', operator, values: values?.map(() => '') }],
  });
  const selector = checked.map((requirement) => ({ ...requirement, key, values: values ?? [] }));
  return ({ claims }) => matchesLabels(selector, claims);
}

/** `prefix` begins the message of a misconfiguration. */
export function* compileSelectors(
  selectors: readonly ClusterSelector[],
  { cel, budget }: SelectorTools,
  prefix: string,
): Resumable<CompiledSelector[]> {
  const compiled: CompiledSelector[] = [];
  for (const { labelSelector, claimSelector, celSelector } of selectors) {
    const labels = configured(prefix, () => selectorFrom(labelSelector));
    const claims = configured(prefix, () => (claimSelector.matchExpressions ?? []).map(claimTest));
    const parts = 1 + labels.length + claims.length;
    const values = labels.reduce((sum, requirement) => sum + requirement.values.length, 0);
    budget.spend(parts * STEPS_TO_COMPILE_PART + values);
    const expressions: CelTest[] = [];
    for (const expression of celSelector.celExpressions) {
      if (!cel) throw new Error('Deciding a Placement with CEL expressions needs the result of loadCel().');
      expressions.push(configured(`${prefix}compilation failed: `, () => cel(expression, budget)));
      if (budget.shouldPause()) yield;
    }
    compiled.push({
      matches: (cluster) => matchesLabels(labels, cluster.labels) && claims.every((test) => test(cluster)),
      steps: parts * STEPS_PER_REQUIREMENT,
      expressions,
    });
    if (budget.shouldPause()) yield;
  }
  return compiled;
}

/** The position of the first selector whose parts all match, or -1. */
export function* firstMatch(
  selectors: readonly CompiledSelector[],
  cluster: Cluster,
  tools: SelectorTools,
): Resumable<number> {
  const { budget } = tools;
  let index = 0;
  for (const { matches, steps, expressions } of selectors) {
    budget.spend(steps);
    if (budget.shouldPause()) yield;
    let passes = matches(cluster);
    for (const test of expressions) {
      if (!passes) break;
      passes = test(cluster, tools);
      if (budget.shouldPause()) yield;
    }
    if (passes) return index;
    index++;
  }
  return -1;
}
