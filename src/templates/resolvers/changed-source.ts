import type { ObjectName } from '../../api/object.js';

/** An object that a render read, and that has changed since. */
export interface ChangedSource extends ObjectName {
  readonly kind: string;
  /**
   * Its name may tell more than a reader of the policy may know: the template could have made it from something
   * else that it read, found it in a list of Secrets, or read it with a ServiceAccount's rights.
   */
  readonly isSensitive: boolean;
}

/** There is no `source` where the change is to no one object, as when a watch fails or an account is replaced. */
export type LookupListener = (reader: string, source?: ChangedSource) => void;
