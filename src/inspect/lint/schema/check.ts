import { objectAt, stringAt, type JsonObject } from '../../../api/json.js';
import type { Problem } from '../finding.js';
import type { Crd } from './crds.js';
import { checkLabels, checkName, METADATA_SCHEMA } from './metadata.js';
import { schemaError, SchemaWalk, withDefaults } from './walk.js';

/** The status is left out, since applying a file does not write it. */
export async function checkSchema(object: JsonObject, { schemas }: Crd): Promise<Problem[]> {
  const declared = schemas.get(stringAt(object, 'apiVersion')?.split('/')[1] ?? '');
  if (!declared)
    return [schemaError(['apiVersion'], `must have the version ${[...schemas.keys()].join(' or ')}`)];
  const properties = {
    apiVersion: {},
    kind: {},
    ...objectAt(declared, 'properties'),
    metadata: METADATA_SCHEMA,
  };
  const schema = { ...declared, properties };
  const { problems, rules } = new SchemaWalk().visit(
    schema,
    withDefaults(schema, { ...object, status: undefined }),
    [],
  );
  return [
    ...checkName(object),
    ...checkLabels(object),
    ...problems,
    ...(rules.length > 0 ? rules.flatMap((await import('./cel-rules.js')).checkRule) : []),
  ];
}
