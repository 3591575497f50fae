import { effectiveDefinition } from '../../api/effective-definition.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import type { Dependency, PolicySpec, PolicyTemplate } from '../../api/policy.js';
import { groupOf } from '../../api/resources.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { digestOf } from '../../hub/cached-policy.js';

export interface UsableTemplate {
  readonly name: string;
  readonly errorMessage?: undefined;
  /** Unique among all the policies on a cluster. */
  readonly id: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly definition: JsonObject;
  /** Changes when the cluster would report anew. */
  readonly revision: string;
  readonly dependencies: readonly Dependency[];
  readonly ignorePending: boolean;
  readonly isEncrypted: boolean;
  readonly hubError: string | undefined;
}

interface UnusableTemplate {
  readonly name: string;
  readonly errorMessage: string;
  /** What was given under this name. Nothing that it may want is pruned. */
  readonly definitions: readonly JsonObject[];
}

export type ReplicaTemplate = UsableTemplate | UnusableTemplate;

export function templateIdOf(apiVersion: string, kind: string, name: string): string {
  return `${groupOf({ apiVersion })}/${kind}/${name}`;
}

function conflictAmong(dependencies: readonly Dependency[]): Dependency | undefined {
  const wanted = new Map<string, Dependency['compliance']>();
  return dependencies.find(({ apiVersion = '', kind = '', namespace = '', name, compliance }) => {
    const key = `${namespace} ${templateIdOf(apiVersion, kind, name)}`;
    const conflicts = wanted.has(key) && wanted.get(key) !== compliance;
    wanted.set(key, compliance);
    return conflicts;
  });
}

function templateOf(spec: PolicySpec, entry: PolicyTemplate, index: number): ReplicaTemplate {
  const { objectDefinition, extraDependencies = [], ignorePending = false } = entry;
  const [apiVersion, kind] = [stringAt(objectDefinition, 'apiVersion'), stringAt(objectDefinition, 'kind')];
  const name = stringAt(objectDefinition, 'metadata', 'name');
  const unusable = (errorMessage: string, shownAs = `template-${index}`): ReplicaTemplate => ({
    name: shownAs,
    errorMessage,
    definitions: [objectDefinition],
  });
  const undecodable = (cause: string): string => `Failed to decode policy template with err: ${cause}`;
  if (!apiVersion || !kind) return unusable(undecodable(`it has no ${kind ? 'apiVersion' : 'kind'}`));
  if (!name) return unusable(`Failed to parse or get name from policy template at index ${index}`);
  const dependencies = [...(spec.dependencies ?? []), ...extraDependencies];
  const conflict = conflictAmong(dependencies);
  if (conflict)
    return unusable(undecodable(`dependency on ${conflict.name} has conflicting compliance states`), name);

  const definition = effectiveDefinition(objectDefinition, spec.remediationAction);
  return {
    name,
    id: templateIdOf(apiVersion, kind, name),
    apiVersion,
    kind,
    definition,
    revision: digestOf([apiVersion, definition.spec ?? null]),
    dependencies,
    ignorePending,
    isEncrypted: stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.encryptionIv) !== undefined,
    hubError: stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.templateError),
  };
}

/** One for each name, in order. If two share a name, none can be applied. */
export function templatesOf(spec: PolicySpec): ReplicaTemplate[] {
  const templates = spec['policy-templates'].map((entry, index) => templateOf(spec, entry, index));
  const names = new Set(templates.map(({ name }) => name));
  if (names.size === templates.length) return templates;
  return [...names].map((name) => ({
    name,
    errorMessage: 'All policy-template names must be unique within a policy',
    definitions: spec['policy-templates']
      .filter((_entry, index) => templates[index]?.name === name)
      .map(({ objectDefinition }) => objectDefinition),
  }));
}
