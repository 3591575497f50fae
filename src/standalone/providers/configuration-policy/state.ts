import { z } from 'zod';
import { encodeJson } from '../../../api/json-codec.js';
import { stringAt, valueAt, isJsonArray, type JsonObject } from '../../../api/json.js';
import { compareNames, compareText, jsonObjectSchema } from '../../../api/object.js';
import { formatTime } from '../../../api/time.js';
import { redactName } from '../../../encryption/redaction/redact.js';
import { truncated } from '../reports.js';
import type { Ledger } from './ledger.js';
import { complianceOf, typeOf } from './messages.js';
import { isCompliant, PHRASES, uidOf, type Condition, type ObjectOutcome } from './outcome.js';

const MAX_STATE_BYTES = 200_000;
/** No detail, related object or tracked object is smaller, which spares measuring those that cannot fit. */
const MIN_ITEM_BYTES = 100;

/** A part that cannot be read is taken as absent, and never costs the others. */
const stateSchema = z.object({
  compliant: z.enum(['Compliant', 'NonCompliant']).optional().catch(undefined),
  compliancyDetails: z.array(jsonObjectSchema).catch([]),
  history: z.array(z.object({ lastTimestamp: z.string(), message: z.string() })).catch([]),
  lastEvaluatedGeneration: z.number().catch(0),
  /** A digest of the namespaces that were selected. */
  selection: z.string().catch(''),
  /** Under an interval, the time until which the verdict stands. */
  standsUntil: z.union([z.number(), z.literal('never')]).catch(0),
  inconclusive: z.boolean().optional().catch(undefined),
  partial: z.boolean().optional().catch(undefined),
  repairs: z.number().catch(0),
});

export type State = Readonly<z.infer<typeof stateSchema>>;

export function parseState(state: JsonObject | undefined): State {
  return stateSchema.parse(state ?? {});
}

export function detailsOf(conditions: readonly Condition[], previous: State, now: number): JsonObject[] {
  return conditions.map((condition, index) => {
    const message = truncated(condition.message);
    const list = valueAt(previous.compliancyDetails[index], 'conditions');
    const last = isJsonArray(list) ? list[0] : undefined;
    const since = stringAt(last, 'message') === message ? stringAt(last, 'lastTransitionTime') : undefined;
    const lastTransitionTime = since ?? formatTime(now);
    return {
      Compliant: complianceOf([condition]),
      conditions: [
        { type: typeOf(condition), status: 'True', reason: condition.reason, message, lastTransitionTime },
      ],
    };
  });
}

export function inStatusOrder(outcomes: readonly ObjectOutcome[]): ObjectOutcome[] {
  return outcomes.toSorted(
    (left, right) => compareText(left.resource.kind, right.resource.kind) || compareNames(left, right),
  );
}

export function relatedObjectOf(outcome: ObjectOutcome, ledger: Ledger): JsonObject {
  const { resource, name, namespace, secrets, result, object, diff, matchesAfterDryRun } = outcome;
  const uid = uidOf(outcome);
  const record = ledger.find(outcome);
  const createdByPolicy = record !== undefined && record.uid === uid && record.createdByPolicy;
  return {
    object: {
      apiVersion: resource.apiVersion,
      kind: resource.kind,
      metadata: {
        name: redactName(name, secrets) || '-',
        namespace: redactName(namespace, secrets) || undefined,
      },
    },
    compliant: isCompliant(outcome) ? 'Compliant' : 'NonCompliant',
    reason: typeof result === 'string' ? PHRASES[result].related : result.reason,
    properties: object && { createdByPolicy, uid, diff, matchesAfterDryRun },
  };
}

/** Adds as many details and related objects as fit, violations first. `essentials` are kept at any size. */
export function boundedState(
  essentials: JsonObject,
  details: readonly JsonObject[],
  related: readonly JsonObject[],
): JsonObject {
  const sizeOf = (item: JsonObject): number => Buffer.byteLength(encodeJson(item)) + 1;
  const { tracked } = essentials;
  const isFull = isJsonArray(tracked) && tracked.length * MIN_ITEM_BYTES > MAX_STATE_BYTES;
  let room = isFull ? 0 : MAX_STATE_BYTES - sizeOf(essentials) - 100;
  const fits = (item: JsonObject): boolean => {
    if (room < MIN_ITEM_BYTES) return false;
    const size = sizeOf(item);
    if (size > room) return false;
    room -= size;
    return true;
  };
  const end = details.findIndex((item) => !fits(item));
  const kept = new Set(
    ['NonCompliant', 'Compliant'].flatMap((state) =>
      related.filter((item) => item.compliant === state && fits(item)),
    ),
  );
  return {
    ...essentials,
    compliancyDetails: end < 0 ? details : details.slice(0, end),
    relatedObjects: related.filter((item) => kept.has(item)),
    relatedObjectsOmitted: related.length - kept.size || undefined,
  };
}
