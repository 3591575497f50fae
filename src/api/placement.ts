import { z } from 'zod';
import { stringAt, type JsonObject } from './json.js';
import { nonEmptyStringSchema, parseWith, versionOf, type ObjectVersion } from './object.js';
import { APPS_GROUP, CLUSTER_GROUP, POLICY_GROUP } from './resources.js';
import { LABELS } from './well-known.js';

const placementRefSchema = z.union([
  z.object({ apiGroup: z.literal(CLUSTER_GROUP), kind: z.literal('Placement'), name: nonEmptyStringSchema }),
  z.object({ apiGroup: z.literal(APPS_GROUP), kind: z.literal('PlacementRule'), name: nonEmptyStringSchema }),
]);
const subjectSchema = z.object({
  apiGroup: z.literal(POLICY_GROUP),
  kind: z.enum(['Policy', 'PolicySet']),
  name: nonEmptyStringSchema,
});

// An older CRD may have stored references that mean nothing. Those are ignored.
const bindingSchema = z.object({
  placementRef: placementRefSchema.optional().catch(undefined),
  subjects: z.array(subjectSchema.optional().catch(undefined)).default([]),
  subFilter: z.string().optional(),
  bindingOverrides: z.object({ remediationAction: z.string().optional() }).optional(),
});

const decidedSchema = z.object({
  status: z
    .object({ decisions: z.array(z.object({ clusterName: z.string().optional() })).nullish() })
    .nullish(),
});

export interface PlacementRef {
  readonly kind: 'Placement' | 'PlacementRule';
  readonly name: string;
}

export interface BindingSubject {
  readonly kind: 'Policy' | 'PolicySet';
  readonly name: string;
}

export interface PlacementBinding extends ObjectVersion {
  /** Absent if it names no kind of placement. Such a binding does nothing. */
  readonly placementRef?: PlacementRef;
  readonly subjects: readonly BindingSubject[];
  /** It adds no target, and only supplies its override. */
  readonly restricted: boolean;
  readonly remediationAction?: string;
}

/** A PlacementRule, or one page of a Placement's decisions. */
export interface Decided extends ObjectVersion {
  readonly clusters: readonly string[];
}

export interface PlacementDecision extends Decided {
  readonly placement?: string;
  /** The name of its decision group. */
  readonly group?: string;
}

export function parseBinding(object: JsonObject): PlacementBinding {
  const { placementRef, subjects, subFilter, bindingOverrides } = parseWith(
    bindingSchema,
    object,
    'the PlacementBinding',
  );
  const action = bindingOverrides?.remediationAction;
  return {
    ...versionOf(object),
    placementRef,
    subjects: subjects.filter((subject) => subject !== undefined),
    restricted: subFilter === 'restricted',
    remediationAction: action?.toLowerCase() === 'enforce' ? action : undefined,
  };
}

export function parseDecided(object: JsonObject): Decided {
  const decisions = parseWith(decidedSchema, object, 'the list of decisions').status?.decisions ?? [];
  // A slot that the scheduler has not filled yet has no name.
  return {
    ...versionOf(object),
    clusters: decisions.flatMap(({ clusterName }) => (clusterName ? [clusterName] : [])),
  };
}

export function parseDecision(object: JsonObject): PlacementDecision {
  const label = (key: string): string | undefined => stringAt(object, 'metadata', 'labels', key);
  return { ...parseDecided(object), placement: label(LABELS.placement), group: label(LABELS.decisionGroup) };
}

/** Tells apart things of different kinds with one name, as an index value. */
export function referenceKey(namespace: string, { kind, name }: PlacementRef | BindingSubject): string {
  return `${namespace}/${kind}/${name}`;
}
