import { z } from 'zod';
import type { JsonObject } from '../api/json.js';
import { unlessEmpty } from '../api/object.js';
import type { PolicySpec } from '../api/policy.js';
import { reportRedactorOf } from '../encryption/redaction/replica-reports.js';

const textSchema = z.string().catch('');
const historySchema = z.object({ lastTimestamp: z.string().nullable().catch(null), message: textSchema });
const detailSchema = z.object({
  templateMeta: z.object({ name: textSchema }).catch({ name: '' }),
  compliant: textSchema,
  history: z.array(historySchema).catch([]),
});
const statusSchema = z
  .object({ compliant: textSchema, details: z.array(detailSchema).catch([]) })
  .catch({ compliant: '', details: [] });

const NO_TEMPLATES: PolicySpec = { disabled: false, 'policy-templates': [] };

/** What a job is told of one replica. Playbooks expect `null` for an empty list. */
export function violationOf(replica: JsonObject, root: PolicySpec = NO_TEMPLATES): JsonObject {
  const { compliant, details: reported } = statusSchema.parse(replica.status);
  const details = reported.map(({ templateMeta, history, ...detail }) => {
    const redact = reportRedactorOf(replica, root, templateMeta.name);
    return { ...detail, history: history.map((entry) => ({ ...entry, message: redact(entry.message) })) };
  });
  const cause = details.find((detail) => detail.compliant === 'NonCompliant') ?? details[0];
  return {
    compliant,
    violation_message: cause?.history[0]?.message ?? '',
    details:
      unlessEmpty(details.map((detail) => ({ ...detail, history: unlessEmpty(detail.history) ?? null }))) ??
      null,
  };
}

/** The first `limit` of the clusters that have a replica, or all of them for a limit of 0. */
export function limitViolations(
  clusters: readonly string[],
  found: ReadonlyMap<string, JsonObject>,
  limit: number,
): JsonObject {
  const kept = clusters.filter((cluster) => found.has(cluster)).slice(0, limit > 0 ? limit : undefined);
  return Object.fromEntries(kept.map((cluster) => [cluster, found.get(cluster)]));
}
