import { stringAt, type JsonObject } from '../../api/json.js';
import { metadataOf } from '../../api/object.js';
import { definitionsOf } from '../../api/policy.js';
import { decryptedValuesOf } from '../../encryption/open.js';
import { reportSecretsOf, type ReportSecrets } from '../../encryption/redaction/reports.js';

const MAX_EARLIER_VALUES = 1000;

/** The typed and encrypted values that a replica's templates have had since the recorder first saw it. */
export interface TemplateSecrets {
  readonly generation: number;
  /** By name. A template that has had no secret is absent, and so is the map if none has. */
  readonly byTemplate: ReadonlyMap<string, ReportSecrets> | undefined;
}

/** A report can arrive after the spec that it quotes has been replaced, so earlier values are kept. */
export function templateSecretsAfter(
  earlier: TemplateSecrets | undefined,
  replica: JsonObject,
  keys: readonly Uint8Array[],
): TemplateSecrets {
  const { generation } = metadataOf(replica);
  if (earlier?.generation === generation) return earlier;
  const byTemplate = new Map(earlier?.byTemplate);
  for (const definition of definitionsOf(replica).filter((one) => one !== undefined)) {
    const name = stringAt(definition, 'metadata', 'name') ?? '';
    const before = byTemplate.get(name) ?? { values: [], complete: true };
    const now = reportSecretsOf(definition, { lookedUp: [], decrypted: decryptedValuesOf(definition, keys) });
    const values = [...new Set([...now.values, ...before.values.slice(0, MAX_EARLIER_VALUES)])];
    const complete = now.complete && before.complete;
    if (values.length > 0 || !complete) byTemplate.set(name, { values, complete });
  }
  return { generation, byTemplate: byTemplate.size > 0 ? byTemplate : undefined };
}
