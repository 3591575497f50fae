import { isDeeperThan, MAX_JSON_DEPTH } from '../../api/json-size.js';
import { isJsonObject, stringAt, valueAt } from '../../api/json.js';
import { groupOf, POLICY_GROUP } from '../../api/resources.js';
import type { Manifest } from '../source/manifests/manifest.js';
import { refusal } from './input-object.js';

/** The lists and maps of a Policy that stand around an object. */
const POLICY_LEVELS = 8;

function checkName(manifest: Manifest, kind: string): void {
  const { object } = manifest;
  for (const field of ['name', 'namespace'])
    if (typeof (valueAt(object, 'metadata', field) ?? '') !== 'string')
      throw refusal(manifest, ['metadata', field], `metadata.${field} must be a string: put it in quotes`);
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
  checkName(manifest, kind);
  checkStringMap(manifest, ['metadata', 'labels']);
  checkStringMap(manifest, ['metadata', 'annotations']);
  if (apiVersion === 'v1' && (kind === 'ConfigMap' || kind === 'Secret'))
    for (const field of ['data', 'binaryData', 'stringData']) checkStringMap(manifest, [field]);
  const levels = MAX_JSON_DEPTH - POLICY_LEVELS;
  if (isDeeperThan(object, levels))
    throw refusal(manifest, [], `this ${kind} nests more than ${levels} levels deep, which no policy can hold`);
}
