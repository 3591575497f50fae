import { dependencySetKeys } from '../api/dependencies.js';
import { jsonEqual, stringAt, type JsonObject } from '../api/json.js';
import { definitionsOf, parsePolicySpec, type PolicySpec } from '../api/policy.js';
import { ANNOTATIONS } from '../api/well-known.js';
import { templateIdOf, withHistoryIds } from '../hub/history-ids.js';
import type { CellFacts } from './facts.js';

/** These limits span a whole policy or namespace, so a render of one definition here does not meet them. */
const SHARED_LIMIT = /limit exceeded: .* in one policy|more than the limit of/;

export function hubErrorOf(definition: JsonObject | undefined): string | undefined {
  return stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.templateError);
}

/** History ids, definitions that were not rendered here and dependencies on sets are not compared. */
function isStale({ root, expected }: CellFacts, replica: JsonObject): boolean {
  if (!expected) return false;
  const definitions = definitionsOf(replica);
  const isUnknown = (index: number): boolean =>
    expected.unknown.has(index) || SHARED_LIMIT.test(hubErrorOf(definitions[index]) ?? '');
  const ids = { parent: undefined, templates: definitions.map(templateIdOf) };
  const dependsOnSets = dependencySetKeys(root).length > 0;
  const comparable = (spec: PolicySpec): JsonObject => ({
    ...spec,
    dependencies: dependsOnSets ? undefined : spec.dependencies,
    'policy-templates': spec['policy-templates'].map((template, index) => ({
      ...template,
      extraDependencies: dependsOnSets ? undefined : template.extraDependencies,
      objectDefinition: isUnknown(index) ? undefined : template.objectDefinition,
    })),
  });
  const wanted = withHistoryIds({ ...root, spec: expected.spec }, ids).spec;
  return !jsonEqual(comparable(wanted), comparable(parsePolicySpec(replica)));
}

/** Whether the replica is known to be missing or out of date. */
export function isBehind(facts: CellFacts): boolean {
  const { replica } = facts;
  return typeof replica === 'object' ? isStale(facts, replica) : replica === 'absent';
}

/** Whether the whole of the replica's spec was compared, and is what it should be. */
export function isCurrent(facts: CellFacts): boolean {
  const { root, replica, expected } = facts;
  const isComparable = expected?.unknown.size === 0 && dependencySetKeys(root).length === 0;
  return isComparable && typeof replica === 'object' && !isStale(facts, replica);
}
