import { hash } from 'node:crypto';
import { CIPHERTEXT } from '../api/ciphertext.js';
import { canonicalJson, objectAt, stringAt, valueAt, type Json, type JsonObject } from '../api/json.js';
import { without, type StringMap } from '../api/object.js';
import { definitionsOf, type Policy } from '../api/policy.js';
import { ANNOTATIONS } from '../api/well-known.js';

/** An id that a replica carries, and a digest of what it stood for there. */
export interface CarriedId {
  readonly id: string;
  readonly identity: string;
}

export interface CarriedIds {
  readonly parentId: CarriedId | undefined;
  /** By position. Absent if no template has one. */
  readonly templateIds: readonly (CarriedId | undefined)[] | undefined;
}

/** The rows of the history database that a replica names. */
export interface HistoryIds {
  readonly parent: string | undefined;
  readonly templates: readonly (string | undefined)[];
}

/** A root's categories, controls and standards, from its annotations. */
export function classificationOf(
  annotations: StringMap = {},
): Readonly<Record<'categories' | 'controls' | 'standards', string[]>> {
  const list = (key: string): string[] =>
    (annotations[key] ?? '')
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean);
  return {
    categories: list(ANNOTATIONS.categories),
    controls: list(ANNOTATIONS.controls),
    standards: list(ANNOTATIONS.standards),
  };
}

/** Ciphertext is left out, so a new key changes no identity. */
function identityOf(value: Json): string {
  return hash('sha256', canonicalJson(value).replace(CIPHERTEXT, ''), 'base64url');
}

function templateIdentityOf(definition: JsonObject | undefined): string {
  const paths = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace'], ['spec']];
  return identityOf(paths.map((path) => valueAt(definition, ...path) ?? null));
}

export function templateIdOf(definition: JsonObject | undefined): string | undefined {
  return stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.policyHistoryId);
}

export function carriedParentId(annotations: StringMap | undefined): CarriedIds['parentId'] {
  const id = annotations?.[ANNOTATIONS.parentHistoryId];
  return id === undefined ? undefined : { id, identity: identityOf(classificationOf(annotations)) };
}

export function carriedTemplateIds(replica: JsonObject): CarriedIds['templateIds'] {
  const carried = definitionsOf(replica).map((definition) => {
    const id = templateIdOf(definition);
    return id === undefined ? undefined : { id, identity: templateIdentityOf(definition) };
  });
  return carried.some(Boolean) ? carried : undefined;
}

/** Those of the existing replica's ids that stand for the same thing in the new one. */
export function idsToKeep(
  { annotations, spec }: Policy,
  { parentId, templateIds = [] }: CarriedIds,
): HistoryIds {
  const templates = spec['policy-templates'];
  return {
    parent:
      parentId && parentId.identity === identityOf(classificationOf(annotations)) ? parentId.id : undefined,
    templates: templateIds.map((carried, index) =>
      carried && carried.identity === templateIdentityOf(templates[index]?.objectDefinition)
        ? carried.id
        : undefined,
    ),
  };
}

function withTemplateId(definition: JsonObject, id: string | undefined): JsonObject {
  const present = objectAt(definition, 'metadata', 'annotations');
  if (present?.[ANNOTATIONS.policyHistoryId] === id) return definition;
  const annotations =
    id === undefined
      ? without(present ?? {}, ANNOTATIONS.policyHistoryId)
      : { ...present, [ANNOTATIONS.policyHistoryId]: id };
  return {
    ...definition,
    metadata: {
      ...objectAt(definition, 'metadata'),
      annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
    },
  };
}

/** The replica with exactly these ids. Any that the root's author wrote are removed. */
export function withHistoryIds(replica: Policy, ids: HistoryIds): Policy {
  const original = replica.spec['policy-templates'];
  const templates = original.map((template, index) => {
    const objectDefinition = withTemplateId(template.objectDefinition, ids.templates[index]);
    return objectDefinition === template.objectDefinition ? template : { ...template, objectDefinition };
  });
  const spec = templates.every((template, index) => template === original[index])
    ? replica.spec
    : { ...replica.spec, 'policy-templates': templates };
  if (replica.annotations?.[ANNOTATIONS.parentHistoryId] === ids.parent) return { ...replica, spec };
  const others = without(replica.annotations ?? {}, ANNOTATIONS.parentHistoryId);
  return {
    ...replica,
    spec,
    annotations: ids.parent === undefined ? others : { ...others, [ANNOTATIONS.parentHistoryId]: ids.parent },
  };
}
