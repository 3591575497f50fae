import { UserError } from '../../api/errors.js';
import type { Json, JsonObject } from '../../api/json.js';
import { versionOf, type ObjectVersion, type StringMap } from '../../api/object.js';
import { LEASES, SECRETS, SYNC_TARGETS } from '../../api/resources.js';
import {
  AGENT_ACCOUNT,
  AGENT_SECRET,
  HEARTBEAT_LEASE,
  MEMBER_ID_ANNOTATION,
  ROLE_BINDINGS,
} from '../../api/sync-target-names.js';
import { DEFAULT_HEARTBEAT_SECONDS } from '../../api/sync-target.js';
import { MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../api/well-known.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError, isConflict, unlessNotFound } from '../../kube/errors.js';
import { sharedAbortController } from '../../runtime/signals.js';
import { claimName, readHoldings, refusalOf, type Holdings } from '../sync-target/ownership.js';
import { kubeconfigData } from '../sync-target/stored-kubeconfig.js';
import { grantAgent, grantHub, revokeHub, type IssuedToken } from './accounts.js';
import { joinProblem, planJoin, readMemberId, type JoinPlan } from './join-check.js';
import { joinLockOf, withJoinLock } from './join-lock.js';
import {
  afterUndoing,
  ensureNamespace,
  explained,
  OwnedObjects,
  withinLimit,
  type Placed,
} from './objects.js';
import { recognise } from './recognise.js';
import { operatorNamespaceNotes } from './operator-namespace.js';
import { kubeconfigSecretOf, listClusters, listJoined } from './targets.js';
import { agentHeartbeatProblem, shortLifeNotes } from './token-life.js';
import { agentNeeds, endpointOf, HUB_NEEDS, tryToken } from './try-token.js';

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
  /** Joins a cluster although it has joined under another name. */
  readonly allowDuplicate?: boolean;
  /** Refuses a name that has joined already. */
  readonly onlyIfNew?: boolean;
  /** For the writes, once no other join of the cluster is under way. By default, a minute. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface JoinResult {
  readonly mode: 'Push' | 'Agent';
  /** What the user should know. They may quote a server, and are not escaped. */
  readonly notes: readonly string[];
}

interface Joining {
  readonly options: JoinOptions;
  readonly id: string | undefined;
  readonly plan: JoinPlan;
  readonly hub: OwnedObjects;
  readonly member: OwnedObjects;
  readonly secret: Placed & { readonly namespace: string };
  /** The fields of the SyncTarget's spec to set, as a merge patch. */
  readonly spec: JsonObject;
  readonly signal: AbortSignal;
}

const AGENT_KUBECONFIG: Placed = { resource: SECRETS, namespace: MEMBER_NAMESPACE, name: AGENT_SECRET };

export function checkFree(name: string, holdings: Holdings): void {
  const refusal = refusalOf(name, holdings);
  if (refusal) throw new UserError(refusal.message);
}

/** Lets the hub refuse the spec before any credential is changed. It validates before it looks at the name. */
async function checkTarget({ options, hub, plan, spec, signal }: Joining): Promise<void> {
  const cells = { ...plan.known?.cells, ...options.labels };
  const fields = Object.entries<Json | undefined>({ ...spec, cells }).filter(([, value]) => value !== null);
  const target = { metadata: { name: options.name }, spec: Object.fromEntries(fields) };
  await hub.client
    .create(SYNC_TARGETS, target, { dryRun: true, strict: true, signal })
    .catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
}

async function putTarget({ options: { name }, hub, spec }: Joining): Promise<JsonObject> {
  return (await hub.client.get(SYNC_TARGETS, { name }, hub.options))
    ? hub.client.patch(SYNC_TARGETS, { name }, { spec }, hub.options)
    : hub.client.create(SYNC_TARGETS, { metadata: { name }, spec }, hub.options);
}

/** The next join must see the id even if no operator runs. */
async function recordId({ options: { name }, hub, id }: Joining): Promise<void> {
  const patch = { status: { memberId: id } };
  await hub.client.patch(SYNC_TARGETS, { name, subresource: 'status' }, patch, hub.options);
}

/** Resolves to the notes of `check`. A token that is surely not stored is discarded. */
async function storeIfGood(
  { discard }: IssuedToken,
  check: () => Promise<string[]>,
  store: () => Promise<unknown>,
): Promise<string[]> {
  const notes = await check().catch(async (error: unknown) => {
    throw await afterUndoing(error, discard);
  });
  await store().catch(async (error: unknown) => {
    // After any other failure, the write may have landed.
    throw error instanceof ApiError && error.status < 500 ? await afterUndoing(error, discard) : error;
  });
  return notes;
}

function ownedBy(target: ObjectVersion | undefined): JsonObject {
  const { apiVersion, kind } = SYNC_TARGETS;
  return { ownerReferences: target ? [{ apiVersion, kind, name: target.name, uid: target.uid }] : [] };
}

