import type { JsonObject } from '../../api/json.js';
import { printable } from '../../api/printable.js';
import { ManifestError, type FieldPath, type Manifest } from '../source/manifests/manifest.js';

/** One object of the input, as a member is to have it. */
export interface InputObject {
  readonly object: JsonObject;
  /** Its group, kind, namespace and name. No two objects share it. */
  readonly id: string;
  /** Such as `Deployment web/api`. It is not escaped. */
  readonly title: string;
  readonly source: Manifest;
}

/** An error at a field of the input. The reason must quote no value that may be a Secret's. */
export function refusal({ file, locate }: Manifest, path: FieldPath, reason: string): ManifestError {
  return new ManifestError(file, locate(path), printable(reason));
}
