import { encodeJson } from '../../api/json-codec.js';
import { objectAt, stringAt } from '../../api/json.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { warning, type LintedObject, type Problem } from './finding.js';

/** The API server's limit on the keys and values of one object's annotations. */
const MAX_ANNOTATION_BYTES = 256 * 1024;

/** As kubectl writes it: Go spells these characters as six-letter escapes, and ends with a line feed. */
function asApplied(json: string): string {
  return `${json.replace(/[<>&\u2028\u2029]/g, '\\u0000')}\n`;
}

/** Client-side apply keeps a copy of the whole object in an annotation. */
export function checkApplySize({ object, namespace }: LintedObject): Problem[] {
  const annotations = {
    ...objectAt(object, 'metadata', 'annotations'),
    [ANNOTATIONS.lastApplied]: undefined,
  };
  const metadata = { ...objectAt(object, 'metadata'), namespace, annotations };
  const bytes = [
    asApplied(encodeJson({ ...object, metadata })),
    ...Object.keys(annotations).map((key) => key + (stringAt(annotations, key) ?? '')),
  ].reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (bytes <= MAX_ANNOTATION_BYTES) return [];
  const message =
    `client-side apply would give it ${Math.ceil(bytes / 1024)} KiB of annotations, and the limit is ` +
    `${MAX_ANNOTATION_BYTES / 1024} KiB: split the policy, or use kubectl apply --server-side`;
  return [warning('too-large-to-apply', ['metadata', 'name'], message)];
}
