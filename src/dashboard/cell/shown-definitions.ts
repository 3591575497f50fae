import { parse } from 'yaml';
import { decodeObject } from '../../api/json-codec.js';
import { isJsonArray, isJsonObject, objectAt, stringAt, type Json, type JsonObject } from '../../api/json.js';
import { without } from '../../api/object.js';
import { definitionsOf, parsePolicySpec, type PolicySpec } from '../../api/policy.js';
import { templateNameOf } from '../../api/replica-outcome.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { allowing, linesOf, mapLines } from '../../encryption/redaction/mask.js';
import { REDACTED, redactJson } from '../../encryption/redaction/redact.js';
import { visibleSecretsOf } from '../../encryption/redaction/replica-reports.js';
import { secretsAt } from '../../encryption/redaction/secret-positions.js';
import { normalizeEntries } from '../../standalone/providers/configuration-policy/raw-entries.js';

const RAW = 'object-templates-raw';
/** The operator parses it on its own thread, so a longer text stays text. */
const LONGEST_RAW = 64 * 1024;

function entriesIn(raw: string): Json | undefined {
  if (raw.length > LONGEST_RAW || raw.includes('{{')) return undefined;
  try {
    // A warning would quote the text in the log.
    const list: unknown = parse(raw, { version: '1.1', logLevel: 'error' });
    // YAML has values that JSON lacks, and can refer to itself.
    return normalizeEntries(decodeObject(JSON.stringify({ list })).list ?? null).value;
  } catch {
    return undefined;
  }
}

/** Turns `object-templates-raw` into entries, unless only the cluster can read it. */
function withEntries(definition: JsonObject): JsonObject {
  const spec = objectAt(definition, 'spec') ?? {};
  const raw = stringAt(spec, RAW);
  const entries = raw === undefined ? undefined : entriesIn(raw);
  return isJsonArray(entries)
    ? { ...definition, spec: { ...without(spec, RAW), 'object-templates': entries } }
    : definition;
}

/**
 * The replica's definitions, in their order and fit to be shown. A hub template may have transformed a Secret's value
 * beyond recognition, so where one reads a Secret, only the lines that the policy's author wrote are kept.
 */
export function shownDefinitionsOf(replica: JsonObject, root: PolicySpec): JsonObject[] {
  const written = { definitions: root['policy-templates'].map(({ objectDefinition }) => objectDefinition) };
  const positions = stringAt(replica, 'metadata', 'annotations', ANNOTATIONS.secretPositions);
  const delivered = definitionsOf(replica).map((definition = {}) => definition);
  const isPlain = delivered.map(
    (definition, index) => visibleSecretsOf(replica, root, templateNameOf(definition, index)).complete,
  );
  const { definitions } = redactJson(
    {
      definitions: delivered.map((definition, index) =>
        isPlain[index] ? withEntries(definition) : definition,
      ),
    },
    secretsAt(parsePolicySpec(replica), positions),
  );
  const redacted = isJsonArray(definitions) ? definitions.filter(isJsonObject) : [];
  if (isPlain.every(Boolean)) return redacted;
  const allow = allowing([REDACTED, ...linesOf(redactJson(written))]);
  return redacted.map((definition, index) => (isPlain[index] ? definition : mapLines(definition, allow)));
}
