import { encodeJson } from '../../api/json-codec.js';
import { isJsonObject, objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { POLICY_GROUP } from '../../api/resources.js';
import { parsePolicy, policySchema } from '../../standalone/providers/configuration-policy/spec.js';
import type { FieldPath } from '../source/manifests/manifest.js';
import { error, fieldAt, listAt, spellPath, warning, type Problem } from './finding.js';
import { checkIgnoredRawInput } from './ignored-raw-input.js';
import { schemaError } from './schema/walk.js';
import { hasHubTemplate } from './templates/marks.js';

export function isConfigurationPolicy(definition: JsonObject): boolean {
  return definition.kind === 'ConfigurationPolicy' && definition.apiVersion === `${POLICY_GROUP}/v1`;
}

/** A template decides the type and the value of its field, and a templated key may become any other. */
function awaitsRender(definition: JsonObject, path: FieldPath): boolean {
  const [value, parent] = [fieldAt(definition, path), fieldAt(definition, path.slice(0, -1))];
  if (typeof value === 'string' && hasHubTemplate(value)) return true;
  return isJsonObject(parent) && Object.keys(parent).some(hasHubTemplate);
}

/** By the schema that a member applies. */
export function checkConfigurationPolicy(definition: JsonObject): Problem[] {
  const issues = policySchema.safeParse(definition).error?.issues;
  if (!issues) {
    const refusal = parsePolicy(definition);
    return typeof refusal === 'string'
      ? [error('schema', ['spec'], refusal)]
      : checkIgnoredRawInput(definition);
  }
  return issues
    .flatMap((issue) => {
      const path = issue.path.filter((step) => typeof step !== 'symbol');
      if (issue.code === 'unrecognized_keys')
        return issue.keys.map((key) => schemaError([...path, key], 'is an unknown field'));
      if (fieldAt(definition, path) === undefined) return [schemaError(path, 'is required')];
      return [error('schema', path, `${spellPath(path)}: ${issue.message}`)];
    })
    .filter(({ path }) => !awaitsRender(definition, path));
}

/** Values of a Secret that are written into the policy itself. */
export function checkWrittenSecrets(definition: JsonObject): Problem[] {
  return listAt(definition, 'spec', 'object-templates').flatMap((entry, index) => {
    const object = objectAt(entry, 'objectDefinition');
    if (stringAt(object, 'kind') !== 'Secret') return [];
    return ['data', 'stringData'].flatMap((field) =>
      Object.keys(objectAt(object, field) ?? {})
        .filter(
          (key) =>
            !/^(?:""|null)$|\{\{|<<hub|\$ocm_encrypted:/.test(
              encodeJson(valueAt(object, field, key) ?? null),
            ),
        )
        .map((key) =>
          warning(
            'secret-in-clear',
            ['spec', 'object-templates', index, 'objectDefinition', field, key],
            `the Secret's ${key} stands in clear in the policy and in every replica: keep it in a Secret on the hub, and use fromSecret`,
          ),
        ),
    );
  });
}
