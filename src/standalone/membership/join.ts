import { UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { versionOf, type StringMap } from '../../api/object.js';
import { SECRETS, SYNC_TARGETS } from '../../api/resources.js';
import { AGENT_ACCOUNT, AGENT_SECRET, ROLE_BINDINGS } from '../../api/sync-target-names.js';
import { cellsProblem, nameProblem } from '../../api/sync-target.js';
import { MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../api/well-known.js';
import type { KubeClient } from '../../kube/client.js';
import type { Endpoint } from '../../kube/connection.js';
import { claimName, readHoldings, refusalOf, type Holdings } from '../sync-target/ownership.js';
import { kubeconfigData } from '../sync-target/stored-kubeconfig.js';
import { grantAgent, grantHub, revokeHub } from './accounts.js';
import { ensureNamespace, explained, OwnedObjects, type Placed } from './objects.js';
import { kubeconfigSecretOf, listClusters } from './targets.js';

interface JoinOptions {
  readonly name: string;
  /** Both as an administrator. Neither credential is stored. */
  readonly hub: KubeClient;
  readonly member: KubeClient;
  /** The operator's. By default, `open-cluster-management`. */
  readonly namespace?: string;
  /** Added to the cells that the cluster already has. */
  readonly labels?: StringMap;
  /** Whether an agent on the member connects to the hub. By default a new cluster has none, and a known one keeps its mode. */
  readonly agent?: boolean;
  /** The URL to store, where the operator reaches the member, or the agent the hub, by another than we do. */
  readonly server?: string;
  readonly heartbeatSeconds?: number;
  readonly signal?: AbortSignal;
}

interface Joining {
  readonly options: JoinOptions;
  readonly hub: OwnedObjects;
  readonly member: OwnedObjects;
  readonly secret: Placed & { readonly namespace: string };
}

const AGENT_KUBECONFIG: Placed = { resource: SECRETS, namespace: MEMBER_NAMESPACE, name: AGENT_SECRET };

function checkFree(name: string, holdings: Holdings): void {
  const refusal = refusalOf(name, holdings);
  if (refusal) throw new UserError(refusal.message);
}

function endpointOf({ endpoint }: KubeClient, server: string | undefined): Endpoint {
  return server === undefined ? endpoint : { ...endpoint, server, proxyUrl: undefined };
}

async function putTarget({ options, hub }: Joining, access: JsonObject): Promise<JsonObject> {
  const { name, labels: cells, heartbeatSeconds } = options;
  const spec = { ...access, cells, heartbeatSeconds };
  return (await hub.client.get(SYNC_TARGETS, { name }, hub.options))
    ? hub.client.patch(SYNC_TARGETS, { name }, { spec }, hub.options)
    : hub.client.create(SYNC_TARGETS, { metadata: { name }, spec }, hub.options);
}

async function joinPushed(joining: Joining): Promise<void> {
  const { options, hub, member, secret } = joining;
  const { token, revokeEarlier } = await explained('make an account on the member', grantHub(member));
  const data = kubeconfigData(endpointOf(options.member, options.server), token);
  await ensureNamespace(hub.client, secret.namespace, hub.options);
  await hub.put(secret, { data }, { ownerReferences: [] });
  await hub.remove({ resource: ROLE_BINDINGS, namespace: options.name, name: AGENT_ACCOUNT });
  const { name, uid } = versionOf(
    await putTarget(joining, { mode: 'Push', kubeconfigSecretRef: { name: secret.name } }),
  );
  const { apiVersion, kind } = SYNC_TARGETS;
  await hub.put(secret, {}, { ownerReferences: [{ apiVersion, kind, name, uid }] });
  await explained('revoke the earlier token on the member', revokeEarlier());
}

async function joinWithAgent(joining: Joining): Promise<void> {
  const { options, hub, member, secret } = joining;
  await explained('read from the member', member.find(AGENT_KUBECONFIG));
  await ensureNamespace(hub.client, secret.namespace, hub.options);
  // The target comes first, or the operator would take the namespace for a leftover.
  await putTarget(joining, { mode: 'Agent', kubeconfigSecretRef: null });
  checkFree(options.name, await claimName(hub.client, options.name, hub.options));
  const { token, revokeEarlier } = await grantAgent(hub);
  const data = {
    ...kubeconfigData(endpointOf(options.hub, options.server), token),
    cluster: Buffer.from(options.name).toString('base64'),
  };
  await explained("store the agent's kubeconfig on the member", member.put(AGENT_KUBECONFIG, { data }));
  await revokeEarlier();
  await hub.remove(secret);
  await explained("remove the hub's account from the member", revokeHub(member));
}

/** Safe to repeat: that issues a new token and revokes the old one. Resolves to the cluster's mode. */
export async function joinCluster(options: JoinOptions): Promise<'Push' | 'Agent'> {
  const { name, namespace = USUAL_NAMESPACE, labels = {}, server, signal } = options;
  const problem = nameProblem(name) ?? cellsProblem(labels);
  if (problem) throw new UserError(problem);
  if (name === namespace) throw new UserError(`${name} is the operator's namespace. Choose another name.`);
  if (server !== undefined && !(server.startsWith('https://') && URL.canParse(server)))
    throw new UserError('The server must be a URL such as https://east.example.com:6443.');

  const call = { signal };
  const [hub, member] = [
    new OwnedObjects(options.hub, name, call),
    new OwnedObjects(options.member, name, call),
  ];
  const secret = kubeconfigSecretOf(name, namespace);
  const known = (await listClusters(options.hub, call)).find((target) => target.name === name);
  checkFree(name, await explained('read from the hub', readHoldings(options.hub, name, call)));
  const agent = options.agent ?? known?.mode === 'Agent';
  if (!agent) await explained('read from the hub', hub.find(secret));

  await explained('prepare the member', ensureNamespace(options.member, MEMBER_NAMESPACE, call));
  await explained('write to the hub', (agent ? joinWithAgent : joinPushed)({ options, hub, member, secret }));
  return agent ? 'Agent' : 'Push';
}
