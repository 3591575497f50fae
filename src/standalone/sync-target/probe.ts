import { messageOf } from '../../api/errors.js';
import { CONFIG_MAPS } from '../../api/resources.js';
import { MEMBER_NAMESPACE } from '../../api/well-known.js';
import { describeTarget, isAllowed, type Permission } from '../../kube/access.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError, hasStatus, isRefused } from '../../kube/errors.js';
import type { TimeLimiter } from '../../runtime/timeouts.js';
import { shorten, type ProbeReport } from './observation.js';

export const PROBE_TIMEOUT_MS = 5000;
/** The syncer keeps its inventory there. What else it needs depends on the policies. */
export const LEAST_PERMISSIONS: readonly Permission[] = ['create', 'list', 'update', 'delete'].map(
  (verb) => ({
    verb,
    resource: CONFIG_MAPS,
    namespace: MEMBER_NAMESPACE,
  }),
);
const ALL_PERMISSIONS: Permission = { verb: '*', resource: CONFIG_MAPS, namespace: MEMBER_NAMESPACE };

/** One question settles it for the account that a join makes. */
async function findRefused(member: KubeClient, signal: AbortSignal): Promise<Permission | undefined> {
  if (await isAllowed(member, ALL_PERMISSIONS, { signal })) return undefined;
  const allowed = await Promise.all(
    LEAST_PERMISSIONS.map((permission) => isAllowed(member, permission, { signal })),
  );
  return LEAST_PERMISSIONS.find((_, index) => !allowed[index]);
}

async function ask(member: KubeClient, checksRights: boolean, signal: AbortSignal): Promise<ProbeReport> {
  await member.text('/livez', { signal }).catch((error: unknown) => {
    if (hasStatus(error, 403, 404)) return member.text('/healthz', { signal });
    throw error;
  });
  const refused = checksRights ? await findRefused(member, signal) : undefined;
  return refused
    ? { state: 'Unauthorized', message: `The account may not ${refused.verb} ${describeTarget(refused)}.` }
    : { state: 'Ready', message: 'The member answers, and accepts the credential.' };
}

/** Never rejects. A credential that the member refuses shows even without `checksRights`. */
export async function probe(
  member: KubeClient,
  limiter: TimeLimiter,
  { checksRights = true } = {},
): Promise<ProbeReport> {
  try {
    return await limiter.run(PROBE_TIMEOUT_MS, (limited) => ask(member, checksRights, limited));
  } catch (error) {
    const cause = shorten(messageOf(error));
    if (isRefused(error))
      return { state: 'Unauthorized', message: `The member refused the credential: ${cause}` };
    if (error instanceof ApiError)
      return {
        state: 'Unavailable',
        message: `The kube-apiserver is not ok, status code: ${error.status}, ${cause}`,
      };
    return { state: 'Unreachable', message: `Cannot reach the member: ${cause}` };
  }
}
