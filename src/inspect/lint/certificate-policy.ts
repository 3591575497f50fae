import { encodeJson } from '../../api/json-codec.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import {
  isCertificatePolicy,
  parseSpec,
  UNKNOWN_FIELD,
  type FieldError,
} from '../../standalone/providers/certificate-policy/spec.js';
import { error, fieldAt, spellPath, type Problem } from './finding.js';
import { hasHubTemplate } from './templates/marks.js';

/** A hub template decides the name or the value that it stands in, but no value makes an unknown field valid. */
function awaitsRender(definition: JsonObject, { path, message }: FieldError): boolean {
  const value = message === UNKNOWN_FIELD ? undefined : fieldAt(definition, path);
  return hasHubTemplate(encodeJson([path, value ?? null]));
}

/** By the schema that a member applies. */
export function checkCertificatePolicy(definition: JsonObject): Problem[] {
  if (!isCertificatePolicy(stringAt(definition, 'apiVersion'), stringAt(definition, 'kind'))) return [];
  const parsed = parseSpec(definition);
  return ('errors' in parsed ? parsed.errors : [])
    .filter((found) => !awaitsRender(definition, found))
    .map(({ path, message }) => error('schema', path, `${spellPath(path)}: ${message}`));
}
