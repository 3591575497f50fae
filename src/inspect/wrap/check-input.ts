import { isDeeperThan, MAX_JSON_DEPTH } from '../../api/json-size.js';
import { isJsonObject, stringAt, valueAt } from '../../api/json.js';
import { groupOf, POLICY_GROUP, SECRETS } from '../../api/resources.js';
import type { Manifest } from '../source/manifests/manifest.js';
import { OBJECT_NAME } from '../source/manifests/names.js';
import { refusal } from './input-object.js';

/** The lists and maps of a Policy that stand around an object. */
const POLICY_LEVELS = 8;

const API_VERSION = /^(?:[a-z\d.-]+\/)?[a-z][a-z\d-]*$/;
/** The kinds of other groups may have freer names, as `system:reader` is for a role. */
const STRICTLY_NAMED_GROUPS: readonly string[] = ['', 'apps', 'batch'];

function checkType(manifest: Manifest, apiVersion: string, kind: string): void {
  if (!API_VERSION.test(apiVersion))
    throw refusal(manifest, ['apiVersion'], 'this is not an API version, such as v1 or apps/v1');
  const isCustom = groupOf({ apiVersion }).includes('.');
  // Taken for another kind, a misspelt Secret would have its values in clear in the policy.
  const meansSecret = !isCustom && /^secrets?$/i.test(kind);
  if (meansSecret && (apiVersion !== SECRETS.apiVersion || kind !== SECRETS.kind))
    throw refusal(manifest, ['kind'], 'a Secret must have the apiVersion v1 and the kind Secret');
  if (!(isCustom ? /^[A-Za-z][A-Za-z\d-]*$/ : /^[A-Z][a-z][A-Za-z]*$/).test(kind))
    throw refusal(manifest, ['kind'], 'this is not spelt as a kind is, such as ConfigMap');
}

function checkName(manifest: Manifest, apiVersion: string, kind: string): void {
  const { object } = manifest;
  for (const field of ['name', 'namespace'])
    if (typeof (valueAt(object, 'metadata', field) ?? '') !== 'string')
      throw refusal(manifest, ['metadata', field], `metadata.${field} must be a string: put it in quotes`);
  const isStrict = STRICTLY_NAMED_GROUPS.includes(groupOf({ apiVersion }));
  for (const field of isStrict ? ['name', 'namespace'] : ['namespace']) {
    const text = stringAt(object, 'metadata', field);
    const reason = `metadata.${field} must be lower-case letters and digits, with "-" between them`;
    if (text && !OBJECT_NAME.test(text)) throw refusal(manifest, ['metadata', field], reason);
  }
  if (stringAt(object, 'metadata', 'name')) return;
  const reason = valueAt(object, 'metadata', 'generateName')
    ? `this ${kind} has only a generateName, and a policy finds its object by name: give it a metadata.name`
    : `this ${kind} has no metadata.name`;
  throw refusal(manifest, ['metadata'], reason);
}

/** Throws unless the field is absent, or a map whose values are strings or null. */
export function checkStringMap(manifest: Manifest, path: readonly string[]): void {
  const map = valueAt(manifest.object, ...path) ?? {};
  if (!isJsonObject(map)) throw refusal(manifest, path, `${path.join('.')} must be a map`);
  for (const [key, value] of Object.entries(map))
    if (typeof (value ?? '') !== 'string')
      throw refusal(manifest, [...path, key], `${path.join('.')}.${key} must be a string: put it in quotes`);
}

/** Throws for an object that no policy could put on a member. */
export function checkInput(manifest: Manifest): void {
  const { object } = manifest;
  const [apiVersion, kind] = [stringAt(object, 'apiVersion') ?? '', stringAt(object, 'kind') ?? ''];
  if (groupOf({ apiVersion }) === POLICY_GROUP) {
    const reason = `this is already a policy, or part of one (${kind}), and wrap takes plain manifests: leave it out of the input`;
    throw refusal(manifest, ['kind'], reason);
  }
  checkType(manifest, apiVersion, kind);
  checkName(manifest, apiVersion, kind);
  checkStringMap(manifest, ['metadata', 'labels']);
  checkStringMap(manifest, ['metadata', 'annotations']);
  if (apiVersion === 'v1' && (kind === 'ConfigMap' || kind === 'Secret'))
    for (const field of ['data', 'binaryData', 'stringData']) checkStringMap(manifest, [field]);
  const levels = MAX_JSON_DEPTH - POLICY_LEVELS;
  if (isDeeperThan(object, levels))
    throw refusal(
      manifest,
      [],
      `this ${kind} nests more than ${levels} levels deep, which no policy can hold`,
    );
}
