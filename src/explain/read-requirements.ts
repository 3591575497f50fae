import { parsePolicySet } from '../api/policy-set.js';
import { NAMESPACES, POLICY_SETS } from '../api/resources.js';
import type { KubeClient } from '../kube/client.js';
import { unlessNotFound } from '../kube/errors.js';
import { unlessForbidden } from '../preview/hub-access.js';
import type { RequirementSources } from '../preview/requirements.js';
import { parseAll } from './unreadable.js';

interface Reader {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
}

export async function readRequirementSources(
  { client, signal }: Reader,
  name: string,
): Promise<RequirementSources> {
  const [sets, namespace] = await Promise.all([
    unlessForbidden(unlessNotFound(client.list(POLICY_SETS, { namespace: name, signal }))),
    unlessForbidden(
      client.get(NAMESPACES, { name }, { signal }).then((found) => found ?? ('absent' as const)),
    ),
  ]);
  return { sets: sets && (await parseAll(POLICY_SETS, sets, parsePolicySet)), namespace };
}
