import { nameFromKey, unlessEmpty } from '../../api/object.js';
import type { RollbackStatus } from '../../api/rollout-status.js';
import { asksForRetry, isStaged, requestedUndo, type Rollout } from '../../api/rollout.js';
import { isUnproven } from '../../hub/rollout-receipt.js';
import { isUnfinished, type Assessment } from '../assessor.js';
import { awaitsContent, type ClusterFacts, type ReplicaFacts } from '../cluster-progress.js';
import { clusterFacts, receiptOn, type Sources } from '../gather.js';
import { decideRollback, hasRevision, rollbackToBegin } from './decide.js';
import { leavingReplicas, withLeaving, type LeavingReplica } from './leaving.js';
import type { SnapshotKeeper } from './snapshot-keeper.js';
import { MAX_SNAPSHOT_BYTES, withinLimit, type Earlier, type Snapshot } from './snapshot.js';
import { isRepeatOf, markOf, stillUndone, undoneOf, untouchedTest, type Undone } from './undone.js';

const TOO_LARGE = `The content for a rollback is past the limit of ${MAX_SNAPSHOT_BYTES / 2 ** 20} MiB, so some is not stored. Split the rollout, or have its templates give less.`;

export interface RollbackAssessment extends Assessment {
  /** By replica key: what each is to go back to. */
  readonly restores: ReadonlyMap<string, Earlier>;
  /** The keys of the replicas whose policy is leaving, and that may not be removed now. */
  readonly deferred: ReadonlySet<string>;
}

function deferring(replicas: readonly LeavingReplica[]): {
  deferred: ReadonlySet<string>;
  leaving: readonly string[] | undefined;
} {
  const policies = [...new Set(replicas.map(({ policy }) => policy))].sort();
  return { deferred: new Set(replicas.map(({ key }) => key)), leaving: unlessEmpty(policies) };
}

/** A replica that the revision never changed counts as delivered, which has it put back if it is missing. */
function withRepairs(clusters: readonly ClusterFacts[], undone: Undone): ClusterFacts[] {
  const isUntouched = untouchedTest(undone);
  return clusters.map((cluster) => ({
    ...cluster,
    replicas: cluster.replicas.map((replica) =>
      awaitsContent(replica) && !replica.receipt && isUntouched(replica)
        ? { ...replica, state: 'delivered' }
        : replica,
    ),
  }));
}

/** Adds rollbacks to one rollout's assessments, and saves what they would need before anything is overwritten. */
export class RollbackPlanner {
  readonly #sources: Sources;
  readonly #keeper: SnapshotKeeper;
  readonly #rolloutKey: string;

  constructor(sources: Sources, keeper: SnapshotKeeper, rolloutKey: string) {
    this.#sources = sources;
    this.#keeper = keeper;
    this.#rolloutKey = rolloutKey;
  }

  /** To be called before each assessment. Resolves to what is rolled back, if that is known. */
  async prepare(rollout: Rollout, signal: AbortSignal): Promise<Undone | undefined> {
    await this.#keeper.follow(rollout, isUnfinished(rollout), signal);
    return rollout.status.rollback && this.#undoneAt(rollout.status.revision);
  }

