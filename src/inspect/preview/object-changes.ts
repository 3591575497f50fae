// Compares two trees as they are written, which needs no cluster and so shows every change.
import { jsonEqual, objectAt, stringAt, type JsonObject } from '../../api/json.js';
import { compareText, keyOf, versionOf, without, withoutBookkeeping } from '../../api/object.js';
import { groupOf } from '../../api/resources.js';
import { hideSpans } from '../../encryption/redaction/hide.js';
import { MASK, secretMask, type LineMask } from '../../encryption/redaction/mask.js';
import { documentSearchOf } from '../../encryption/redaction/redact.js';
import { possibleSecretsOf } from '../../encryption/redaction/source-secrets.js';
import { typedSecretsOf } from '../../encryption/redaction/typed-secrets.js';
import { guessResource, type FileObject } from '../source/files.js';
import { maskedPatch } from './compare.js';

/** It holds no secret. */
export interface ObjectChange {
  readonly apiVersion: string;
  readonly kind: string;
  /** `namespace/name`, or the name alone. Objects without a name are numbered. */
  readonly name: string;
  readonly action: 'add' | 'change' | 'delete';
  /** The lines of a unified diff. There are none if only masked values change. */
  readonly diff: readonly string[];
}

export interface Trees {
  readonly base: readonly FileObject[];
  readonly head: readonly FileObject[];
  /** For the objects that name none. */
  readonly namespace: string;
}

interface Entry extends Pick<ObjectChange, 'apiVersion' | 'kind' | 'name'> {
  readonly document: JsonObject;
}

/** Of two objects with one name the later counts, as when they are applied. */
function entriesOf(files: readonly FileObject[], defaultNamespace: string): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  let unnamed = 0;
  for (const { object } of files) {
    const [apiVersion, kind] = [stringAt(object, 'apiVersion') ?? '', stringAt(object, 'kind') ?? ''];
    const version = versionOf(object);
    const namespace = guessResource(apiVersion, kind).namespaced ? version.namespace || defaultNamespace : '';
    const name = version.name ? keyOf({ namespace, name: version.name }) : `(unnamed ${++unnamed})`;
    const metadata = without(objectAt(withoutBookkeeping(object), 'metadata') ?? {}, 'namespace');
    const document = { ...object, metadata };
    entries.set(`${kind} ${name} ${groupOf({ apiVersion })}`, { apiVersion, kind, name, document });
  }
  return entries;
}

/**
 * A value that is a Secret's in either tree is masked in both, wherever it is copied. What only may be secret is
 * masked in the versions of its own object.
 */
function maskOf({ base, head }: Trees): (versions: readonly JsonObject[]) => LineMask {
  const copies = documentSearchOf(
    [],
    [base, head].flatMap((tree) => typedSecretsOf(tree.map(({ object }) => object))),
  );
  return (versions) => {
    const mask = secretMask([...new Set(versions.flatMap(possibleSecretsOf))]);
    return (line, inSecret) => {
      const text = mask(line, inSecret);
      return hideSpans(text, copies.find(text), MASK);
    };
  };
}

/** In order of kind and name. Comments, the order of fields and the file that holds an object make no difference. */
export function objectChanges(trees: Trees): ObjectChange[] {
  const [base, head] = [entriesOf(trees.base, trees.namespace), entriesOf(trees.head, trees.namespace)];
  const maskFor = maskOf(trees);
  return [...new Map([...base, ...head])]
    .sort(([left], [right]) => compareText(left, right))
    .flatMap(([key, { apiVersion, kind, name }]): ObjectChange[] => {
      const [before, after] = [base.get(key)?.document, head.get(key)?.document];
      if (jsonEqual(before, after)) return [];
      const action = before && after ? 'change' : before ? 'delete' : 'add';
      const mask = maskFor([before, after].filter((version) => version !== undefined));
      return [{ apiVersion, kind, name, action, diff: maskedPatch(before, after, mask) }];
    });
}
