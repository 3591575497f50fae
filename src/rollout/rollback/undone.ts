import { createHmac, hash } from 'node:crypto';
import type { ClusterFacts, ReplicaFacts } from '../cluster-progress.js';
import type { Contents } from '../revision.js';

/** How many rollbacks are remembered while no revision completes. */
const MAX_REMEMBERED = 3;

/** The content that was rolled back. It tells a change of that content from clusters and files that come and go. */
export interface Undone {
  readonly revision: number;
  /** They are short, to keep the snapshot small. */
  readonly digests: Contents;
  /** The keys of the replicas that the revision had left as they were. */
  readonly untouched: ReadonlySet<string>;
}

const short = (digest: string): string => hash('sha256', digest, 'base64url').slice(0, 12);

export function undoneOf(revision: number, contents: Contents, clusters: readonly ClusterFacts[]): Undone {
  const untouched = clusters.flatMap(({ replicas }) =>
    replicas.flatMap(({ key, state, receipt }) => (state === 'delivered' && !receipt ? [key] : [])),
  );
  const digests = new Map(
    [...contents].map(([policy, own]) => [
      policy,
      new Map([...own].map(([key, digest]) => [key, short(digest)])),
    ]),
  );
  return { revision, digests, untouched: new Set(untouched) };
}

/** Those that no completed revision has followed, newest first. */
export function stillUndone(all: readonly Undone[], completedRevision: number): Undone[] {
  return all.filter(({ revision }) => revision >= completedRevision).slice(0, MAX_REMEMBERED);
}

export interface PresentContent {
  readonly digests: Contents;
  /** A policy's spec or an override was edited since the last look. */
  readonly isEdit: boolean;
  /** Whether the rollout's set is there, and no longer has the policy. */
  readonly isDropped: (policy: string) => boolean;
}

/** A policy that has lost all its clusters, as while its binding is being replaced, has not changed. */
export function hasChangedSince(undone: Undone, { digests, isEdit, isDropped }: PresentContent): boolean {
  if ([...undone.digests.keys()].some(isDropped)) return true;
  return [...digests].some(([policy, present]) => {
    const earlier = undone.digests.get(policy);
    const common = [...present].filter(([key]) => earlier?.has(key));
    if (!earlier || common.length === 0) return !earlier || isEdit;
    return common.some(([key, digest]) => earlier.get(key) !== short(digest));
  });
}

/** Whether the content is again just what was rolled back. */
export function isRepeatOf(undone: Undone, digests: Contents): boolean {
  const isDropped = (policy: string): boolean => !digests.has(policy);
  return digests.size > 0 && !hasChangedSince(undone, { digests, isEdit: true, isDropped });
}

/** Gives the test of whether the revision is known not to have changed a replica, though it is missing now. */
export function untouchedTest({ digests, untouched }: Undone): (replica: ReplicaFacts) => boolean {
  const policies = [...digests].filter(([, own]) => [...own.keys()].every((key) => untouched.has(key)));
  const names = new Set(policies.map(([policy]) => policy));
  return ({ key, policy }) => untouched.has(key) || names.has(policy);
}

/** Stands for the content that a restore has undone. It is keyed, since it covers secrets and goes on the replica. */
export function markOf(digest: string, rolloutKey: string): string {
  return createHmac('sha256', rolloutKey).update(digest).digest('base64url').slice(0, 12);
}
