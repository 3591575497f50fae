import { z } from 'zod';
import { DEFAULT_SET, SET_LABEL } from './cluster-resources.js';
import type { JsonObject } from './json.js';
import { metadataOf, parseWith, versionOf, type ObjectVersion, type StringMap } from './object.js';
import { parseQuantity } from './quantity.js';
import { parseTime } from './time.js';

const taintSchema = z.object({
  key: z.string(),
  value: z.string().default(''),
  effect: z.string(),
  timeAdded: z
    .string()
    .nullish()
    .transform((text) => parseTime(text ?? undefined)),
});
const amountsSchema = z.record(z.string(), z.union([z.string(), z.number(), z.bigint()])).default({});
const clusterSchema = z.object({
  spec: z.object({ taints: z.array(taintSchema).nullish() }).prefault({}),
  status: z
    .object({
      clusterClaims: z
        .array(z.object({ name: z.string().default(''), value: z.string().default('') }))
        .nullish(),
      allocatable: amountsSchema,
      capacity: amountsSchema,
    })
    .prefault({}),
});
const scoreSchema = z.object({
  status: z
    .object({
      scores: z.array(z.object({ name: z.string(), value: z.number().int() })).nullish(),
      validUntil: z.string().nullish(),
    })
    .prefault({}),
});

export type Taint = Readonly<z.infer<typeof taintSchema>>;

export interface Cluster {
  readonly name: string;
  readonly deleting: boolean;
  /** The set label is always there, with its default if need be. */
  readonly labels: StringMap;
  readonly claims: StringMap;
  readonly taints: readonly Taint[];
  /** An amount is absent unless the capacity is reported too. */
  readonly allocatable: Readonly<Record<'cpu' | 'memory', number | undefined>>;
  /** What CEL expressions see. */
  readonly object: JsonObject;
}

/** An AddOnPlacementScore. Its namespace names the cluster. */
export interface Score extends ObjectVersion {
  readonly items: readonly { readonly name: string; readonly value: number }[];
  readonly validUntil: number | undefined;
}

export function parseCluster(object: JsonObject): Cluster {
  const { name, labels = {}, deletionTimestamp } = metadataOf(object);
  const { spec, status } = parseWith(clusterSchema, object, `the ManagedCluster ${name}`);
  const amount = (resource: string): number | undefined =>
    resource in status.capacity
      ? parseQuantity(String(status.allocatable[resource] ?? ''))?.toNumber()
      : undefined;
  return {
    name,
    deleting: deletionTimestamp !== undefined,
    labels: labels[SET_LABEL] ? labels : { ...labels, [SET_LABEL]: DEFAULT_SET },
    claims: Object.fromEntries((status.clusterClaims ?? []).map((claim) => [claim.name, claim.value])),
    taints: spec.taints ?? [],
    allocatable: { cpu: amount('cpu'), memory: amount('memory') },
    object,
  };
}

export function parseScore(object: JsonObject): Score {
  const { scores, validUntil } = parseWith(scoreSchema, object, 'the AddOnPlacementScore').status;
  return { ...versionOf(object), items: scores ?? [], validUntil: parseTime(validUntil ?? undefined) };
}
