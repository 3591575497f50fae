import { z } from 'zod';
import { isJsonObject, type JsonObject } from '../../api/json.js';
import { bigintColumn, jsonColumn } from '../database/rows.js';
import type { FactsByPolicy } from '../secrets/spec-facts.js';
import { servedSpec, servedText } from '../secrets/stored-text.js';

const optionalText = z.string().nullable();
const optionalList = z.array(optionalText).nullable();

export const storedEventRow = z.object({
  id: bigintColumn,
  compliance: z.string(),
  message: z.string(),
  metadata: jsonColumn,
  reportedBy: optionalText,
  /** RFC 3339 in UTC, without trailing zeros. */
  timestamp: z.string().transform((text) => text.replace(/\.?0*Z$/, 'Z')),
  clusterId: z.string(),
  cluster: z.string(),
  parentId: z.number().nullable(),
  parentName: optionalText,
  parentNamespace: optionalText,
  categories: optionalList,
  controls: optionalList,
  standards: optionalList,
  policyId: z.number(),
  apiGroup: z.string(),
  kind: z.string(),
  policyName: z.string(),
  policyNamespace: optionalText,
  severity: optionalText,
  /** Null unless it was asked for. */
  spec: jsonColumn,
});

export type StoredEvent = Readonly<z.infer<typeof storedEventRow>>;

/** Every event passes through here on its way to a reader, since its row may be from before redaction. */
export function servedEvent(event: StoredEvent, facts: FactsByPolicy): StoredEvent {
  return { ...event, ...servedText(event, facts.get(event.policyId)), spec: servedSpec(event.spec) };
}

/** The select list that `storedEventRow` parses. */
export function storedEventColumns(includeSpec: boolean): string {
  return `e.id::bigint, e.compliance, e.message, nullif(e.metadata, 'null')::text AS metadata,
    e.reported_by AS "reportedBy",
    coalesce(to_char(e.timestamp, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), e.timestamp::text) AS timestamp,
    c.cluster_id AS "clusterId", c.name AS cluster,
    r.id AS "parentId", r.name AS "parentName", r.namespace AS "parentNamespace",
    r.categories, r.controls, r.standards,
    p.id AS "policyId", p.api_group AS "apiGroup", p.kind, p.name AS "policyName",
    p.namespace AS "policyNamespace", p.severity,
    ${includeSpec ? '(SELECT spec::text FROM specs WHERE id = p.spec_id)' : 'NULL'} AS spec`;
}

/** The event as the HTTP API gives it. */
export function eventObject(event: StoredEvent): JsonObject {
  const { id, parentId, spec } = event;
  return {
    id: Number.isSafeInteger(Number(id)) ? Number(id) : id,
    cluster: { name: event.cluster, cluster_id: event.clusterId },
    event: {
      compliance: event.compliance,
      message: event.message,
      timestamp: event.timestamp,
      metadata: event.metadata,
      reported_by: event.reportedBy,
    },
    parent_policy:
      parentId === null
        ? null
        : {
            id: parentId,
            name: event.parentName,
            namespace: event.parentNamespace,
            categories: event.categories,
            controls: event.controls,
            standards: event.standards,
          },
    policy: {
      id: event.policyId,
      kind: event.kind,
      apiGroup: event.apiGroup,
      name: event.policyName,
      namespace: event.policyNamespace,
      ...(isJsonObject(spec) && Object.keys(spec).length > 0 && { spec }),
      severity: event.severity,
    },
  };
}
