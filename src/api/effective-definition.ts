import { objectAt, stringAt, type JsonObject } from './json.js';
import { groupOf } from './resources.js';

export const CONSTRAINT_GROUP = 'constraints.gatekeeper.sh';
export const CONSTRAINT_TEMPLATE_GROUP = 'templates.gatekeeper.sh';

const ENFORCEMENT_ACTIONS: ReadonlyMap<string, string> = new Map([
  ['inform', 'warn'],
  ['enforce', 'deny'],
]);

/** A template as a cluster applies it, with its policy's `remediationAction` in place. */
export function effectiveDefinition(definition: JsonObject, action: string | undefined): JsonObject {
  const group = groupOf({ apiVersion: stringAt(definition, 'apiVersion') ?? '' });
  const spec = objectAt(definition, 'spec');
  if (group === CONSTRAINT_GROUP) {
    const enforcementAction = ENFORCEMENT_ACTIONS.get(action?.toLowerCase() ?? '');
    return enforcementAction ? { ...definition, spec: { ...spec, enforcementAction } } : definition;
  }
  if (!spec || group === CONSTRAINT_TEMPLATE_GROUP) return definition;
  const remediationAction =
    stringAt(spec, 'remediationAction')?.toLowerCase() === 'informonly' ? 'inform' : action;
  return remediationAction ? { ...definition, spec: { ...spec, remediationAction } } : definition;
}
