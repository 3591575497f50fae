import { CONFIG_MAPS } from '../../api/resources.js';
import { MEMBER_NAMESPACE } from '../../api/well-known.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError, ConnectionError, hasStatus, isTooLarge } from '../../kube/errors.js';
import { byName } from '../../kube/paths.js';

/** Whether a request through a `Member` was turned down, which is a fact about the object and not about the member. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && !hasStatus(error, 410, 429);
}

/** A member that is down gives these answers, but so do a broken webhook and an aggregated API that is down. */
function mayBeOutage(error: unknown): error is ApiError {
  return (
    error instanceof ApiError && (error.status >= 500 || hasStatus(error, 401, 408)) && !isTooLarge(error)
  );
}

/** Settles as the request does, but rejects with a `ConnectionError` if the member fails a plain read too. */
export async function unlessMemberIsDown<T>(
  client: KubeClient,
  request: Promise<T>,
  signal: AbortSignal,
): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (!mayBeOutage(error)) throw error;
    // The syncer is known to be allowed this read, and no webhook or aggregated API takes part in it.
    const selection = { namespace: MEMBER_NAMESPACE, fieldSelector: byName('probe'), signal };
    await client.list(CONFIG_MAPS, selection).catch((cause: unknown) => {
      if (!(cause instanceof ApiError)) throw cause;
      throw new ConnectionError(`the member is not answering: ${cause.message}`, { cause });
    });
    throw error;
  }
}
