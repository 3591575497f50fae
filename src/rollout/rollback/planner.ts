import { nameFromKey } from '../../api/object.js';
import type { RolloutStatus } from '../../api/rollout-status.js';
import { isStaged, requestedUndo, type Rollout } from '../../api/rollout.js';
import { savedFromText } from '../../replicated-policy/saved-replica.js';
import { isUnfinished, type Assessment } from '../assessor.js';
import { clusterFacts, type Sources } from '../gather.js';
import type { Contents } from '../revision.js';
import { issuerOf } from '../state.js';
import { decideRollback, hasRevision, rollbackToBegin } from './decide.js';
import { unpack } from './packing.js';
import type { SnapshotKeeper } from './snapshot-keeper.js';
import { MAX_SNAPSHOT_BYTES, shortDigestsOf, type Earlier, type Snapshot } from './snapshot.js';

const TOO_LARGE = `The content for a rollback is past the limit of ${MAX_SNAPSHOT_BYTES / 2 ** 20} MiB, so some is not stored. Split the rollout, or have its templates give less.`;

export interface RollbackAssessment extends Assessment {
  /** By replica key: what each is to go back to. */
  readonly restores: ReadonlyMap<string, Earlier>;
}

/** Adds rollbacks to one rollout's assessments, and saves what they would need before anything is overwritten. */
export class RollbackPlanner {
  readonly #sources: Sources;
  readonly #keeper: SnapshotKeeper;

  constructor(sources: Sources, keeper: SnapshotKeeper) {
    this.#sources = sources;
    this.#keeper = keeper;
  }

  /** To be called before each assessment. Resolves to what was rolled back, in short digests, if that is known. */
  async prepare(rollout: Rollout, signal: AbortSignal): Promise<Contents | undefined> {
    await this.#keeper.follow(rollout, isUnfinished(rollout), signal);
    const undone = this.#keeper.snapshot?.undone;
    return undone?.revision === rollout.status.revision ? undone.digests : undefined;
  }

  async review(
    rollout: Rollout,
    assessment: Assessment,
    now: number,
    signal: AbortSignal,
  ): Promise<RollbackAssessment> {
    const keeper = this.#keeper;
    const { status } = assessment;
    const isUnderWay = isStaged(rollout) && !status.rollback && status.completedRevision < status.revision;
    if (assessment.isNewRevision && !isStaged({ ...rollout, status })) keeper.discard();
    const isWhole = !isUnderWay || this.#addEarlier(assessment);
    const rolledBack = this.#rollBack(rollout, assessment, now);
    if (status.rollback && keeper.snapshot && keeper.snapshot.undone?.revision !== status.revision)
      keeper.replace({
        ...keeper.snapshot,
        undone: { revision: status.revision, digests: shortDigestsOf(assessment.digests) },
      });
    await keeper.save(rollout, signal);

    const next = rolledBack ?? { ...assessment, restores: new Map<string, Earlier>() };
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

  /** Makes the orders what the assessment says, and returns the keys whose order has come or gone. */
  issueOrders(rollout: Rollout, { clusters, restores, status }: RollbackAssessment, now: number): string[] {
    const { state } = this.#sources;
    const issuer = issuerOf(rollout);
    const ended = clusters
      .flatMap(({ replicas }) => replicas.map(({ key }) => key))
      .filter((key) => !restores.has(key) && state.endRestore(key));
    const issued: string[] = [];
    for (const [key, earlier] of restores) {
      const old = state.restoreOf(key);
      if (old?.issuer === issuer && old.revision === status.revision) continue;
      state.orderRestore(
        key,
        {
          issuer,
          revision: status.revision,
          at: old?.at ?? now,
          digest: state.changeOf(key)?.digest,
          removes: earlier === 'absent',
          earlier: () =>
            earlier === 'absent' ? undefined : savedFromText(unpack(earlier), nameFromKey(key)),
        },
        earlier,
      );
      issued.push(key);
    }
    return [...issued, ...ended];
  }

  /** To be called once the status is stored. */
  cleanUp(rollout: Rollout, signal: AbortSignal): Promise<void> {
    return this.#keeper.cleanUp(rollout, signal);
  }

  #snapshotOf(revision: number): Snapshot | undefined {
    const { snapshot } = this.#keeper;
    return snapshot?.revision === revision ? snapshot : undefined;
  }

  /** Returns whether all of it fits. A replica that has a revision which never completed has nothing worth saving. */
  #addEarlier({ status: { completedRevision: revision }, clusters }: Assessment): boolean {
    const known = this.#snapshotOf(revision);
    const added = clusters
      .flatMap(({ replicas }) => replicas)
      .filter(
        (replica) =>
          replica.state === 'waiting' && !known?.replicas.has(replica.key) && !hasRevision(replica),
      )
      .flatMap(({ key }): [string, Earlier][] => {
        const earlier = this.#sources.state.earlierOf(key);
        return earlier ? [[key, earlier]] : [];
      });
    if (added.length === 0) return true;
    const [replicas, counted] = [new Map<string, Earlier>(), new Set<Uint8Array>()];
    let bytes = 0;
    for (const [key, earlier] of [...(known?.replicas ?? []), ...added]) {
      for (const part of earlier === 'absent' ? [] : [earlier.base, earlier.delta]) {
        if (part && !counted.has(part)) bytes += part.length;
        if (part) counted.add(part);
      }
      if (bytes <= MAX_SNAPSHOT_BYTES) replicas.set(key, earlier);
    }
    if (replicas.size > (known?.replicas.size ?? 0)) this.#keeper.replace({ revision, replicas });
    return bytes <= MAX_SNAPSHOT_BYTES;
  }

  #rollBack(rollout: Rollout, assessment: Assessment, now: number): RollbackAssessment | undefined {
    const { status, changes, violations } = assessment;
    const rollback =
      status.rollback ?? rollbackToBegin(rollout, status, this.#keeper.snapshot?.revision, now);
    if (!rollback) return undefined;
    const saved = this.#snapshotOf(rollback.toRevision)?.replicas;
    const isSaved = (key: string): boolean => saved?.has(key) === true;
    // The receipts of a completed revision count again once it is being undone.
    const beginsLate = !status.rollback && status.completedRevision >= status.revision;
    const undoing: RolloutStatus = { ...status, rollback };
    const clusters = beginsLate
      ? clusterFacts(this.#sources, { ...rollout, status: undoing }, changes)
      : assessment.clusters;
    if (
      beginsLate &&
      !clusters.some(({ replicas }) => replicas.some((one) => hasRevision(one) && isSaved(one.key)))
    )
      return undefined;
    const orderedAt = (key: string): number | undefined => this.#sources.state.restoreOf(key)?.at;
    const decision = decideRollback(rollout, status, rollback, {
      clusters,
      isSaved,
      orderedAt,
      violations,
      now,
    });
    const restores = new Map<string, Earlier>();
    for (const key of decision.restored) {
      const earlier = saved?.get(key);
      if (earlier) restores.set(key, earlier);
    }
    return {
      ...assessment,
      clusters,
      status: decision.status,
      validUntil: decision.validUntil,
      granted: [],
      restores,
    };
  }
}
