import { stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { isTerminating, versionOf, type ObjectVersion } from '../../api/object.js';
import { LEASES, NAMESPACES, SECRETS, SYNC_TARGETS } from '../../api/resources.js';
import {
  ADMITTED_ID_ANNOTATION,
  HEARTBEAT_LEASE,
  KEPT_CLAIMS_ANNOTATION,
  KUBECONFIG_KEY,
  MEMBER_ID_ANNOTATION,
  OWNER_LABEL,
  REPORT_ANNOTATION,
} from '../../api/sync-target-names.js';
import { parseSyncTarget, type SyncTarget } from '../../api/sync-target.js';
import type { KubeClient } from '../../kube/client.js';
import { byName } from '../../kube/paths.js';
import type { InformerGroup } from '../../runtime/cache/informer-group.js';
import type { Informer } from '../../runtime/cache/informer.js';
import { openQuestionIn } from '../undelivered/ask-through-lease.js';

/** Where the index `member` has the targets that have no id yet. */
export const UNRECORDED = 'unrecorded';

export interface Owned extends ObjectVersion {
  /** The SyncTarget that it was made for, if any. */
  readonly owner: string | undefined;
  readonly deleting: boolean;
}

export interface KubeconfigSecret extends Owned {
  readonly kubeconfig: string | undefined;
}

/** All of it can be written by the agent. */
export interface HeartbeatLease extends ObjectVersion {
  readonly renewTime: string | undefined;
  readonly seconds: number | undefined;
  readonly report: string | undefined;
  readonly keptClaims: string | undefined;
  readonly memberId: string | undefined;
  readonly admittedId: string | undefined;
  /** The id under which the agent has asked for undelivered policies, until it has its answer. */
  readonly question: string | undefined;
}

export interface SyncTargetCache {
  readonly targets: Informer<SyncTarget, 'secret' | 'member'>;
  readonly secrets: Informer<KubeconfigSecret>;
  /** Only those with our label. */
  readonly namespaces: Informer<Owned>;
  readonly leases: Informer<HeartbeatLease>;
}

/** The other names under which this name's member has been admitted. */
export function otherNamesIn({ targets: { store } }: SyncTargetCache, name: string): string[] {
  const id = store.get(name)?.memberId;
  return id === undefined ? [] : [...store.keysBy('member', id)].filter((other) => other !== name);
}

export function parseOwned(object: JsonObject): Owned {
  return {
    ...versionOf(object),
    owner: stringAt(object, 'metadata', 'labels', OWNER_LABEL),
    deleting: isTerminating(object),
  };
}

function parseSecret(object: JsonObject): KubeconfigSecret {
  const data = stringAt(object, 'data', KUBECONFIG_KEY);
  return { ...parseOwned(object), kubeconfig: data && Buffer.from(data, 'base64').toString() };
}

export function parseLease(object: JsonObject): HeartbeatLease {
  const seconds = valueAt(object, 'spec', 'leaseDurationSeconds');
  return {
    ...versionOf(object),
    renewTime: stringAt(object, 'spec', 'renewTime'),
    seconds: typeof seconds === 'number' ? seconds : undefined,
    report: stringAt(object, 'metadata', 'annotations', REPORT_ANNOTATION),
    keptClaims: stringAt(object, 'metadata', 'annotations', KEPT_CLAIMS_ANNOTATION),
    memberId: stringAt(object, 'metadata', 'annotations', MEMBER_ID_ANNOTATION),
    admittedId: stringAt(object, 'metadata', 'annotations', ADMITTED_ID_ANNOTATION),
    question: openQuestionIn(object),
  };
}

/** `namespace` is the operator's, where the kubeconfig Secrets are. */
export function watchSyncTargets(
  client: KubeClient,
  informers: InformerGroup,
  namespace: string,
): SyncTargetCache {
  return {
    targets: informers.add<SyncTarget, 'secret' | 'member'>({
      client,
      resource: SYNC_TARGETS,
      transform: parseSyncTarget,
      indexes: {
        secret: ({ secretName }) => (secretName ? [secretName] : []),
        member: ({ memberId }) => [memberId ?? UNRECORDED],
      },
    }),
    secrets: informers.add({ client, resource: SECRETS, namespace, transform: parseSecret }),
    namespaces: informers.add({
      client,
      resource: NAMESPACES,
      labelSelector: OWNER_LABEL,
      metadataOnly: true,
      transform: parseOwned,
    }),
    leases: informers.add({
      client,
      resource: LEASES,
      fieldSelector: byName(HEARTBEAT_LEASE),
      transform: parseLease,
    }),
  };
}
