import { dependencySetKeys } from '../../api/dependencies.js';
import { withEnforcement } from '../../api/enforcement.js';
import { jsonEqual, stringAt, type JsonObject } from '../../api/json.js';
import { metadataOf } from '../../api/object.js';
import { definitionsOf, parsePolicy, parsePolicySpec, type PolicySpec } from '../../api/policy.js';
import { hubErrorOf } from '../../api/replica-outcome.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { windowNoteOf } from '../../api/window-note.js';
import { templateIdOf, withHistoryIds } from '../../hub/history-ids.js';
import type { CellFacts } from './facts.js';

/** These limits span a whole policy or namespace, so a render of one definition here does not meet them. */
const SHARED_LIMIT = /limit exceeded: .* in one policy|more than the limit of/;

function isPastSharedLimit(definition: JsonObject | undefined): boolean {
  return SHARED_LIMIT.test(hubErrorOf(definition) ?? '');
}

/** For a replica whose enforcement a window has suspended: its spec as it was rendered. */
function resumedSpecOf(replica: JsonObject): PolicySpec | undefined {
  return windowNoteOf(metadataOf(replica))?.suspended && withEnforcement(parsePolicy(replica)).spec;
}

/** The replica's `remediationAction`, whatever a window has made of it. */
export function renderedActionOf(replica: JsonObject | string): string | undefined {
  const note = stringAt(replica, 'metadata', 'annotations', ANNOTATIONS.window);
  const replaced =
    note === undefined ? undefined : windowNoteOf({ annotations: { [ANNOTATIONS.window]: note } })?.suspended;
  return replaced ? (replaced.action ?? undefined) : stringAt(replica, 'spec', 'remediationAction');
}

/** History ids, definitions that were not rendered here and dependencies on sets are not compared. */
function isStale({ root, expected, isKnownBehind }: CellFacts, replica: JsonObject): boolean {
  if (isKnownBehind) return true;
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
  return !jsonEqual(comparable(wanted), comparable(resumedSpecOf(replica) ?? parsePolicySpec(replica)));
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
