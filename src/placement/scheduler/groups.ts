import type { Cluster } from '../../api/managed-cluster.js';
import { compareText } from '../../api/object.js';
import type { GroupStrategy } from '../../api/placement-spec.js';
import type { Resumable } from '../../runtime/resumable.js';
import { Misconfiguration } from './misconfiguration.js';
import { compileSelectors, firstMatch } from './predicates.js';
import type { SelectorTools } from './selector-tools.js';

const PAGE_SIZE = 100;
/** Each page may take two writes. That makes a Placement with very many a costly one, and has no limit. */
const EFFORT_PER_PAGE = 1000;

export interface WantedPage {
  readonly name: string;
  readonly groupIndex: number;
  readonly groupName: string;
  readonly clusters: readonly string[];
}

function cut<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** The result lays chosen clusters out in groups and pages. There is always at least one page. */
export function* compileGrouping(
  placement: string,
  { decisionGroups, clustersPerDecisionGroup }: GroupStrategy,
  tools: SelectorTools,
): Resumable<(chosen: readonly Cluster[]) => Resumable<WantedPage[]>> {
  const given = String(clustersPerDecisionGroup);
  const size = given === '0' || given === '0%' ? '100%' : given;
  if (!/^(?:(?:100|[1-9]\d?)%|[1-9]\d{0,9})$/.test(size))
    throw new Misconfiguration(
      `DecisionGroup:clustersPerDecisionGroup must be a positive number or percentage, or 0 for all, not ${size}`,
    );
  const selectors = yield* compileSelectors(
    decisionGroups.map(({ groupClusterSelector }) => groupClusterSelector),
    tools,
    'DecisionGroup:',
  );

  return function* (chosen) {
    const named = decisionGroups.map(({ groupName }) => ({ groupName, members: new Array<string>() }));
    const rest = { groupName: '', members: new Array<string>() };
    for (const cluster of chosen)
      (named[yield* firstMatch(selectors, cluster, tools)] ?? rest).members.push(cluster.name);
    const limit = size.endsWith('%')
      ? Math.max(Math.ceil((chosen.length * parseInt(size, 10)) / 100), 1)
      : Number(size);
    const pages = [...named, rest]
      .flatMap(({ groupName, members }) =>
        cut(members.sort(compareText), limit).map((group) => ({ groupName, group })),
      )
      .flatMap(({ groupName, group }, groupIndex) =>
        cut(group, PAGE_SIZE).map((clusters) => ({ groupName, groupIndex, clusters })),
      );
    if (pages.length === 0) pages.push({ groupName: '', groupIndex: 0, clusters: [] });
    tools.budget.spend(0, pages.length * EFFORT_PER_PAGE);
    return pages.map((page, index) => ({ ...page, name: `${placement}-decision-${index + 1}` }));
  };
}
