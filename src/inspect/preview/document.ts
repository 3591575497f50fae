import { stringify } from 'yaml';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { MASK } from '../../encryption/redaction/mask.js';

/** As kubectl writes and reads it: sorted keys, and YAML 1.1, in which `no` needs quotes. */
export function yamlOf(document: JsonObject): string {
  return stringify(document, {
    version: '1.1',
    sortMapEntries: true,
    lineWidth: 0,
    aliasDuplicateObjects: false,
  });
}

/** The IV is no secret, but a new replica's is random, and each cluster has its own. */
export function withoutIvs(object: JsonObject): JsonObject {
  const visit = (value: Json | undefined): Json | undefined => {
    if (isJsonArray(value)) return value.map((item) => visit(item) ?? null);
    return isJsonObject(value) ? withoutIvs(value) : value;
  };
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [
      key,
      key === ANNOTATIONS.encryptionIv ? MASK : visit(value),
    ]),
  );
}