  async review(
    rollout: Rollout,
    assessment: Assessment,
    now: number,
    signal: AbortSignal,
  ): Promise<RollbackAssessment> {
    const keeper = this.#keeper;
    const { status, isNewRevision } = assessment;
    const isUnderWay = isStaged(rollout) && !status.rollback && status.completedRevision < status.revision;
    if (isNewRevision && !isStaged({ ...rollout, status })) keeper.discard();
    const leaving = isUnderWay ? leavingReplicas(this.#sources, rollout, assessment.clusters, undefined) : [];
    const isWhole = !isUnderWay || this.#addEarlier(rollout, assessment, leaving);
    const isRepeat = isUnderWay && isNewRevision && this.#isRepeat(rollout, assessment);
    const rollback =
      status.rollback ??
      rollbackToBegin(rollout, status, { storedRevision: keeper.snapshot?.revision, isRepeat }, now);
    const isUpToDate = !keeper.isUnsaved && keeper.ref !== undefined;
    const rolledBack = rollback && this.#rollBack(rollout, assessment, rollback, now);
    // What was undone is stored by the next pass, so that the restores need not wait for it.
    if (!(rolledBack && !status.rollback && isUpToDate)) await keeper.save(rollout, signal);

    const next = rolledBack ?? this.#goOn(assessment, leaving);
    // A rollout that has promised to roll back delivers nothing that it could not undo.
    const isHeld =
      !rolledBack && rollout.spec.onFailure === 'Rollback' && isUnderWay && (keeper.isUnsaved || !isWhole);
    const refusal =
      !rolledBack && requestedUndo({ ...rollout, status })
        ? `Revision ${status.revision} cannot be undone: no cluster has it in place of content that is stored.`
        : undefined;
    const errors = [
      isWhole ? undefined : TOO_LARGE,
      keeper.errorMessage,
      isHeld ? 'The revision is held meanwhile.' : refusal,
    ];
    return {
      ...next,
      status: {
        ...next.status,
        snapshot: keeper.ref,
        rollbackError: errors.filter(Boolean).join(' ') || undefined,
      },
      granted: isHeld ? [] : next.granted,
      validUntil: Math.min(next.validUntil, keeper.retryAt),
    };
  }

  /** To be called once the status is stored. */
  cleanUp(rollout: Rollout, signal: AbortSignal): Promise<void> {
    return this.#keeper.cleanUp(rollout, signal);
  }

  #snapshotOf(revision: number): Snapshot | undefined {
    const { snapshot } = this.#keeper;
    return snapshot?.revision === revision ? snapshot : undefined;
  }

