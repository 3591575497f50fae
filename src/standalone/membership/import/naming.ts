import { createHash } from 'node:crypto';
import type { StringMap } from '../../../api/object.js';

const MAX_NAME_LENGTH = 63;
const DIGEST_LENGTH = 8;
/** The hub gives these a meaning, such as the set that a cluster is in. */
const RESERVED = /^([^/]+\.)?(open-cluster-management\.io|policy-propagator\.io)\//;
/** These say which tool manages the source. On a ManagedCluster, they could have that tool prune it. */
const BOOKKEEPING =
  /^(argocd\.argoproj\.io\/|applyset\.kubernetes\.io\/|[^/]+\.toolkit\.fluxcd\.io\/|app\.kubernetes\.io\/(instance|managed-by)$)/;

/** A valid name stays as it is. Any other gives the same valid one each time. */
export function clusterNameFrom(given: string): string {
  const name = given
    .toLowerCase()
    .replace(/[^a-z\d-]+/g, '-')
    .replace(/^-+|(?<!-)-+$/g, '');
  if (name !== '' && name.length <= MAX_NAME_LENGTH) return name;
  const digest = createHash('sha256').update(given).digest('hex').slice(0, DIGEST_LENGTH);
  return `${name.slice(0, MAX_NAME_LENGTH - DIGEST_LENGTH - 1) || 'cluster'}-${digest}`;
}

/** `reserved` has the keys that were left out and that the user may miss. */
export function labelsFrom(given: StringMap): { readonly labels: StringMap; readonly reserved: string[] } {
  const entries = Object.entries(given).filter(([key]) => !BOOKKEEPING.test(key));
  return {
    labels: Object.fromEntries(entries.filter(([key]) => !RESERVED.test(key))),
    reserved: entries.map(([key]) => key).filter((key) => RESERVED.test(key)),
  };
}
