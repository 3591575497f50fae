import { keyOf, type ObjectName } from '../../api/object.js';
import { ApiError, hasStatus, isNotFound, isRefused } from '../../kube/errors.js';
import { LookupError, type LookupQuery } from '../environment.js';

/**
 * The server is in trouble or out of reach, which says nothing about the request. A read gets a conflict where the
 * check for a restored hub has found the cache out of date.
 */
export function isTransient(error: unknown): boolean {
  if (error instanceof RangeError) return false;
  return !(error instanceof ApiError) || error.status >= 500 || hasStatus(error, 408, 409, 410, 429);
}

export function notServed(): LookupError {
  return new LookupError('transient', 'one or more API resources are not installed on the API server');
}

export function missingAccount(account: ObjectName): string {
  return `the service account in hubTemplateOptions.serviceAccountName (${keyOf(account)}) does not exist`;
}

export function notWatchable(kind: string): LookupError {
  return new LookupError(
    'unsupported',
    `a template can only read what can be listed and watched, and ${kind} cannot`,
  );
}

/** Says why a list or watch failed, in the words that consumers match on. */
export function lookupErrorOf(
  error: Error,
  { apiVersion, kind, namespace, name, selector }: LookupQuery,
): LookupError {
  if (isNotFound(error)) return notServed();
  if (hasStatus(error, 405)) return notWatchable(kind);
  if (!isRefused(error))
    return new LookupError(isTransient(error) ? 'transient' : 'unsupported', error.message, { cause: error });
  const query = `GroupVersion=${apiVersion}, Kind=${kind}, Namespace=${namespace}, Name=${name}${selector && `, Selector=${selector}`}`;
  return new LookupError(
    'refused',
    `${error.message}: ensure the client has the list and watch permissions for the query: ${query}`,
  );
}
