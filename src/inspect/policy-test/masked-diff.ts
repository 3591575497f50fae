import { structuredPatch } from 'diff';
import { isJsonArray, isJsonObject, jsonEqual, valueAt, type Json, type JsonObject } from '../../api/json.js';
import { without } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import { mapLines, MASK, secretMask } from '../../encryption/redaction/mask.js';
import { typedSecretsOf } from '../../encryption/redaction/redact.js';
import { holdsSecrets } from '../../standalone/providers/configuration-policy/diff.js';
import { yamlOf } from '../preview/document.js';

const MAX_LINES = 80;
const MAX_EDITS = 2000;

export interface DiffInputs {
  readonly resource: Resource;
  /** It comes from the test's files. */
  readonly given: JsonObject | undefined;
  /** A policy may have written it. */
  readonly result: JsonObject | undefined;
  readonly secrets: readonly string[];
  /** The result of a run with other Secret values, if there are any Secrets. A line that it lacks came from one. */
  readonly decoy: JsonObject | undefined;
}

function hidden(value: Json | undefined): Json | undefined {
  if (isJsonArray(value)) return value.map((item) => hidden(item) ?? null);
  if (!isJsonObject(value)) return value === undefined ? value : MASK;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, hidden(member)]));
}

/** For a kind whose content is secret, whichever fields hold it. */
function withContentHidden(object: JsonObject): JsonObject {
  const content = Object.entries(without(object, 'apiVersion', 'kind', 'metadata', 'type'));
  return { ...object, ...Object.fromEntries(content.map(([key, value]) => [key, hidden(value)])) };
}

/** Marks each masked value that differs from the other side's, which masking would otherwise make look the same. */
function marked(shown: Json | undefined, own: Json | undefined, other: Json | undefined): Json | undefined {
  const itemOf = (list: Json | undefined, index: number): Json | undefined =>
    isJsonArray(list) ? list[index] : undefined;
  if (isJsonArray(shown))
    return shown.map((item, index) => marked(item, itemOf(own, index), itemOf(other, index)) ?? null);
  if (isJsonObject(shown)) return markedObject(shown, own, other);
  const isHiddenChange = shown !== own && other !== undefined && !jsonEqual(own, other);
  return typeof shown === 'string' && isHiddenChange ? `${shown} (differs)` : shown;
}

function markedObject(shown: JsonObject, own: Json | undefined, other: Json | undefined): JsonObject {
  return Object.fromEntries(
    Object.entries(shown).map(([key, value]) => [key, marked(value, valueAt(own, key), valueAt(other, key))]),
  );
}

/** The lines of a diff from `given` to `result`, without a heading. */
export function maskedDiff({ resource, given, result, secrets, decoy }: DiffInputs): string[] {
  const mask = secretMask([...secrets, ...typedSecretsOf({ given, result })], decoy && { decoy, given });
  const masked = (object: JsonObject): JsonObject =>
    mapLines(holdsSecrets({ resource, secrets: [] }) ? withContentHidden(object) : object, mask);
  const before = given ? yamlOf(masked(given)) : '';
  const after = result ? yamlOf(markedObject(masked(result), result, given)) : '';
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITS });
  if (!patch) return [`(more than ${MAX_EDITS} lines differ)`];
  const lines = patch.hunks.flatMap((hunk, index) => [...(index > 0 ? [' ...'] : []), ...hunk.lines]);
  return lines.length > MAX_LINES
    ? [...lines.slice(0, MAX_LINES), `(${lines.length - MAX_LINES} more lines)`]
    : lines;
}
