import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import {
  isJsonArray,
  isJsonObject,
  objectAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { keyOf, without, withoutBookkeeping } from '../../../api/object.js';
import { groupOf } from '../../../api/resources.js';
import { redactName, redactText } from '../../../redaction/redact.js';
import type { Logger } from '../../../runtime/logger.js';
import type { Target } from './targets.js';

const CONTEXT_LINES = 5;
const MAX_LINES = 53;
/** Keeps the work in bounds, which grows with the square of this. */
const MAX_EDITS = 1000;

/** By group and kind. The plural is the stock controller's spelling. */
const SECRET_KINDS = new Set([
  '/Secret',
  'route.openshift.io/Route',
  'oauth.openshift.io/OAuthAccessToken',
  'oauth.openshift.io/OAuthAuthorizeToken',
  'oauth.openshift.io/OAuthAuthorizeTokens',
]);

const REDACTED =
  '# The difference is redacted because it contains sensitive data. To override, the ' +
  'spec["object-templates"][].recordDiff field must be set to "InStatus" for the difference to be recorded in ' +
  'the policy status. Consider existing access to the ConfigurationPolicy objects and the etcd encryption ' +
  'configuration before you proceed with an override.';

export function holdsSecrets({ resource, secrets }: Pick<Target, 'resource' | 'secrets'>): boolean {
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

export function unifiedDiff(label: string, existing: Json | undefined, updated: Json | undefined): string {
  const yamlOf = (value: Json | undefined): string =>
    stringify(value, { sortMapEntries: true, indentSeq: false, lineWidth: 0, aliasDuplicateObjects: false });
  const patch = structuredPatch('', '', yamlOf(existing), yamlOf(updated), '', '', {
    context: CONTEXT_LINES,
    maxEditLength: MAX_EDITS,
  });
  if (!patch) return `# The difference is more than ${MAX_EDITS} lines long.`;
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
export function recordDiff(
  target: Target,
  live: JsonObject,
  wanted: JsonObject,
  log: Logger,
  clearSecrets: readonly string[] = [],
): string | undefined {
  const { entry, resource, secrets } = target;
  const secret = holdsSecrets(target);
  if (entry.recordDiff === 'None') return undefined;
  if (entry.recordDiff === 'Censored') return REDACTED;
  if (!entry.recordDiff && (secret || (resource.apiVersion === 'v1' && resource.kind === 'ConfigMap')))
    return REDACTED;
  const label = keyOf({
    namespace: redactName(target.namespace, secrets),
    name: redactName(target.name, secrets),
  });
  const [existing, updated] = [comparable(live), comparable(wanted)];
  const diff = secret
    ? unifiedDiff(label, masked(existing, existing), masked(updated, existing))
    : redactText(unifiedDiff(label, existing, updated), clearSecrets);
  if (entry.recordDiff !== 'Log') return diff;
  log.info({ kind: resource.kind, object: label, diff }, 'an object differs from its definition');
  return undefined;
}
