import { z } from 'zod';
import type { JsonObject } from './json.js';
import { jsonObjectSchema, parseWith, versionOf, type ObjectVersion } from './object.js';

const policySetSchema = z.object({
  spec: z
    .object({
      policies: z.array(z.string()).default([]),
      exclusions: z
        .array(z.object({ policyName: z.string(), clusterNames: z.array(z.string()).default([]) }))
        .default([]),
    })
    .prefault({}),
  status: jsonObjectSchema.optional(),
});

export interface Exclusion {
  readonly policyName: string;
  readonly clusterNames: readonly string[];
}

export interface PolicySet extends ObjectVersion {
  readonly members: readonly string[];
  readonly exclusions: readonly Exclusion[];
  readonly status?: JsonObject;
}

export function parsePolicySet(object: JsonObject): PolicySet {
  const { spec, status } = parseWith(policySetSchema, object, 'the PolicySet');
  return { ...versionOf(object), members: spec.policies, exclusions: spec.exclusions, status };
}

/** The clusters that the set keeps one member from, over all entries that name it. */
export function excludedClusters(set: PolicySet, member: string): Set<string> {
  return new Set(
    set.exclusions.flatMap(({ policyName, clusterNames }) => (policyName === member ? clusterNames : [])),
  );
}
