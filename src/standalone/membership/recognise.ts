import { UserError } from '../../api/errors.js';
import { stringAt } from '../../api/json.js';
import { versionOf, type ObjectName } from '../../api/object.js';
import { SECRETS, SERVICE_ACCOUNTS } from '../../api/resources.js';
import { AGENT_ACCOUNT, AGENT_SECRET, KUBECONFIG_KEY } from '../../api/sync-target-names.js';
import type { SyncTarget } from '../../api/sync-target.js';
import { MEMBER_NAMESPACE } from '../../api/well-known.js';
import type { CallOptions, KubeClient } from '../../kube/client.js';
import { accountUidOf } from '../../token/stored-token.js';
import { decode, parseStoredKubeconfig } from '../sync-target/stored-kubeconfig.js';
import { memberAccountOf } from './accounts.js';
import type { JoinedCluster } from './targets.js';

interface Servers {
  readonly hub: KubeClient;
  readonly member: KubeClient;
  /** The operator's. */
  readonly namespace: string;
}

/** Whether the Secret on one server holds a token of this very account on the other. */
async function holdsTokenOf(
  [holder, secret]: readonly [KubeClient, ObjectName],
  [issuer, account]: readonly [KubeClient, ObjectName],
  options: CallOptions,
): Promise<boolean> {
  const live = await issuer.get(SERVICE_ACCOUNTS, account, options);
  if (!live) return false;
  const text = decode(stringAt(await holder.get(SECRETS, secret, options), 'data', KUBECONFIG_KEY));
  try {
    return accountUidOf(parseStoredKubeconfig(text ?? '').token ?? '') === versionOf(live).uid;
  } catch (error) {
    // A kubeconfig that cannot be used connects to no cluster.
    if (error instanceof UserError) return false;
    throw error;
  }
}

function wasJoinedAs(
  { name, mode, secretName }: SyncTarget,
  servers: Servers,
  options: CallOptions,
): Promise<boolean> {
  const { hub, member, namespace } = servers;
  if (mode === 'Push' && secretName !== undefined)
    return holdsTokenOf([hub, { namespace, name: secretName }], [member, memberAccountOf(name)], options);
  const secret = { namespace: MEMBER_NAMESPACE, name: AGENT_SECRET };
  return holdsTokenOf([member, secret], [hub, { namespace: name, name: AGENT_ACCOUNT }], options);
}

/** Gives the member's id to each name that an earlier release joined it under, and that has no id on the hub. */
export async function recognise(
  joined: readonly JoinedCluster[],
  id: string | undefined,
  servers: Servers,
  options: CallOptions,
): Promise<JoinedCluster[]> {
  const result: JoinedCluster[] = [];
  for (const each of joined)
    result.push(
      each.id === undefined && (await wasJoinedAs(each.target, servers, options)) ? { ...each, id } : each,
    );
  return result;
}
