import { messageOf } from '../../api/errors.js';

/** A Placement cannot be decided as it is written. The message goes into its condition. */
export class Misconfiguration extends Error {}

/** Blames any failure of `read` on the Placement. */
export function configured<T>(prefix: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof Misconfiguration) throw error;
    throw new Misconfiguration(`${prefix}${messageOf(error)}`);
  }
}
