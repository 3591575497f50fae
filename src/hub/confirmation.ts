import type { ObjectName } from '../api/object.js';

/** A replica as a cache has it. */
export type SeenReplica = ObjectName & { readonly resourceVersion: string };

/**
 * Whether a replica's Compliant can be relied on. In standalone mode, nothing withdraws a verdict while no operator
 * runs, so one that is found at a start may be of any age. No event tells when the answer changes.
 */
export type IsConfirmed = (replica: SeenReplica) => boolean;
