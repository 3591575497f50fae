import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../api/json.js';
import { versionOf, type ObjectName } from '../../api/object.js';
import { OWN_GROUP, POLICY_GROUP, SECRETS, SERVICE_ACCOUNTS } from '../../api/resources.js';
import {
  AGENT_ACCOUNT,
  CLUSTER_ROLE_BINDINGS,
  HEARTBEAT_LEASE,
  OWNER_LABEL,
  RBAC_GROUP,
  ROLE_BINDINGS,
  ROLES,
} from '../../api/sync-target-names.js';
import { KEY_SECRET_NAME, MEMBER_NAMESPACE } from '../../api/well-known.js';
import { requestToken } from '../../token/stored-token.js';
import { afterUndoing, cleanUpOptions, OwnedObjects, type Placed } from './objects.js';

/** An empty Secret that a token is bound to. */
const ANCHOR_TYPE = `${OWN_GROUP}/token-anchor`;

export interface IssuedToken {
  readonly token: string;
  /** Revokes the tokens of earlier joins. Call it once this one is stored. */
  readonly revokeEarlier: () => Promise<void>;
  /** Revokes this token, and takes back the rights that were granted for it alone. */
  readonly discard: () => Promise<void>;
}

export const memberAccountOf = (cluster: string): ObjectName => ({
  namespace: MEMBER_NAMESPACE,
  name: `hub-${cluster}`,
});
const memberBindingOf = (cluster: string): Placed => ({
  resource: CLUSTER_ROLE_BINDINGS,
  name: `policy-propagator-hub-${cluster}`,
});

function binding(kind: string, role: string, account: ObjectName): JsonObject {
  return {
    roleRef: { apiGroup: RBAC_GROUP, kind, name: role },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  };
}

async function listAnchors(
  { client, cluster, options }: OwnedObjects,
  namespace: string,
): Promise<JsonObject[]> {
  const selection = {
    namespace,
    labelSelector: `${OWNER_LABEL}=${cluster}`,
    fieldSelector: `type=${ANCHOR_TYPE}`,
  };
  return client.list(SECRETS, { ...selection, ...options });
}

async function deleteAnchors(
  { client, options }: OwnedObjects,
  anchors: readonly JsonObject[],
): Promise<void> {
  await Promise.all(anchors.map((anchor) => client.delete(SECRETS, versionOf(anchor), options)));
}

async function issueToken(
  objects: OwnedObjects,
  account: ObjectName,
  made: Placed[],
): Promise<Omit<IssuedToken, 'discard'>> {
  const { namespace } = account;
  const earlier = await listAnchors(objects, namespace);
  const name = `${account.name}-${randomUUID().slice(0, 8)}`;
  const anchor = versionOf(await objects.put({ resource: SECRETS, namespace, name }, { type: ANCHOR_TYPE }));
  made.push({ resource: SECRETS, namespace, name });
  return {
    token: await requestToken(objects.client, { account, anchor }, objects.options),
    revokeEarlier: () => deleteAnchors(objects, earlier),
  };
}

/** Makes the objects that give an account its rights, and a token. A failure removes those that were new. */
async function grant(
  objects: OwnedObjects,
  account: ObjectName,
  rights: readonly (readonly [Placed, JsonObject])[],
): Promise<IssuedToken> {
  const made: Placed[] = [];
  const discard = async (): Promise<void> => {
    // The join's own signal may be what has ended it.
    const cleaning = new OwnedObjects(objects.client, objects.cluster, cleanUpOptions());
    await Promise.all(made.map((placed) => cleaning.remove(placed)));
  };
  try {
    for (const [placed, content] of [[{ resource: SERVICE_ACCOUNTS, ...account }, {}] as const, ...rights]) {
      if (!(await objects.find(placed))) made.push(placed);
      await objects.put(placed, content);
    }
    return { ...(await issueToken(objects, account, made)), discard };
  } catch (error) {
    throw await afterUndoing(error, discard);
  }
}

/** The hub's account on a member. A policy can ask for any object, so it is a cluster admin. */
export function grantHub(member: OwnedObjects): Promise<IssuedToken> {
  const account = memberAccountOf(member.cluster);
  return grant(member, account, [
    [memberBindingOf(member.cluster), binding('ClusterRole', 'cluster-admin', account)],
  ]);
}

export async function revokeHub(member: OwnedObjects): Promise<void> {
  await member.remove(memberBindingOf(member.cluster));
  await member.remove({ resource: SERVICE_ACCOUNTS, ...memberAccountOf(member.cluster) });
  await deleteAnchors(member, await listAnchors(member, MEMBER_NAMESPACE));
}

/** An agent's account on the hub, with rights in its cluster's namespace only. */
export function grantAgent(hub: OwnedObjects): Promise<IssuedToken> {
  const account = { namespace: hub.cluster, name: AGENT_ACCOUNT };
  const rule = (group: string, resource: string, verbs: readonly string[], name?: string): JsonObject => ({
    apiGroups: [group],
    resources: [resource],
    verbs,
    resourceNames: name === undefined ? undefined : [name],
  });
  const read = ['get', 'list', 'watch'];
  const rules = [
    rule(POLICY_GROUP, 'policies', read),
    rule(POLICY_GROUP, 'policies/status', ['patch']),
    rule(OWN_GROUP, 'policyplans', ['list', 'create', 'update', 'delete']),
    rule('', 'secrets', read, KEY_SECRET_NAME),
    rule('', 'namespaces', ['get'], hub.cluster),
    rule('', 'serviceaccounts/token', ['create'], AGENT_ACCOUNT),
    rule('events.k8s.io', 'events', ['create', 'patch']),
    rule('coordination.k8s.io', 'leases', ['patch'], HEARTBEAT_LEASE),
  ];
  return grant(hub, account, [
    [{ resource: ROLES, ...account }, { rules }],
    [{ resource: ROLE_BINDINGS, ...account }, binding('Role', AGENT_ACCOUNT, account)],
  ]);
}
