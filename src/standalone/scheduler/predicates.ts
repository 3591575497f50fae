import { matchesLabels } from '../../api/label-selector.js';
import { selectorFrom } from '../../api/selector-spec.js';
import type { Cluster, Score } from './cluster.js';
import { configured } from './misconfiguration.js';
import type { ClusterSelector } from './placement.js';

export type ScoreLookup = (cluster: string, resourceName: string) => Score | undefined;
export type CelTest = (cluster: Cluster, scoreOf: ScoreLookup) => boolean;
/** Throws for an expression that does not compile. */
export type CelCompiler = (expression: string) => CelTest;

export interface SelectorTools {
  readonly cel: CelCompiler | undefined;
  readonly scoreOf: ScoreLookup;
}

/** The library is loaded only once a Placement has an expression. */
export async function loadCel(): Promise<CelCompiler> {
  return (await import('./cel/compile.js')).compileCel;
}

/** Claims are not bound by the syntax of labels: a value can be a URL. */
function claimTest({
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

/** All parts must match. `prefix` begins the message of a misconfiguration. */
export function compileSelector(
  { labelSelector, claimSelector, celSelector }: ClusterSelector,
  { cel, scoreOf }: SelectorTools,
  prefix: string,
): (cluster: Cluster) => boolean {
  const labels = configured(prefix, () => selectorFrom(labelSelector));
  const claims = configured(prefix, () => (claimSelector.matchExpressions ?? []).map(claimTest));
  const expressions = celSelector.celExpressions.map((expression) => {
    if (!cel) throw new Error('Deciding a Placement with CEL expressions needs the result of loadCel().');
    return configured(`${prefix}compilation failed: `, () => cel(expression));
  });
  return (cluster) =>
    matchesLabels(labels, cluster.labels) &&
    claims.every((test) => test(cluster)) &&
    expressions.every((test) => test(cluster, scoreOf));
}
