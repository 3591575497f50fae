import { messageOf } from '../api/errors.js';
import { encodeJson } from '../api/json-codec.js';
import { jsonEqual, type JsonObject } from '../api/json.js';
import { keyOf } from '../api/object.js';
import type { Policy, PolicySpec } from '../api/policy.js';
import { POLICIES } from '../api/resources.js';
import {
  cachePolicy,
  digestOfMetadata,
  digestOfSpec,
  type CachedPolicy,
  type Digests,
} from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import { recordLimit, recordOnRoot } from '../hub/root-events.js';
import { ApiError, isConflict, isNotFound, isTooLarge } from '../kube/errors.js';
import type { RootContent } from '../placement/plan.js';
import { redactText } from '../redaction/redact.js';
import { LimitExceededError, nameFault, sizeFault, statusFault } from './limits.js';

/** etcd's default. An update with a smaller spec may have been refused for that one replica's status. */
const USUAL_OBJECT_BYTES = 1.5 * 1024 * 1024;

/** The smallest spec of each root version that is too large on any cluster. No larger one is sent. */
const refusedBytes = new WeakMap<RootContent['root'], number>();

/** A limit is reported once for each root version, so that a fleet does not use up the root's Events. */
const reported = new WeakSet<RootContent['root']>();

export function digestsOf({ labels, annotations, spec }: Policy): Digests {
  return { specDigest: digestOfSpec(spec), metadataDigest: digestOfMetadata(labels, annotations) };
}

export interface ReplicaWrite {
  readonly root: RootContent['root'];
  readonly replica: Policy;
  readonly existing: CachedPolicy | undefined;
  /** Secret values that stand in the replica in clear, and that a refusal might quote. */
  readonly exposedSecrets: readonly string[];
}

/**
 * Creates the replica in its final form, or replaces the version that was seen, which keeps its status.
 * Resolves to what the server stored: an admission webhook may have changed it.
 */
export async function writeReplica(
  hub: HubContext,
  write: ReplicaWrite,
  signal: AbortSignal,
): Promise<CachedPolicy> {
  const { cache, client, events } = hub;
  const { root, replica, existing, exposedSecrets } = write;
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
      if (existing && bytes < USUAL_OBJECT_BYTES) refuse(hub, root, statusFault(replica.namespace, bytes));
      refusedBytes.set(root, Math.min(bytes, refusedBytes.get(root) ?? Infinity));
      refusePastLimits(hub, root, spec);
    }
    const failure =
      error instanceof ApiError
        ? new ApiError(error.status, error.reason, redactText(error.message, exposedSecrets))
        : error;
    if (isConflict(error) || (existing && isNotFound(error))) await cache.policies.refresh(replica, signal);
    else if (!signal.aborted) reportWriteFailure(hub, root, replica.namespace, messageOf(failure));
    throw failure;
  }
  const what = existing ? 'updated for' : 'propagated to';
  recordOnRoot(events, root, 'Normal', `Policy ${keyOf(root)} was ${what} cluster ${replica.namespace}`);
  // Comparing is cheaper than hashing, and the spec that was sent may have its digest already.
  const stored = jsonEqual(answer.spec, spec) ? { ...answer, spec } : answer;
  return cache.policies.record(stored) ?? cachePolicy(stored);
}

function bytesOf(spec: PolicySpec): number {
  return Buffer.byteLength(encodeJson(spec));
}

function refusePastLimits(hub: HubContext, root: RootContent['root'], spec: PolicySpec): void {
  const refused = refusedBytes.get(root);
  const fault = nameFault(root) ?? (refused !== undefined && bytesOf(spec) >= refused && sizeFault(refused));
  if (fault) refuse(hub, root, fault);
}

function refuse({ events, metrics }: HubContext, root: RootContent['root'], fault: string): never {
  metrics.countFailure(root);
  if (!reported.has(root)) recordLimit(events, root, `Policy ${keyOf(root)} cannot be propagated: ${fault}`);
  reported.add(root);
  throw new LimitExceededError(fault);
}

export function reportWriteFailure(
  { events, metrics }: HubContext,
  root: RootContent['root'],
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
