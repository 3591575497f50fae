import { encodeJson } from '../../api/json-codec.js';
import type { Json } from '../../api/json.js';

/** Client-side apply copies an object into an annotation, and those hold 256 KiB. The rest is for the envelope. */
export const PART_BYTES = 250 * 1024;

/** A hub stores 1.5 MiB in one object, and a replica also needs room for its status. */
export const OBJECT_BYTES = 1024 * 1024;

/** As kubectl writes it into the annotation, where Go spends six bytes on each of some characters. */
export function appliedBytes(value: Json): number {
  return Buffer.byteLength(encodeJson(value).replace(/[<>&\u2028\u2029]/g, '\\u0000'));
}

export function kibibytes(bytes: number): string {
  return `${Math.ceil(bytes / 1024)} KiB`;
}
