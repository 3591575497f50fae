import { encodeJson } from '../../api/json-codec.js';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import { escaped, escapeOf } from './yaml.js';

/** The first character of what a member would take for a template or for ciphertext. In JSON, only strings have them. */
const MARK = /\{(?=\{)|<(?=<)|\$(?=ocm_)/g;

function hasLongInteger(value: Json | undefined): boolean {
  if (isJsonArray(value)) return value.some(hasLongInteger);
  return isJsonObject(value) ? Object.values(value).some(hasLongInteger) : typeof value === 'bigint';
}

/**
 * When client-side apply updates a policy, it rounds every integer in it to 53 bits. So an entry with a longer one
 * travels as text, and this is its line of `object-templates-raw`. It is `undefined` for any other entry.
 */
export function rawEntryOf(template: JsonObject): string | undefined {
  return hasLongInteger(template)
    ? `- ${escaped(encodeJson(template)).replace(MARK, escapeOf)}\n`
    : undefined;
}
