import { CONSTRAINT_GROUP } from './effective-definition.js';
import { isJsonArray, isJsonObject, objectAt, stringAt, type Json, type JsonObject } from './json.js';
import { groupOf, POLICY_GROUP } from './resources.js';

/** The least time that a CertificatePolicy wants a certificate to have left, unless it says otherwise. */
export const DEFAULT_MINIMUM_DURATION = '672h';

/** A member drops a null from any field that its schema describes. */
function defaulted(object: JsonObject | undefined, defaults: JsonObject = {}): JsonObject {
  const given = Object.entries(object ?? {}).filter(([, value]) => value !== null && value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) };
}

function entryDefaults(entry: Json): Json {
  if (!isJsonObject(entry)) return entry;
  return defaulted(entry, { recreateOption: 'None', metadataComplianceType: entry.complianceType });
}

function configurationPolicyDefaults(spec: JsonObject): JsonObject {
  const entries = spec['object-templates'];
  return {
    ...defaulted(spec, { remediationAction: 'inform', pruneObjectBehavior: 'None' }),
    namespaceSelector: defaulted(objectAt(spec, 'namespaceSelector'), { terminatingInclusion: 'Default' }),
    evaluationInterval: defaulted(objectAt(spec, 'evaluationInterval'), {
      compliant: 'watch',
      noncompliant: 'watch',
    }),
    'object-templates': isJsonArray(entries) ? entries.map(entryDefaults) : undefined,
  };
}

/** A template's spec with its kind's defaults spelt out. Specs that agree in this form are one to a member. */
export function specWithDefaults(definition: JsonObject): Json | undefined {
  const group = groupOf({ apiVersion: stringAt(definition, 'apiVersion') ?? '' });
  const spec = objectAt(definition, 'spec');
  if (group === CONSTRAINT_GROUP) return defaulted(spec, { enforcementAction: 'deny' });
  if (group !== POLICY_GROUP || !spec) return definition.spec;
  switch (stringAt(definition, 'kind')) {
    case 'ConfigurationPolicy':
      return configurationPolicyDefaults(spec);
    case 'CertificatePolicy':
      return {
        ...defaulted(spec, { minimumDuration: DEFAULT_MINIMUM_DURATION }),
        namespaceSelector: defaulted(objectAt(spec, 'namespaceSelector')),
      };
    default:
      return spec;
  }
}
