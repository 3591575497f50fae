import type { Condition } from '../../api/conditions.js';
import type { JsonObject } from '../../api/json.js';
import type { WantedPage } from './groups.js';

const MAX_MESSAGE_LENGTH = 2000;

/** How many sets and clusters each step of a decision left. */
interface StepCounts {
  readonly bound: number;
  readonly named: readonly string[];
  readonly eligible: readonly string[];
  readonly candidates: number;
  readonly selected: number;
  readonly wanted: number;
}

export function unsatisfied(message: string, reason = 'NotAllDecisionsScheduled'): Condition {
  return {
    type: 'PlacementSatisfied',
    status: 'False',
    reason,
    message: message.slice(0, MAX_MESSAGE_LENGTH),
  };
}

export function satisfaction({
  bound,
  named,
  eligible,
  candidates,
  selected,
  wanted,
}: StepCounts): Condition {
  if (bound === 0)
    return unsatisfied(
      'No valid ManagedClusterSetBindings found in placement namespace',
      'NoManagedClusterSetBindings',
    );
  if (eligible.length === 0)
    return unsatisfied(
      `None of ManagedClusterSets [${named.join(',')}] is bound to placement namespace`,
      'NoIntersection',
    );
  if (candidates === 0)
    return unsatisfied(
      `All ManagedClusterSets [${eligible.join(',')}] have no member ManagedCluster`,
      'AllManagedClusterSetsEmpty',
    );
  if (selected === 0)
    return unsatisfied('No ManagedCluster matches any of the cluster predicate', 'NoManagedClusterMatched');
  if (selected < wanted) return unsatisfied(`${wanted - selected} cluster decisions unscheduled`);
  return {
    type: 'PlacementSatisfied',
    status: 'True',
    reason: 'AllDecisionsScheduled',
    message: 'All cluster decisions scheduled',
  };
}

export const WELL_CONFIGURED: Condition = {
  type: 'PlacementMisconfigured',
  status: 'False',
  reason: 'Succeedconfigured',
  message: 'Placement configurations check pass',
};

export function misconfiguredConditions(message: string): Condition[] {
  return [
    {
      type: WELL_CONFIGURED.type,
      status: 'True',
      reason: 'Misconfigured',
      message: message.slice(0, MAX_MESSAGE_LENGTH),
    },
    unsatisfied('The Placement is misconfigured, and keeps its last decisions'),
  ];
}

/** The fields of a Placement's status that sum up its pages. */
export function summaryOf(pages: readonly WantedPage[]): JsonObject {
  const groups: {
    decisionGroupIndex: number;
    decisionGroupName: string;
    decisions: string[];
    clusterCount: number;
  }[] = [];
  for (const { name, groupIndex, groupName, clusters } of pages) {
    const group = (groups[groupIndex] ??= {
      decisionGroupIndex: groupIndex,
      decisionGroupName: groupName,
      decisions: [],
      clusterCount: 0,
    });
    group.decisions.push(name);
    group.clusterCount += clusters.length;
  }
  return {
    numberOfSelectedClusters: groups.reduce((sum, { clusterCount }) => sum + clusterCount, 0),
    decisionGroups: groups,
  };
}
