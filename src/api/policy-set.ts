import { z } from 'zod';
import type { JsonObject } from './json.js';
import { oncePer } from './memo.js';
import { jsonObjectSchema, parseWith, stringMapSchema, versionOf, type ObjectVersion } from './object.js';
import { requiresRollout, type MayRequireRollout } from './rollout-requirement.js';

const policySetSchema = z.object({
  metadata: z.object({ annotations: stringMapSchema.nullish() }).optional(),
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

export interface PolicySet extends ObjectVersion, MayRequireRollout {
  readonly members: readonly string[];
  readonly exclusions: readonly Exclusion[];
  readonly status?: JsonObject;
}

export function parsePolicySet(object: JsonObject): PolicySet {
  const { metadata, spec, status } = parseWith(policySetSchema, object, 'the PolicySet');
  const set = { ...versionOf(object), members: spec.policies, exclusions: spec.exclusions, status };
  const required = requiresRollout(metadata?.annotations ?? undefined);
  return required === undefined ? set : { ...set, requiresRollout: required };
}

const NO_CLUSTERS: ReadonlySet<string> = new Set();

const excludedByMember = oncePer((exclusions: readonly Exclusion[]) => {
  const byMember = new Map<string, Set<string>>();
  for (const { policyName, clusterNames } of exclusions) {
    const excluded = byMember.get(policyName) ?? new Set();
    for (const cluster of clusterNames) excluded.add(cluster);
    byMember.set(policyName, excluded);
  }
  return byMember;
});

/** The clusters that the set keeps one member from, over all entries that name it. */
export function excludedClusters(set: PolicySet, member: string): ReadonlySet<string> {
  return excludedByMember(set.exclusions).get(member) ?? NO_CLUSTERS;
}
