import { compareText, keyOf, type ObjectName } from '../../api/object.js';
import { explain } from './explain.js';
import type { Explanation } from './explanation.js';
import { readPolicyFacts } from './gather.js';
import { readFleet, survey, type Survey } from './survey.js';

const URGENCY: readonly Explanation['outcome'][] = [
  'delivery-failure',
  'violation',
  'pending',
  'awaiting',
  'compliant',
  'not-placed',
];

export interface Group extends Pick<Explanation, 'outcome' | 'summary' | 'reasons'> {
  readonly clusters: readonly string[];
  /** Messages differ between clusters, so these are one cluster's. */
  readonly example: Pick<Explanation, 'cluster' | 'templates'>;
}

export interface FleetExplanation {
  readonly policy: string;
  /** The most urgent first, and then the largest. */
  readonly groups: readonly Group[];
  readonly notes: readonly string[];
}

/** Collects clusters with the same answer, and keeps only one explanation for each answer. */
export class Grouping {
  readonly #groups = new Map<string, Group & { readonly clusters: string[] }>();

  add({ cluster, outcome, summary, reasons, templates }: Explanation): void {
    const key = JSON.stringify([outcome, summary, reasons]);
    const group = this.#groups.get(key);
    if (group) group.clusters.push(cluster);
    else
      this.#groups.set(key, {
        outcome,
        summary,
        reasons,
        clusters: [cluster],
        example: { cluster, templates },
      });
  }

  groups(): Group[] {
    return [...this.#groups.values()]
      .map((group) => ({ ...group, clusters: [...group.clusters].sort(compareText) }))
      .sort(
        (left, right) =>
          URGENCY.indexOf(left.outcome) - URGENCY.indexOf(right.outcome) ||
          right.clusters.length - left.clusters.length,
      );
  }
}

/** One policy on every cluster, without rendering. `undefined` for no such policy. */
export async function explainFleet(reader: Survey, root: ObjectName): Promise<FleetExplanation | undefined> {
  const [policy, fleet] = await Promise.all([readPolicyFacts(reader.source, root), readFleet(reader.source)]);
  if (!policy) return undefined;
  const grouping = new Grouping();
  const known = fleet.clusters === 'forbidden' ? [] : [...fleet.clusters.keys()];
  await survey(reader, fleet, [policy], known, (facts) => grouping.add(explain(facts)));
  const notes =
    fleet.clusters === 'forbidden'
      ? ['You may not list ManagedClusters, so clusters without the policy are left out.']
      : [];
  return { policy: keyOf(root), groups: grouping.groups(), notes };
}
