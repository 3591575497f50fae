import { stringAt, type JsonObject } from './json.js';
import { groupOf, POLICY_GROUP } from './resources.js';

/** What both `lint` and the template error say of an OperatorPolicy. */
export const NEEDS_OPERATOR_CONTROLLER =
  "OperatorPolicy is not built in: in standalone mode it needs Open Cluster Management's config-policy-controller, and its CRD, on the member";

export function isOperatorPolicy(definition: JsonObject): boolean {
  const group = groupOf({ apiVersion: stringAt(definition, 'apiVersion') ?? '' });
  return group === POLICY_GROUP && definition.kind === 'OperatorPolicy';
}
