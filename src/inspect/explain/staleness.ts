import { dependencySetKeys } from '../../api/dependencies.js';
import { jsonEqual, type JsonObject } from '../../api/json.js';
import { definitionsOf, parsePolicySpec, type PolicySpec } from '../../api/policy.js';
import { hubErrorOf } from '../../api/replica-outcome.js';
import { templateIdOf, withHistoryIds } from '../../hub/history-ids.js';
import type { CellFacts } from './facts.js';

/** These limits span a whole policy or namespace, so a render of one definition here does not meet them. */
const SHARED_LIMIT = /limit exceeded: .* in one policy|more than the limit of/;

function isPastSharedLimit(definition: JsonObject | undefined): boolean {
  return SHARED_LIMIT.test(hubErrorOf(definition) ?? '');
}

/** History ids, definitions that were not rendered here and dependencies on sets are not compared. */
function isStale({ root, expected }: CellFacts, replica: JsonObject): boolean {
  if (!expected) return false;
  const definitions = definitionsOf(replica);
  const isUnknown = (index: number): boolean =>
    expected.unknown.has(index) || isPastSharedLimit(definitions[index]);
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
  if (!isComparable || typeof replica !== 'object') return false;
  return !definitionsOf(replica).some(isPastSharedLimit) && !isStale(facts, replica);
}
