import { jsonEqual, objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { CRDS, groupOf, NAMESPACES, type Resource } from '../../api/resources.js';
import { isClusterScoped } from '../lint/templates/scope.js';
import type { Manifest } from '../source/manifests/manifest.js';
import { checkInput } from './check-input.js';
import { portable } from './exports.js';
import { refusal, type InputObject } from './input-object.js';
import { noteOn, type Note } from './notes.js';
import { withNullsResolved } from './nulls.js';

const HOOK_ANNOTATIONS = ['helm.sh/hook', 'argocd.argoproj.io/hook'];
const STANDARD_NAMESPACES = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

interface Prepared {
  /** Namespaces, then CRDs, then the rest as they came. */
  readonly objects: readonly InputObject[];
  readonly notes: readonly Note[];
}

function groupKindOf(object: JsonObject): string {
  return `${groupOf({ apiVersion: stringAt(object, 'apiVersion') ?? '' })}/${stringAt(object, 'kind') ?? ''}`;
}

function isA(object: JsonObject, { apiVersion, kind }: Resource): boolean {
  return groupKindOf(object) === groupKindOf({ apiVersion, kind });
}

function rankOf({ object }: InputObject): number {
  return isA(object, NAMESPACES) ? 0 : isA(object, CRDS) ? 1 : 2;
}

/** Whether other objects may need it in order to exist. */
export function comesFirst(input: InputObject): boolean {
  return rankOf(input) < 2;
}

function titleOf(object: JsonObject): string {
  const [namespace, name, prefix] = ['namespace', 'name', 'generateName'].map((field) =>
    stringAt(object, 'metadata', field),
  );
  return `${stringAt(object, 'kind') ?? ''} ${namespace ? `${namespace}/` : ''}${name ?? prefix ?? ''}`;
}

function isHook({ object }: Manifest): boolean {
  return HOOK_ANNOTATIONS.some((key) => valueAt(object, 'metadata', 'annotations', key) !== undefined);
}

/** An unknown kind counts as namespaced. That does no harm, since a member ignores a namespace that a kind cannot have. */
function scopeAmong(manifests: readonly Manifest[]): (object: JsonObject) => boolean {
  const defined = new Set(
    manifests
      .filter(({ object }) => isA(object, CRDS) && stringAt(object, 'spec', 'scope') === 'Cluster')
      .map(
        ({ object: { spec } }) => `${stringAt(spec, 'group') ?? ''}/${stringAt(spec, 'names', 'kind') ?? ''}`,
      ),
  );
  return (object) =>
    !defined.has(groupKindOf(object)) &&
    !isClusterScoped(stringAt(object, 'apiVersion') ?? '', stringAt(object, 'kind') ?? '');
}

function absentNamespaces(objects: readonly InputObject[]): string[] {
  const used = new Set(objects.flatMap(({ object }) => stringAt(object, 'metadata', 'namespace') ?? []));
  for (const name of STANDARD_NAMESPACES) used.delete(name);
  for (const { object } of objects)
    if (isA(object, NAMESPACES)) used.delete(stringAt(object, 'metadata', 'name') ?? '');
  return [...used];
}

function conflict({ source, title }: InputObject, earlier: InputObject): Error {
  const place = `${earlier.source.file}:${earlier.source.locate([]).line}`;
  return refusal(source, [], `${title} is also defined at ${place}, with other content: keep one of them`);
}

/** The objects that members are to have, each once. Those that name no namespace get `targetNamespace`. */
export function prepare(manifests: readonly Manifest[], targetNamespace: string | undefined): Prepared {
  const hooks = manifests.filter(isHook).map(({ object }) => titleOf(object));
  const notes = new Map<Note['topic'], string[]>([['hooks', hooks]]);
  const note = (topic: Note['topic'], name: string): void => {
    const names = notes.get(topic) ?? [];
    names.push(name);
    notes.set(topic, names);
  };
  const isNamespaced = scopeAmong(manifests);
  const byId = new Map<string, InputObject>();
  for (const source of manifests.filter((manifest) => !isHook(manifest))) {
    checkInput(source);
    const lean = portable(source.object);
    const resolved = withNullsResolved(lean);
    const stated = stringAt(resolved, 'metadata', 'namespace') ?? '';
    const namespace = isNamespaced(resolved) ? stated || (targetNamespace ?? 'default') : undefined;
    const object = { ...resolved, metadata: { ...objectAt(resolved, 'metadata'), namespace } };
    const id = JSON.stringify([groupKindOf(object), namespace ?? '', stringAt(object, 'metadata', 'name')]);
    const input = { object, id, title: titleOf(object), source };

    const earlier = byId.get(id);
    if (earlier && !jsonEqual(earlier.object, object)) throw conflict(input, earlier);
    if (earlier) {
      note('repeated', input.title);
      continue;
    }
    byId.set(id, input);
    if (!jsonEqual(lean, source.object)) note('exported', input.title);
    if (!jsonEqual(resolved, lean)) note('nulls', input.title);
    if (namespace && !stated && targetNamespace === undefined) note('defaultNamespace', input.title);
  }
  const objects = [...byId.values()].sort((left, right) => rankOf(left) - rankOf(right));
  notes.set('absentNamespaces', absentNamespaces(objects));
  return { objects, notes: [...notes].flatMap(([topic, names]) => noteOn(topic, names)) };
}
