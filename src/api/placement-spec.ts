import { z } from 'zod';
import { DISABLE_ANNOTATION } from './cluster-resources.js';
import { messageOf } from './errors.js';
import { objectAt, type JsonObject } from './json.js';
import { metadataOf, parseWith, versionOf, type ObjectVersion } from './object.js';
import { selectorSpecSchema } from './selector-spec.js';

const MAX_LABEL_LENGTH = 63;

const clusterSelectorSchema = z.object({
  labelSelector: selectorSpecSchema.prefault({}),
  claimSelector: selectorSpecSchema.pick({ matchExpressions: true }).prefault({}),
  celSelector: z.object({ celExpressions: z.array(z.string()).default([]) }).prefault({}),
});
const tolerationSchema = z.object({
  key: z.string().default(''),
  operator: z.enum(['', 'Equal', 'Exists']).default('Equal'),
  value: z.string().default(''),
  effect: z.string().default(''),
  tolerationSeconds: z.union([z.number(), z.bigint().transform(Number)]).optional(),
});
const configurationSchema = z.object({
  weight: z.number().default(1),
  scoreCoordinate: z.object({
    type: z.enum(['BuiltIn', 'AddOn']).default('BuiltIn'),
    builtIn: z.string().default(''),
    addOn: z.object({ resourceName: z.string(), scoreName: z.string() }).optional(),
  }),
});
const groupStrategySchema = z.object({
  decisionGroups: z
    .array(z.object({ groupName: z.string(), groupClusterSelector: clusterSelectorSchema.prefault({}) }))
    .default([]),
  clustersPerDecisionGroup: z.union([z.number(), z.string()]).default('100%'),
});
const specSchema = z.object({
  clusterSets: z.array(z.string()).default([]),
  numberOfClusters: z.number().int().min(0).optional(),
  predicates: z.array(z.object({ requiredClusterSelector: clusterSelectorSchema.prefault({}) })).default([]),
  tolerations: z.array(tolerationSchema).default([]),
  prioritizerPolicy: z
    .object({ mode: z.string().default(''), configurations: z.array(configurationSchema).default([]) })
    .prefault({}),
  decisionStrategy: z.object({ groupStrategy: groupStrategySchema.prefault({}) }).prefault({}),
});

export type ClusterSelector = Readonly<z.infer<typeof clusterSelectorSchema>>;
export type Toleration = Readonly<z.infer<typeof tolerationSchema>>;
export type ScoreCoordinate = Readonly<z.infer<typeof configurationSchema>['scoreCoordinate']>;
export type GroupStrategy = Readonly<z.infer<typeof groupStrategySchema>>;
export type PlacementSpec = Readonly<z.infer<typeof specSchema>>;

export interface Placement extends ObjectVersion {
  readonly generation: number;
  /** It is being deleted, or another scheduler has it. Its decisions are left alone. */
  readonly skipped: boolean;
  readonly spec: PlacementSpec | { readonly errorMessage: string };
  readonly status: JsonObject;
}

function parseSpec(name: string, spec: unknown): Placement['spec'] {
  if (name.length > MAX_LABEL_LENGTH)
    return {
      errorMessage: `the name labels the decisions, so it can have at most ${MAX_LABEL_LENGTH} characters`,
    };
  try {
    return parseWith(specSchema, spec ?? {}, 'spec');
  } catch (error) {
    return { errorMessage: messageOf(error) };
  }
}

/** A spec that cannot be read is not an error here: deciding reports it. */
export function parsePlacement(object: JsonObject): Placement {
  const { name, generation, deletionTimestamp, annotations } = metadataOf(object);
  return {
    ...versionOf(object),
    generation,
    skipped: deletionTimestamp !== undefined || annotations?.[DISABLE_ANNOTATION] === 'true',
    spec: parseSpec(name, object.spec),
    status: objectAt(object, 'status') ?? {},
  };
}

export function usesCel({ spec }: Placement): boolean {
  return (
    !('errorMessage' in spec) &&
    spec.predicates.some((item) => item.requiredClusterSelector.celSelector.celExpressions.length > 0)
  );
}

/** Whether scores, amounts or anything else beyond labels, claims and taints can change its decision. */
export function readsDetails(placement: Placement): boolean {
  const { spec } = placement;
  if ('errorMessage' in spec) return false;
  return (
    usesCel(placement) ||
    (spec.numberOfClusters !== undefined && spec.prioritizerPolicy.configurations.length > 0)
  );
}
