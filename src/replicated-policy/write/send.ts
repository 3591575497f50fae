import { messageOf } from '../../api/errors.js';
import { encodeJson } from '../../api/json-codec.js';
import { jsonEqual, type JsonObject } from '../../api/json.js';
import { keyOf, type ObjectName } from '../../api/object.js';
import type { Policy, PolicySpec } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import { redactStart, typedSecretsOf } from '../../encryption/redaction/redact.js';
import { WITHHELD } from '../../encryption/redaction/reports.js';
import { cachePolicy, type CachedPolicy } from '../../hub/cached-policy.js';
import type { HubContext } from '../../hub/hub-context.js';
import { recordLimit, recordOnRoot } from '../../hub/root-events.js';
import { ApiError, isConflict, isNotFound, isTooLarge } from '../../kube/errors.js';
import { LimitExceededError, nameError, sizeError, statusError } from '../limits.js';

/** Its identity stands for one version of the root. The uid is empty for a root that is gone. */
export type RootRef = ObjectName & { readonly uid: string };

const MAX_REFUSAL_LENGTH = 1000;

/** etcd's default. An update with a smaller spec may have been refused for that one replica's status. */
const USUAL_OBJECT_BYTES = 1.5 * 1024 * 1024;

/** The smallest spec of each root version that is too large on any cluster. No larger one is sent. */
const refusedBytes = new WeakMap<RootRef, number>();

/** A limit is reported once for each root version, so that a fleet does not use up the root's Events. */
const reported = new WeakSet<RootRef>();

interface ReplicaRequest {
  readonly root: RootRef;
  readonly replica: Policy;
  readonly existing: CachedPolicy | undefined;
  /** Looked-up Secret values that stand in the replica in clear, or `undefined` where those are not known. */
  readonly exposedSecrets: readonly string[] | undefined;
}

/**
 * Creates the replica in its final form, or replaces the version that was seen, which keeps its status.
 * Resolves to what the server stored: an admission webhook may have changed it.
 */
export async function sendReplica(
  hub: HubContext,
  request: ReplicaRequest,
  signal: AbortSignal,
): Promise<CachedPolicy> {
  const { cache, client } = hub;
  const { root, replica, existing } = request;
  const { spec, ...metadata } = replica;
  refusePastLimits(hub, root, spec);
  let answer: JsonObject;
  try {
    if (existing) {
      const { uid, resourceVersion, attachments } = existing;
      answer = await client.update(
        POLICIES,
        { metadata: { ...metadata, ...attachments, uid, resourceVersion }, spec },
        { signal },
      );
    } else {
      answer = await client.create(POLICIES, { metadata, spec }, { signal });
    }
  } catch (error) {
    if (isTooLarge(error)) {
      const bytes = bytesOf(spec);
      if (existing && bytes < USUAL_OBJECT_BYTES) refuse(hub, root, statusError(replica.namespace, bytes));
      refusedBytes.set(root, Math.min(bytes, refusedBytes.get(root) ?? Infinity));
      refusePastLimits(hub, root, spec);
    }
    const failure =
      error instanceof ApiError ? new ApiError(error.status, error.reason, refusalOf(error, request)) : error;
    if (isConflict(error) || (existing && isNotFound(error))) await cache.policies.refresh(replica, signal);
    else if (!signal.aborted) reportWriteFailure(hub, root, replica.namespace, messageOf(failure));
    throw failure;
  }
  // Comparing is cheaper than hashing, and the spec that was sent may have its digest already.
  const stored = jsonEqual(answer.spec, spec) ? { ...answer, spec } : answer;
  return cache.policies.record(stored) ?? cachePolicy(stored);
}

/** An admission webhook can quote any part of the replica. */
function refusalOf({ message, status }: ApiError, { replica, exposedSecrets }: ReplicaRequest): string {
  if (!exposedSecrets) return `the hub answered ${status}: ${WITHHELD}`;
  return redactStart(message, [...exposedSecrets, ...typedSecretsOf(replica.spec)], MAX_REFUSAL_LENGTH);
}

function bytesOf(spec: PolicySpec): number {
  return Buffer.byteLength(encodeJson(spec));
}

function refusePastLimits(hub: HubContext, root: RootRef, spec: PolicySpec): void {
  const refused = refusedBytes.get(root);
  const errorMessage =
    nameError(root) ?? (refused !== undefined && bytesOf(spec) >= refused && sizeError(refused));
  if (errorMessage) refuse(hub, root, errorMessage);
}

/** Reports a limit on the root, and throws. */
export function refuse({ events, metrics }: HubContext, root: RootRef, errorMessage: string): never {
  metrics.countFailure(root);
  if (!reported.has(root))
    recordLimit(events, root, `Policy ${keyOf(root)} cannot be propagated: ${errorMessage}`);
  reported.add(root);
  throw new LimitExceededError(errorMessage);
}

export function reportWriteFailure(
  { events, metrics }: HubContext,
  root: RootRef,
  cluster: string,
  cause: string,
): void {
  metrics.countFailure(root);
  recordOnRoot(
    events,
    root,
    'Warning',
    `Policy ${keyOf(root)} could not be written for cluster ${cluster}: ${cause}`,
    'PolicyPropagationFailed',
  );
}
