import { SET_BINDINGS } from '../../api/cluster-resources.js';
import { UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import type { LabelRequirement, LabelSelector } from '../../api/label-selector.js';
import { groupOf, PLACEMENT_BINDINGS, PLACEMENTS, POLICIES, type Resource } from '../../api/resources.js';
import { STOCK_TAINTS } from '../../api/well-known.js';
import { ownMetadata, type WrapOptions } from './options.js';

const OPERATORS = { in: 'In', notin: 'NotIn', exists: 'Exists', absent: 'DoesNotExist' } as const;

function expressionOf({ key, operator, values }: LabelRequirement): JsonObject {
  if (operator === 'gt' || operator === 'lt')
    throw new UserError(
      `A Placement's label selector cannot compare numbers. List the values instead, as in "${key} in (1,2)".`,
    );
  return { key, operator: OPERATORS[operator], values: values.length > 0 ? values : undefined };
}

function selectorSpecOf(selector: LabelSelector): JsonObject {
  const labels = new Map<string, string | undefined>();
  const expressions: JsonObject[] = [];
  for (const requirement of selector) {
    const { key, operator, values } = requirement;
    if (operator === 'in' && values.length === 1 && !labels.has(key)) labels.set(key, values[0]);
    else expressions.push(expressionOf(requirement));
  }
  return {
    matchLabels: labels.size > 0 ? Object.fromEntries(labels) : undefined,
    matchExpressions: expressions.length > 0 ? expressions : undefined,
  };
}

const typeOf = ({ apiVersion, kind }: Resource): JsonObject => ({ apiVersion, kind });

function referenceTo(resource: Resource, name: string): JsonObject {
  return { apiGroup: groupOf(resource), kind: resource.kind, name };
}

/** The set binding, the Placement and the binding that put these policies on the selected clusters. */
export function placing(policies: readonly string[], options: WrapOptions): JsonObject[] {
  const { name, namespace, selector, clusterSet } = options;
  // It must have the set's name, so all wraps of a namespace share it, and it has nothing of any one of them.
  const setBinding = {
    ...typeOf(SET_BINDINGS),
    metadata: { name: clusterSet, namespace },
    spec: { clusterSet },
  };
  const placement = {
    ...typeOf(PLACEMENTS),
    metadata: ownMetadata(name, options),
    spec: {
      // Without this, a set that is bound later would add its clusters.
      clusterSets: [clusterSet],
      predicates:
        selector.length > 0
          ? [{ requiredClusterSelector: { labelSelector: selectorSpecOf(selector) } }]
          : undefined,
      tolerations: Object.values(STOCK_TAINTS).map((key) => ({ key, operator: 'Exists' })),
    },
  };
  const binding = {
    ...typeOf(PLACEMENT_BINDINGS),
    metadata: ownMetadata(name, options),
    placementRef: referenceTo(PLACEMENTS, name),
    subjects: policies.map((policy) => referenceTo(POLICIES, policy)),
  };
  return [...(options.setBinding ? [setBinding] : []), placement, binding];
}