async function joinPushed(joining: Joining): Promise<string[]> {
  const { options, plan, hub, member, secret, signal } = joining;
  const misplaced = await operatorNamespaceNotes(hub.client, secret.namespace, hub.options);
  const issued = await explained('make an account on the member', grantHub(member));
  const trial = { token: issued.token, issuer: member.client, server: options.server, needs: HUB_NEEDS };
  const notes = await storeIfGood(
    issued,
    () => explained('try the token on the member', tryToken(trial, signal)),
    () => hub.put(secret, { data: kubeconfigData(endpointOf(trial), issued.token) }, ownedBy(plan.known)),
  );
  const target = versionOf(await putTarget(joining));
  await hub.remove({ resource: ROLE_BINDINGS, namespace: options.name, name: AGENT_ACCOUNT });
  await recordId(joining);
  await hub.put(secret, {}, ownedBy(target));
  await explained('revoke the earlier token on the member', issued.revokeEarlier());
  return [...misplaced, ...notes, ...shortLifeNotes(issued.token, 'operator')];
}

async function joinWithAgent(joining: Joining): Promise<string[]> {
  const { options, id, plan, hub, member, secret, signal } = joining;
  const {
    name,
    server,
    heartbeatSeconds = plan.known?.heartbeatSeconds ?? DEFAULT_HEARTBEAT_SECONDS,
  } = options;
  await explained('read from the member', member.find(AGENT_KUBECONFIG));
  // A new target comes first, or the operator would take the namespace for a leftover.
  if (!plan.known) await putTarget(joining);
  checkFree(name, await claimName(hub.client, name, hub.options));
  const issued = await grantAgent(hub);
  const trial = { token: issued.token, issuer: hub.client, server, needs: agentNeeds(name) };
  const data = {
    ...kubeconfigData(endpointOf(trial), issued.token),
    cluster: Buffer.from(name).toString('base64'),
  };
  const check = async (): Promise<string[]> => {
    const problem = agentHeartbeatProblem(issued.token, heartbeatSeconds);
    if (problem) throw new UserError(problem);
    return explained('try the token on the hub', tryToken(trial, signal));
  };
  const notes = await explained(
    "store the agent's kubeconfig on the member",
    storeIfGood(issued, check, () => member.put(AGENT_KUBECONFIG, { data })),
  );
  // The operator would otherwise go by the id that the agent of an earlier member left there.
  const stated = { metadata: { annotations: { [MEMBER_ID_ANNOTATION]: id ?? null } } };
  await unlessNotFound(
    hub.client.patch(LEASES, { namespace: name, name: HEARTBEAT_LEASE }, stated, hub.options),
  );
  await putTarget(joining);
  await recordId(joining);
  await issued.revokeEarlier();
  await hub.remove(secret);
  await explained("remove the hub's account from the member", revokeHub(member));
  return [...notes, ...shortLifeNotes(issued.token, 'agent')];
}

async function readPlan(
  options: JoinOptions,
  id: string | undefined,
  signal: AbortSignal,
): Promise<JoinPlan> {
  const { hub, member, namespace = USUAL_NAMESPACE } = options;
  const joined = recognise(await listJoined(hub, { signal }), id, { hub, member, namespace }, { signal });
  return planJoin({ ...options, id }, await explained('look for earlier joins', joined));
}

async function joinAs(
  options: JoinOptions,
  id: string | undefined,
  signal: AbortSignal,
): Promise<JoinResult> {
  const { name, namespace = USUAL_NAMESPACE, labels: cells, heartbeatSeconds } = options;
  const call = { signal };
  const [hub, member] = [
    new OwnedObjects(options.hub, name, call),
    new OwnedObjects(options.member, name, call),
  ];
  const secret = kubeconfigSecretOf(name, namespace);
  const plan = await readPlan(options, id, signal);
  const mode = (options.agent ?? plan.known?.mode === 'Agent') ? 'Agent' : 'Push';
  const spec = {
    mode,
    kubeconfigSecretRef: mode === 'Push' ? { name: secret.name } : null,
    cells,
    heartbeatSeconds,
    // A duplicate was allowed for one cluster, and not for the next that gets the name.
    allowDuplicate: options.allowDuplicate || (plan.replacesMember ? null : undefined),
  };
  const joining = { options, id, plan, hub, member, secret, spec, signal };
  if (mode === 'Push') await explained('read from the hub', hub.find(secret));
  await explained('write to the hub', checkTarget(joining));

  await explained('prepare the member', ensureNamespace(options.member, MEMBER_NAMESPACE, call));
  const notes = await explained('write to the hub', (mode === 'Agent' ? joinWithAgent : joinPushed)(joining));
  return { mode, notes: [...plan.notes, ...notes] };
}

/** Safe to repeat: that issues a new token, and revokes the old one once the new one works and is stored. */
export async function joinCluster(options: JoinOptions): Promise<JoinResult> {
  const { name, hub, member, namespace = USUAL_NAMESPACE, labels = {}, server } = options;
  const { timeoutMs = 60_000, signal = sharedAbortController().signal } = options;
  const problem = joinProblem(name, namespace, labels);
  if (problem) throw new UserError(problem);
  if (server !== undefined && !(server.startsWith('https://') && URL.canParse(server)))
    throw new UserError('The server must be a URL such as https://east.example.com:6443.');

  // A server that is no hub, or a join that is refused, must get no write.
  await listClusters(hub, { signal });
  checkFree(name, await explained('read from the hub', readHoldings(hub, name, { signal })));
  const id = await withinLimit("The read of the member's id", timeoutMs, signal, (limited) =>
    explained('read from the member', readMemberId(member, limited)),
  );
  await readPlan(options, id, signal);
  await explained('write to the hub', ensureNamespace(hub, namespace, { signal }));
  return withJoinLock(hub, joinLockOf(namespace, id ?? name), { timeoutMs, signal }, (limited) =>
    joinAs(options, id, limited),
  );
}
