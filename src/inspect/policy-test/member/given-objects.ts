import { messageOf } from '../../../api/errors.js';
import { objectAt, stringAt, valueAt, type JsonObject } from '../../../api/json.js';
import { keyOf, metadataOf, versionOf } from '../../../api/object.js';
import { CRDS, groupOf, NAMESPACES, type Resource } from '../../../api/resources.js';
import type { Manifest } from '../../source/manifests/manifest.js';
import { errorAt } from '../spec.js';
import {
  BUILT_IN_RESOURCES,
  groupKindOf,
  isBuiltInGroup,
  isCrd,
  isOfKind,
  kindOf,
  pluralOf,
  resourcesOfCrd,
} from './kinds.js';

export const INITIAL_NAMESPACES = ['default', 'kube-node-lease', 'kube-public', 'kube-system'];

/** Refuses an object that does not say which one it is, or whose metadata no server would take. */
export function checkIdentity(manifest: Manifest): void {
  for (const path of [['apiVersion'], ['kind'], ['metadata', 'name']])
    if (!stringAt(manifest.object, ...path)) throw errorAt(manifest, path, 'is required, as a string');
  if (typeof (valueAt(manifest.object, 'metadata', 'namespace') ?? '') !== 'string')
    throw errorAt(manifest, ['metadata', 'namespace'], 'must be a string: put it in quotes');
}

export function namespaceNamed(name: string): JsonObject {
  return { apiVersion: NAMESPACES.apiVersion, kind: NAMESPACES.kind, metadata: { name } };
}

/** A CRD that takes any content, for objects of one kind. The kind is namespaced if one of them is. */
function assumedCrd(first: JsonObject, objects: readonly JsonObject[]): JsonObject {
  const { kind } = kindOf(first);
  const [group, plural] = [groupOf(kindOf(first)), pluralOf(kind)];
  const names = new Set(objects.map((object) => kindOf(object).apiVersion.slice(group.length + 1)));
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: CRDS.apiVersion,
    kind: CRDS.kind,
    // A server demands the annotation in the groups under k8s.io.
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved' } },
    spec: {
      group,
      names: { kind, plural },
      scope: objects.some((object) => versionOf(object).namespace) ? 'Namespaced' : 'Cluster',
      versions: [...names].map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema,
        subresources: { status: {} },
      })),
    },
  };
}

function crdsFor(given: readonly Manifest[]): Manifest[] {
  const stated = given.filter(({ object }) => isCrd(object));
  const defined = new Set(stated.flatMap(({ object }) => resourcesOfCrd(object)).map(groupKindOf));
  const assumed: Manifest[] = [];
  for (const manifest of given) {
    const kind = kindOf(manifest.object);
    if (isBuiltInGroup(kind) || defined.has(groupKindOf(kind))) continue;
    defined.add(groupKindOf(kind));
    const alike = given
      .map(({ object }) => object)
      .filter((one) => groupKindOf(kindOf(one)) === groupKindOf(kind));
    assumed.push({ ...manifest, object: assumedCrd(manifest.object, alike) });
  }
  return [...stated, ...assumed];
}

/** In the namespace that kubectl would put it in. */
function located(manifest: Manifest, served: readonly Resource[]): Manifest {
  const kind = kindOf(manifest.object);
  const resource = served.find((candidate) => isOfKind(candidate, kind));
  if (!resource) throw errorAt(manifest, ['kind'], `a member serves no ${kind.kind} in ${kind.apiVersion}`);
  const namespace = resource.namespaced ? versionOf(manifest.object).namespace || 'default' : undefined;
  const stated = Object.entries(objectAt(manifest.object, 'metadata') ?? {}).filter(
    ([, value]) => value !== null,
  );
  const object = { ...manifest.object, metadata: { ...Object.fromEntries(stated), namespace } };
  try {
    metadataOf(object);
  } catch (error) {
    throw errorAt(manifest, [], messageOf(error));
  }
  return { ...manifest, object };
}

/** Adds the CRDs and Namespaces that a member with these objects must have, and puts those first. */
export function completeObjects(given: readonly Manifest[]): Manifest[] {
  const crds = crdsFor(given);
  const served = [...BUILT_IN_RESOURCES, ...crds.flatMap(({ object }) => resourcesOfCrd(object))];
  const all = [...crds, ...given.filter(({ object }) => !isCrd(object))].map((one) => located(one, served));

  const seen = new Map<string, Manifest>();
  for (const manifest of all) {
    const key = `${groupKindOf(kindOf(manifest.object))} ${keyOf(versionOf(manifest.object))}`;
    const earlier = seen.get(key);
    if (earlier)
      throw errorAt(
        manifest,
        [],
        `the case has this object already, from ${earlier.file}:${earlier.locate([]).line}`,
      );
    seen.set(key, manifest);
  }

  const isNamespace = ({ object }: Manifest): boolean => isOfKind(kindOf(object), NAMESPACES);
  const namespaces = all.filter(isNamespace);
  const known = new Set([
    '',
    ...INITIAL_NAMESPACES,
    ...namespaces.map(({ object }) => versionOf(object).name),
  ]);
  for (const manifest of all) {
    const { namespace } = versionOf(manifest.object);
    if (!known.has(namespace)) namespaces.push({ ...manifest, object: namespaceNamed(namespace) });
    known.add(namespace);
  }
  return [...namespaces, ...all.filter((manifest) => !isNamespace(manifest))];
}
