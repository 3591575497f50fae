import { UserError } from '../../../api/errors.js';
import { MAX_JSON_DEPTH } from '../../../api/json-size.js';
import type { JsonObject } from '../../../api/json.js';

export type FieldPath = readonly (string | number)[];

/** Both count from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** Where a field is written, or else its nearest ancestor. With `index`, that character of a string. */
export type Locate = (path: FieldPath, index?: number) => Position;

export interface Manifest {
  readonly object: JsonObject;
  /** As the user named it, or `STDIN`. */
  readonly file: string;
  readonly locate: Locate;
}

/** A part of the input that was not read, or not read in full. The user is to be told of each. */
export interface Omission {
  readonly kind:
    | 'kustomization'
    | 'generator'
    | 'not-a-manifest'
    | 'excluded'
    | 'unused-pattern'
    | 'inner-folder'
    | 'origins';
  /** A file, a folder or a pattern. */
  readonly path: string;
}

export type OnOmitted = (omission: Omission) => void;

export const STDIN = 'STDIN';

export const LIMITS = {
  fileBytes: 32 * 1024 * 1024,
  depth: MAX_JSON_DEPTH,
  /** What aliases may add to one file: a value counts as 16 characters, and a string as its length more. */
  aliasedCharacters: 16 * 1024 * 1024,
} as const;

export const TOO_DEEP = `it nests more than ${LIMITS.depth} levels deep`;

/** The reason never quotes a value from the file, which may be a Secret's. */
export class ManifestError extends UserError {
  constructor(
    readonly file: string,
    readonly position: Position | undefined,
    readonly reason: string,
  ) {
    const name = file.replace(/\p{C}/gu, '\ufffd');
    super(`${position ? `${name}:${position.line}:${position.column}` : name}: ${reason}`);
  }
}
