import { CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE_GROUP } from '../../../api/effective-definition.js';
import { CRDS, groupOf, NAMESPACES } from '../../../api/resources.js';
import { MultiMap } from '../../../runtime/multi-map.js';
import type { OwnedObject, Want } from '../../providers/provider.js';

/** An object that may be pruned. */
export interface Candidate {
  readonly object: OwnedObject;
  /** For a CRD: the kind that it defines. */
  readonly definedKind?: string;
}

/**
 * How a want bears on an object. `content` is a want for something that would go with the object, and `vague` is
 * a want that says too little to single the object out.
 */
type Relation = 'same' | 'content' | 'vague';

const fits = (wanted: string | undefined, actual: string): boolean =>
  wanted === undefined || wanted === actual;

export function isCrd(object: OwnedObject): boolean {
  return object.kind === CRDS.kind && groupOf(object) === groupOf(CRDS);
}

export function isNamespace(object: OwnedObject): boolean {
  return object.kind === NAMESPACES.kind && groupOf(object) === '';
}

function isAbout(want: Want, object: OwnedObject): boolean {
  return (
    fits(want.group, groupOf(object)) &&
    fits(want.kind, object.kind) &&
    fits(want.name, object.name) &&
    // A namespace that a definition gives for a cluster-scoped kind is ignored.
    (object.namespace === '' || fits(want.namespace, object.namespace))
  );
}

function relationToContent(want: Want, { object, definedKind = '' }: Candidate): Relation | undefined {
  const by = (wanted: string | undefined, actual: string): Relation | undefined =>
    wanted === actual ? 'content' : wanted === undefined ? 'vague' : undefined;
  if (isNamespace(object)) return by(want.namespace, object.name);
  // A CRD is named `<plural>.<group>`, and a ConstraintTemplate after its kind in lower case.
  if (isCrd(object) && fits(want.group, object.name.replace(/^[^.]*\./, '')))
    return by(want.kind, definedKind);
  if (groupOf(object) === CONSTRAINT_TEMPLATE_GROUP && fits(want.group, CONSTRAINT_GROUP))
    return by(want.kind?.toLowerCase(), object.name);
  return undefined;
}

function relationOf(want: Want, candidate: Candidate): Relation | undefined {
  const isSame = isAbout(want, candidate.object);
  if (isSame && want.kind !== undefined) return 'same';
  return relationToContent(want, candidate) ?? (isSame ? 'vague' : undefined);
}

const keyOf = (...parts: readonly (string | undefined)[]): string => JSON.stringify(parts);

/** Every key under which a want could look for the object. */
function keysOf({ object, definedKind }: Candidate): string[] {
  const keys = [object.kind, undefined].flatMap((kind) =>
    [object.namespace, undefined].flatMap((namespace) =>
      [object.name, undefined].map((name) => keyOf(kind, namespace, name)),
    ),
  );
  if (isNamespace(object)) return [...keys, keyOf('in', object.name), keyOf('in', undefined)];
  const kind = groupOf(object) === CONSTRAINT_TEMPLATE_GROUP ? object.name : definedKind?.toLowerCase();
  return kind === undefined ? keys : [...keys, keyOf('of', kind), keyOf('of', undefined)];
}

/** Finds the candidates that a want bears on without going through all of them. */
export class CandidateIndex<T extends Candidate> {
  readonly #byKey = new MultiMap<T>();

  constructor(candidates: readonly T[]) {
    for (const candidate of candidates) for (const key of keysOf(candidate)) this.#byKey.add(key, candidate);
  }

  /** A candidate may come more than once. */
  *relatedTo(want: Want): Generator<readonly [T, Relation]> {
    const { kind, namespace, name } = want;
    const keys = [
      keyOf(kind, namespace, name),
      keyOf(kind, '', name),
      keyOf('in', namespace),
      keyOf('of', kind?.toLowerCase()),
    ];
    for (const key of keys) {
      for (const candidate of this.#byKey.get(key)) {
        const relation = relationOf(want, candidate);
        if (relation) yield [candidate, relation];
      }
    }
  }

  matters(want: Want): boolean {
    return this.relatedTo(want).next().done !== true;
  }
}
