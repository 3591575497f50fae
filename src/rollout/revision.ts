import { createHmac, randomBytes } from 'node:crypto';
import { jsonEqual, stringAt } from '../api/json.js';
import { compareText } from '../api/object.js';
import { SECRETS } from '../api/resources.js';
import type { RolloutStatus } from '../api/rollout-status.js';
import type { KubeClient } from '../kube/client.js';

const KEY_SECRET = 'policy-rollout-key';

/** For each policy, the content digest of each of its replicas, by key. */
export type Contents = ReadonlyMap<string, ReadonlyMap<string, string>>;

/** The namespace's key for fingerprints, made if it is missing. Losing it only starts a new revision. */
export async function fingerprintKey(
  client: KubeClient,
  namespace: string,
  signal: AbortSignal,
): Promise<string> {
  const metadata = { namespace, name: KEY_SECRET };
  const secret =
    (await client.get(SECRETS, metadata, { signal })) ??
    (await client.create(
      SECRETS,
      { metadata, data: { key: randomBytes(32).toString('base64') } },
      { signal },
    ));
  const key = stringAt(secret, 'data', 'key');
  if (!key)
    throw new Error(`the Secret ${namespace}/${KEY_SECRET} has no key: delete it, and another is made`);
  return key;
}

/** Keyed, since the contents cover secrets and a status is widely readable. */
export function fingerprintOf(contents: Contents, key: string): string {
  const entries = [...contents.values()].flatMap((digests) => [...digests]);
  entries.sort(([left], [right]) => compareText(left, right));
  return createHmac('sha256', key).update(JSON.stringify(entries)).digest('base64url').slice(0, 22);
}

/** Clusters that join or leave make no new revision, unless none is left to show that a policy is as it was. */
export function hasChanged(before: Contents, after: Contents): boolean {
  return [...after].some(([policy, digests]) => {
    const common = [...digests].filter(([key]) => before.get(policy)?.has(key));
    return (
      (digests.size > 0 && common.length === 0) ||
      common.some(([key, digest]) => before.get(policy)?.get(key) !== digest)
    );
  });
}

/** By replica key: the content that each replica had when it left, for as long as it stays away. */
export function departedOf(
  known: { readonly digests: Contents; readonly departed: ReadonlyMap<string, string> },
  present: Contents,
): ReadonlyMap<string, string> {
  const departed = new Map(known.departed);
  for (const [policy, digests] of known.digests)
    for (const [key, digest] of digests) if (!present.get(policy)?.has(key)) departed.set(key, digest);
  for (const digests of departed.size > 0 ? present.values() : [])
    for (const key of digests.keys()) departed.delete(key);
  return departed;
}

type Observed = Pick<RolloutStatus, 'observedPolicies' | 'observedOverrides'>;

/** Whether a policy's spec or an override was edited. A status of an earlier release says nothing of overrides. */
export function wasEdited(
  before: RolloutStatus,
  { observedPolicies = [], observedOverrides }: Observed,
): boolean {
  if (before.revision === 0) return false;
  return (
    observedPolicies.some((policy) => !before.observedPolicies?.some((old) => jsonEqual(old, policy))) ||
    (before.observedOverrides ?? observedOverrides) !== observedOverrides
  );
}

function nextRevision({ revision, completedRevision }: RolloutStatus, usedUpTo: number): number {
  return Math.max(revision, completedRevision, usedUpTo) + 1;
}

/** For an edit that changes no present cluster while a revision is under way. Only the approvals start over. */
export function renumbered(status: RolloutStatus, usedUpTo: number): RolloutStatus {
  const waves = status.waves?.map((wave) =>
    wave.approval && wave.approval !== 'Due' ? { ...wave, approval: 'Owed' as const } : wave,
  );
  return { ...status, revision: nextRevision(status, usedUpTo), waves };
}

interface Succession {
  /** The highest revision that an approval or a receipt names. A recreated rollout must not count up to it again. */
  readonly usedUpTo?: number;
  /** The waves that begin in debt. */
  readonly waves?: RolloutStatus['waves'];
  readonly mayBeNoEdit: boolean;
}

/**
 * Soaks, approvals, halts and rollbacks belong to one revision. After a restart, though, a new one may only mean that clusters
 * came or went, and then a halt for lost clusters must stand: they have no receipt to show it again.
 */
export function superseded(
  status: RolloutStatus,
  { usedUpTo = 0, waves, mayBeNoEdit }: Succession,
): RolloutStatus {
  const next = { ...status, revision: nextRevision(status, usedUpTo), waves, rollback: undefined };
  const keepsHalt =
    mayBeNoEdit &&
    !status.rollback &&
    status.failures?.some(({ reason }) => reason === 'Unreachable') === true;
  return keepsHalt ? next : { ...next, timedOut: undefined, failed: 0, failures: undefined };
}
