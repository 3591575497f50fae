// Reads what a replica's ConfigurationPolicies say of each object, as far as the hub can without the cluster.
import { LRUCache } from 'lru-cache';
import { effectiveDefinition } from '../../api/effective-definition.js';
import {
  canonicalJson,
  isJsonArray,
  isJsonObject,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../api/json.js';
import { disablesTemplates, type PolicySpec } from '../../api/policy.js';
import { groupOf, POLICY_GROUP } from '../../api/resources.js';
import { MultiMap } from '../../runtime/multi-map.js';
import { Budget, STEPS_PER_MS } from '../../templates/limits.js';
import { OPENER } from '../../templates/managed/dialect.js';
import { readPlainYaml } from '../../templates/managed/plain-yaml.js';
import { TemplateError } from '../../templates/template-error.js';

const MAX_PARSE_STEPS = 20 * STEPS_PER_MS;
const MAX_CACHED_LENGTH = 2 ** 20;

export interface Template {
  readonly name: string;
  /** It has its policy's action. */
  readonly definition: JsonObject;
  readonly enforces: boolean;
  /** Whether it deletes an object that it has created and no longer names. */
  readonly prunes: boolean;
}

export interface Entry {
  readonly template: Template;
  /** Equal for entries about the same objects. */
  readonly id: string;
  readonly kind: string;
  readonly namespace: string | undefined;
  /** Absent where a selector chooses among the objects that exist. */
  readonly name: string | undefined;
  readonly complianceType: string;
  readonly metadataComplianceType: string;
  readonly object: JsonObject;
}

export function templatesOf(spec: PolicySpec): Template[] {
  return spec['policy-templates'].flatMap(({ objectDefinition }) => {
    const group = groupOf({ apiVersion: stringAt(objectDefinition, 'apiVersion') ?? '' });
    if (group !== POLICY_GROUP || objectDefinition.kind !== 'ConfigurationPolicy') return [];
    const definition = effectiveDefinition(objectDefinition, spec.remediationAction);
    const enforces = stringAt(definition, 'spec', 'remediationAction')?.toLowerCase() === 'enforce';
    const prunes = enforces && (stringAt(definition, 'spec', 'pruneObjectBehavior') ?? 'None') !== 'None';
    return [{ name: stringAt(definition, 'metadata', 'name') ?? '', definition, enforces, prunes }];
  });
}

const parsedTexts = new LRUCache<string, { readonly list: Json | undefined }>({
  maxSize: MAX_CACHED_LENGTH,
  sizeCalculation: (_, text) => text.length + 1,
  memoMethod: (text) => {
    try {
      return { list: readPlainYaml(text, new Budget(MAX_PARSE_STEPS)).value ?? [] };
    } catch (error) {
      if (error instanceof TemplateError) return { list: undefined };
      throw error;
    }
  },
});

function listOf(definition: JsonObject): Json | undefined {
  const raw = stringAt(definition, 'spec', 'object-templates-raw');
  if (raw === undefined) return valueAt(definition, 'spec', 'object-templates') ?? [];
  return raw.includes(OPENER) && !disablesTemplates(definition) ? undefined : parsedTexts.memo(raw).list;
}

/** In raw text, the fields of an entry may have any letter case. */
function fieldOf(entry: JsonObject, field: string): Json | undefined {
  return Object.entries(entry).find(([key]) => key.toLowerCase() === field.toLowerCase())?.[1];
}

function typeOf(entry: JsonObject, field: string): string | undefined {
  return stringAt(fieldOf(entry, field))?.toLowerCase() || undefined;
}

/** A search, which has neither a name nor a selector, is never enforced and so gives nothing. */
function entryOf(written: JsonObject, template: Template): Entry[] {
  const object = objectAt(fieldOf(written, 'objectDefinition')) ?? {};
  const [name, namespace] = ['name', 'namespace'].map(
    (key) => stringAt(object, 'metadata', key) || undefined,
  );
  const target = name ?? objectAt(fieldOf(written, 'objectSelector'));
  if (target === undefined) return [];
  const [kind, apiVersion] = [stringAt(object, 'kind') ?? '', stringAt(object, 'apiVersion') ?? ''];
  const id = canonicalJson([groupOf({ apiVersion }), kind, namespace ?? '', target]);
  const complianceType = typeOf(written, 'complianceType') ?? '';
  const metadataComplianceType = typeOf(written, 'metadataComplianceType') ?? complianceType;
  return [{ template, id, kind, namespace, name, complianceType, metadataComplianceType, object }];
}

/** `undefined` where only the cluster can work the entries out, or they cannot be read at a small cost. */
export function entriesOf(template: Template): Entry[] | undefined {
  const list = listOf(template.definition);
  return isJsonArray(list)
    ? list.filter(isJsonObject).flatMap((entry) => entryOf(entry, template))
    : undefined;
}

/** The entries of all the templates that can be read, since an object may move from one to another. */
export function entriesBy(templates: readonly Template[], keyOf: (entry: Entry) => string): MultiMap<Entry> {
  const entries = new MultiMap<Entry>();
  for (const template of templates)
    for (const entry of entriesOf(template) ?? []) entries.add(keyOf(entry), entry);
  return entries;
}

/** Whether enforcing the entry removes all else from this part of its object. */
export function clears(entry: Entry, part: 'labels' | 'annotations' | 'body'): boolean {
  if (!entry.template.enforces) return false;
  if (entry.complianceType === 'mustnothave') return entry.name !== undefined;
  if (part === 'body') return entry.complianceType === 'mustonlyhave';
  return (
    entry.metadataComplianceType === 'mustonlyhave' && valueAt(entry.object, 'metadata', part) !== undefined
  );
}