  #undoneAt(revision: number): Undone | undefined {
    return this.#keeper.snapshot?.undone.find((one) => one.revision === revision);
  }

  /** Returns whether all of it fits. A replica that has a revision which never completed has nothing worth saving. */
  #addEarlier(
    rollout: Rollout,
    { status, clusters }: Assessment,
    leaving: readonly LeavingReplica[],
  ): boolean {
    const { state } = this.#sources;
    const revision = status.completedRevision;
    const known = this.#snapshotOf(revision)?.replicas ?? new Map<string, Earlier>();
    const waiting = clusters.flatMap(({ replicas }) => replicas.filter(awaitsContent));
    const added = [...waiting, ...leaving].flatMap(({ key }): [string, Earlier][] => {
      const earlier = known.has(key) ? undefined : state.earlierOf(key);
      return earlier && !isUnproven(receiptOn(this.#sources, key), rollout) ? [[key, earlier]] : [];
    });
    if (added.length === 0) return true;
    const replicas = withinLimit([...known, ...added]);
    const undone = stillUndone(this.#keeper.snapshot?.undone ?? [], revision);
    if (replicas.size > known.size) this.#keeper.replace({ revision, replicas, undone });
    return replicas.size === known.size + added.length;
  }

  /**
   * Whether a new revision is only the return of content that was rolled back, as when a source was missing for a
   * moment or the rollout was recreated. A retry means that it is wanted after all, so that is then forgotten.
   */
  #isRepeat(rollout: Rollout, { changes, digests }: Assessment): boolean {
    const { uid, status: stored } = rollout;
    const { snapshot } = this.#keeper;
    const undone = stillUndone(snapshot?.undone ?? [], stored.completedRevision);
    if (stored.revision > 0 && asksForRetry(rollout)) {
      if (snapshot && undone.length > 0) this.#keeper.replace({ ...snapshot, undone: [] });
      return false;
    }
    const waiting = changes.filter(({ state }) => state === 'waiting');
    if (waiting.length > 0 && undone.some((one) => isRepeatOf(one, digests))) return true;
    // A rollout that has yet to write anything goes by the receipts of its predecessor.
    return (
      !changes.some(({ key }) => receiptOn(this.#sources, key)?.rollout === uid) &&
      waiting.some(
        ({ key, digest = '' }) => receiptOn(this.#sources, key)?.undid === markOf(digest, this.#rolloutKey),
      )
    );
  }

  /** A policy that is leaving goes from each cluster as that gets the revision, once what it had is stored. */
  #goOn(assessment: Assessment, replicas: readonly LeavingReplica[]): RollbackAssessment {
    const { status, clusters } = assessment;
    const saved = this.#keeper.isUnsaved ? undefined : this.#snapshotOf(status.completedRevision)?.replicas;
    const granted = new Set(assessment.granted);
    const isReached = (replica: ReplicaFacts): boolean => hasRevision(replica) || granted.has(replica.key);
    const reached = new Set(clusters.flatMap((one) => (one.replicas.some(isReached) ? [one.name] : [])));
    const { deferred, leaving } = deferring(
      replicas.filter(({ key, cluster }) => !reached.has(cluster) || !saved?.has(key)),
    );
    return { ...assessment, status: { ...status, leaving }, restores: new Map(), deferred };
  }

  /** `undefined` for a completed revision that has nothing to undo. */
  #rollBack(
    rollout: Rollout,
    assessment: Assessment,
    rollback: RollbackStatus,
    now: number,
  ): RollbackAssessment | undefined {
    const { status, changes, violations, digests } = assessment;
    const snapshot = this.#snapshotOf(rollback.toRevision);
    const isSaved = (key: string): boolean => snapshot?.replicas.has(key) === true;
    const undoing = { ...rollout, status: { ...status, rollback } };
    // The receipts of a completed revision count again once it is being undone.
    const beginsLate = !status.rollback && status.completedRevision >= status.revision;
    const found = beginsLate ? clusterFacts(this.#sources, undoing, changes) : assessment.clusters;
    if (
      beginsLate &&
      !found.some(({ replicas }) => replicas.some((one) => hasRevision(one) && isSaved(one.key)))
    )
      return undefined;

    const undone = status.rollback
      ? this.#undoneAt(status.revision)
      : undoneOf(status.revision, digests, found);
    if (undone && !status.rollback) {
      const earlier = stillUndone(
        [undone, ...(this.#keeper.snapshot?.undone ?? [])],
        status.completedRevision,
      );
      this.#keeper.replace({
        revision: rollback.toRevision,
        replicas: snapshot?.replicas ?? new Map(),
        undone: earlier,
      });
    }
    const clusters = undone ? withRepairs(found, undone) : found;
    // A policy that has left only since the rollback is meant to go.
    const returning = leavingReplicas(this.#sources, rollout, clusters, snapshot).filter(
      ({ key, policy }) =>
        (snapshot?.replicas.get(key) ?? 'absent') !== 'absent' && !undone?.digests.has(policy),
    );
    const decision = decideRollback(rollout, status, rollback, {
      clusters: withLeaving(this.#sources.cache, undoing, clusters, returning),
      isSaved,
      orderedAt: (key) => this.#sources.state.restoreOf(key)?.at,
      violations,
      now,
    });
    const restores = new Map<string, Earlier>();
    for (const key of decision.restored) {
      const earlier = snapshot?.replicas.get(key);
      if (earlier) restores.set(key, earlier);
    }
    // A policy that came back beside its renamed self would fight it, so it waits until that one is gone.
    const { store } = this.#sources.cache.policies;
    const occupied = new Set(
      [...restores].flatMap(([key, earlier]) =>
        earlier === 'absent' && store.has(key) ? [nameFromKey(key).namespace] : [],
      ),
    );
    for (const { key, cluster } of returning)
      if (occupied.has(cluster) && !store.has(key)) restores.delete(key);
    const { deferred, leaving } = deferring(returning);
    return {
      ...assessment,
      clusters,
      status: { ...decision.status, leaving },
      validUntil: decision.validUntil,
      granted: [],
      restores,
      deferred,
    };
  }
}
