import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { heapSizeOf } from '../../../api/json-size.js';
import {
  isJsonArray,
  isJsonObject,
  jsonEqual,
  objectAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { keyOf, without, withoutBookkeeping } from '../../../api/object.js';
import { groupOf } from '../../../api/resources.js';
import { redactName, redactText } from '../../../encryption/redaction/redact.js';
import type { Logger } from '../../../runtime/logger.js';
import { forCreation } from './server-fields.js';
import type { EntryTarget } from './targets.js';
import type { Work } from './work.js';

const CONTEXT_LINES = 5;
const MAX_LINES = 53;
/** Keeps the work in bounds, which grows with the square of this. */
const MAX_EDITS = 1000;
/** The work also grows with the lines times the edits, where many lines are alike. */
const MAX_LINE_EDITS = 4_000_000;
/** Of both versions together, in memory. The libraries cannot be paused, and take about 100 ms for this much. */
const MAX_BYTES = 2 ** 19;
const BYTES_PER_DIFF_STEP = 8;
const TOO_LARGE = '# The difference is too large to show.';

/** By group and kind. The plural is the stock controller's spelling. */
const SECRET_KINDS = new Set([
  '/Secret',
  'route.openshift.io/Route',
  'oauth.openshift.io/OAuthAccessToken',
  'oauth.openshift.io/OAuthAuthorizeToken',
  'oauth.openshift.io/OAuthAuthorizeTokens',
]);

export const REDACTED =
  '# The difference is redacted because it contains sensitive data. To override, the ' +
  'spec["object-templates"][].recordDiff field must be set to "InStatus" for the difference to be recorded in ' +
  'the policy status. Consider existing access to the ConfigurationPolicy objects and the etcd encryption ' +
  'configuration before you proceed with an override.';

export function holdsSecrets({ resource, secrets }: Pick<EntryTarget, 'resource' | 'secrets'>): boolean {
  return secrets.length > 0 || SECRET_KINDS.has(`${groupOf(resource)}/${resource.kind}`);
}

/** Without the fields that change although the object does not. */
export function comparable(object: JsonObject): JsonObject {
  const lean = withoutBookkeeping(object);
  return { ...lean, metadata: without(objectAt(lean, 'metadata') ?? {}, 'generation') };
}

/** Keeps the keys, and of each value only whether it is the one in `original`. */
function masked(value: Json | undefined, original: Json | undefined): Json | undefined {
  if (isJsonArray(value))
    return value.map(
      (item, index) => masked(item, isJsonArray(original) ? original[index] : undefined) ?? null,
    );
  if (isJsonObject(value))
    return Object.fromEntries(
      Object.keys(value).map((key) => [key, masked(value[key], valueAt(original, key))]),
    );
  return value === undefined ? value : value === original ? '(redacted)' : '(redacted, new)';
}

type Versions = readonly [Json | undefined, Json | undefined];

/** Leaves out the fields that two versions share, and the items at the start and the end of their lists. */
function* withoutCommonParts(one: Json | undefined, other: Json | undefined): Work<Versions> {
  if (isJsonObject(one) && isJsonObject(other)) {
    const changed: [string, Versions][] = [];
    for (const key of new Set([...Object.keys(one), ...Object.keys(other)])) {
      yield 1;
      const versions = yield* withoutCommonParts(valueAt(one, key), valueAt(other, key));
      if (versions.some((version) => version !== undefined)) changed.push([key, versions]);
    }
    const side = (which: 0 | 1): Json => Object.fromEntries(changed.map(([key, both]) => [key, both[which]]));
    return changed.length > 0 ? [side(0), side(1)] : [undefined, undefined];
  }
  if (!isJsonArray(one) || !isJsonArray(other)) return one === other ? [undefined, undefined] : [one, other];
  const shortest = Math.min(one.length, other.length);
  let [start, end] = [0, 0];
  for (; start < shortest && jsonEqual(one[start], other[start]); start++) yield 1;
  for (; start + end < shortest && jsonEqual(one.at(-1 - end), other.at(-1 - end)); end++) yield 1;
  if (start === Math.max(one.length, other.length)) return [undefined, undefined];
  return [one.slice(start, one.length - end), other.slice(start, other.length - end)];
}

export function unifiedDiff(label: string, existing: Json | undefined, updated: Json | undefined): string {
  const yamlOf = (value: Json | undefined): string =>
    value === undefined
      ? ''
      : stringify(value, {
          sortMapEntries: true,
          indentSeq: false,
          lineWidth: 0,
          aliasDuplicateObjects: false,
        });
  const [before, after] = [yamlOf(existing), yamlOf(updated)];
  const maxEdits = Math.min(MAX_EDITS, Math.ceil(MAX_LINE_EDITS / (before + after).split('\n').length));
  const patch = structuredPatch('', '', before, after, '', '', {
    context: CONTEXT_LINES,
    maxEditLength: maxEdits,
  });
  if (!patch) return `# The difference is more than ${maxEdits} lines long.`;
  const lines = [
    `--- ${label} : existing`,
    `+++ ${label} : updated`,
    ...patch.hunks.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ]),
  ];
  const note = lines.length > MAX_LINES ? [`# Truncated: showing 50/${lines.length} diff lines:`] : [];
  return `${[...note, ...lines.slice(0, MAX_LINES)].join('\n')}\n`;
}

/** Follows `recordDiff`, and gives what belongs in the status. Secret values show under no setting. */
export function* recordDiff(
  target: EntryTarget,
  live: JsonObject,
  wanted: JsonObject,
  log: Logger,
  clearSecrets: readonly string[] = [],
): Work<string | undefined> {
  const diff = yield* diffOf(target, [comparable(live), comparable(wanted)], clearSecrets);
  if (target.entry.recordDiff !== 'Log') return diff;
  log.info(
    { kind: target.resource.kind, object: labelOf(target), diff },
    'an object differs from its definition',
  );
  return undefined;
}

/** The whole of a missing object, under the same rules. It is never logged. */
export function* creationDiff(
  target: EntryTarget,
  clearSecrets: readonly string[],
): Work<string | undefined> {
  if (target.entry.recordDiff === 'Log') return undefined;
  return yield* diffOf(target, [undefined, forCreation(target.definition)], clearSecrets);
}

function labelOf({ namespace, name, secrets }: EntryTarget): string {
  return keyOf({ namespace: redactName(namespace, secrets), name: redactName(name, secrets) });
}

function* diffOf(
  target: EntryTarget,
  whole: Versions,
  clearSecrets: readonly string[],
): Work<string | undefined> {
  const { entry, resource } = target;
  const secret = holdsSecrets(target);
  if (entry.recordDiff === 'None') return undefined;
  if (entry.recordDiff === 'Censored') return REDACTED;
  if (!entry.recordDiff && (secret || (resource.apiVersion === 'v1' && resource.kind === 'ConfigMap')))
    return REDACTED;
  const label = labelOf(target);
  const [existing, updated] = heapSizeOf(whole) > MAX_BYTES ? yield* withoutCommonParts(...whole) : whole;
  const bytes = heapSizeOf([existing, updated]);
  yield Math.min(bytes, MAX_BYTES) / BYTES_PER_DIFF_STEP;
  if (bytes > MAX_BYTES) return TOO_LARGE;
  return secret
    ? unifiedDiff(label, masked(existing, existing), masked(updated, existing))
    : redactText(unifiedDiff(label, existing, updated), clearSecrets);
}
