// Outside a window with `enforcement: InWindow`, a replica informs. The switch can be undone from the replica
// alone, so it is no part of the replica's content.
import { CONSTRAINT_GROUP, effectiveDefinition } from './effective-definition.js';
import { objectAt, stringAt, type JsonObject } from './json.js';
import { oncePer } from './memo.js';
import type { Policy, PolicySpec } from './policy.js';
import { groupOf } from './resources.js';
import { windowNoteOf, withWindowNote, type WindowNote } from './window-note.js';

type Replaced = NonNullable<WindowNote['suspended']>;

function isConstraint(definition: JsonObject): boolean {
  return groupOf({ apiVersion: stringAt(definition, 'apiVersion') ?? '' }) === CONSTRAINT_GROUP;
}

const actionFieldOf = (definition: JsonObject): string =>
  isConstraint(definition) ? 'enforcementAction' : 'remediationAction';

function actionOf(definition: JsonObject): string | undefined {
  return stringAt(definition, 'spec', actionFieldOf(definition));
}

/** `actions` are by position. `null` removes a template's action, and `undefined` leaves it. */
function withActions(
  spec: PolicySpec,
  action: string | null,
  actions: Replaced['templates'] = {},
): PolicySpec {
  const templates = spec['policy-templates'].map((template, index) => {
    const [{ objectDefinition: definition }, own] = [template, actions[index]];
    if (own === undefined) return template;
    const changed = { ...objectAt(definition, 'spec'), [actionFieldOf(definition)]: own ?? undefined };
    return { ...template, objectDefinition: { ...definition, spec: changed } };
  });
  return { ...spec, remediationAction: action ?? undefined, 'policy-templates': templates };
}

/**
 * A policy's `inform` would also turn Gatekeeper's `deny` to `warn`, and nothing would repair what was admitted
 * meanwhile. So in a policy with constraints, each template is given its own action.
 */
const suspensionOf = oncePer((spec: PolicySpec): { spec: PolicySpec; replaced?: Replaced } => {
  const action = spec.remediationAction;
  const definitions = spec['policy-templates'].map(({ objectDefinition }) => objectDefinition);
  const effective = definitions.map((definition) => actionOf(effectiveDefinition(definition, action)));
  const repairs = (index: number): boolean => effective[index]?.toLowerCase() === 'enforce';
  const hasConstraints = definitions.some(isConstraint);
  if (!effective.some((_, index) => repairs(index))) return { spec };
  if (!hasConstraints) return { spec: withActions(spec, 'inform'), replaced: { action: action ?? null } };

  const actions: Record<string, string | null> = {};
  const templates: Record<string, string | null> = {};
  for (const [index, definition] of definitions.entries()) {
    const wanted = isConstraint(definition) ? effective[index] : repairs(index) ? 'inform' : undefined;
    if (wanted === undefined || wanted === actionOf(definition)) continue;
    actions[index] = wanted;
    templates[index] = actionOf(definition) ?? null;
  }
  return { spec: withActions(spec, null, actions), replaced: { action: action ?? null, templates } };
});

/** The replica with the actions that it was rendered with. */
export function withEnforcement(replica: Policy): Policy {
  const replaced = windowNoteOf(replica)?.suspended;
  if (!replaced) return replica;
  const spec = withActions(replica.spec, replaced.action, replaced.templates);
  return withWindowNote({ ...replica, spec }, { suspended: undefined });
}

/** The replica with every enforcing template turned to inform. One that enforces nothing stays as it is. */
export function withoutEnforcement(replica: Policy): Policy {
  const { spec, replaced } = suspensionOf(replica.spec);
  return replaced ? withWindowNote({ ...replica, spec }, { suspended: replaced }) : replica;
}

/** Whether going from one spec to the next, or to none, takes away a template that then prunes its objects. */
export function dropsPruningTemplate(before: PolicySpec, after: PolicySpec | undefined): boolean {
  const nameOf = (definition: JsonObject): string | undefined => stringAt(definition, 'metadata', 'name');
  const kept = new Set(after?.['policy-templates'].map(({ objectDefinition }) => nameOf(objectDefinition)));
  return before['policy-templates'].some(
    ({ objectDefinition: definition }) =>
      !kept.has(nameOf(definition)) &&
      (stringAt(definition, 'spec', 'pruneObjectBehavior') ?? 'None') !== 'None',
  );
}
