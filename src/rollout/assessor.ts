import { jsonEqual } from '../api/json.js';
import type { ObjectName } from '../api/object.js';
import type { RolloutStatus } from '../api/rollout-status.js';
import { asksForRetry, isStaged, requestedUndo, type Rollout } from '../api/rollout.js';
import type { PendingChange } from '../replicated-policy/gate-contract.js';
import { highestNamedRevision, inheritedDebts, manualWavesOf, wavesOwingApproval } from './approval.js';
import { awaitsContent, type ClusterFacts } from './cluster-progress.js';
import { decideRollout, type RolloutDecision } from './decide.js';
import {
  anyChangeDiffers,
  clusterFacts,
  contentsOf,
  currentChanges,
  highestReceivedRevision,
  lostClusters,
  observedOverrides,
  observedPolicies,
  type Sources,
} from './gather.js';
import {
  departedOf,
  fingerprintOf,
  hasChanged,
  renumbered,
  superseded,
  wasEdited,
  type Contents,
} from './revision.js';
import { isDropped } from './rollback/leaving.js';
import { hasChangedSince, type Undone } from './rollback/undone.js';
import { timeViolations, type Violations } from './violations.js';

/** How long a new process waits for renders that fail, before it takes what they leave out for a change. */
const RENDER_PATIENCE_MS = 60_000;

export interface Assessment extends RolloutDecision {
  readonly isNewRevision: boolean;
  /** The clusters that are placed, as the decision saw them. */
  readonly clusters: readonly ClusterFacts[];
  readonly changes: readonly PendingChange[];
  readonly digests: Contents;
  readonly violations: Violations;
  /** To be called once the status is stored. */
  readonly commit: () => void;
}

/** What the stored status stands for. Without it, that status and the receipts are enough to go on. */
interface Known {
  readonly fingerprint: string;
  readonly digests: Contents;
  /** By replica key: the content of those that have left the placement during this revision. */
  readonly departed: ReadonlyMap<string, string>;
  readonly unproven: readonly ClusterFacts[];
  readonly violations: Violations;
}

/** Works out one rollout's revision, and how far it has come. */
export class Assessor {
  readonly #sources: Sources;
  readonly #fingerprintKey: string;
  #known: Known | undefined;
  #patientUntil: number | undefined;

  constructor(sources: Sources, fingerprintKey: string) {
    this.#sources = sources;
    this.#fingerprintKey = fingerprintKey;
  }

  /** When to assess again, though nothing else happens. */
  retryAt(now: number): number {
    const until = this.#patientUntil ?? now;
    return now < until ? until : Infinity;
  }

  /**
   * `undefined` while any replica of these roots is being rendered. During a rollback it grants nothing, and only
   * looks for the next revision. `undone` is then the content that was rolled back.
   */
  assess(
    rollout: Rollout,
    roots: readonly ObjectName[],
    now: number,
    undone?: Undone,
  ): Assessment | undefined {
    const sources = this.#sources;
    const changes = currentChanges(sources, roots);
    if (!changes) return undefined;
    const stored = rollout.status;
    const digests = contentsOf(changes, this.#known?.digests);
    const fingerprint = fingerprintOf(digests, this.#fingerprintKey);
    const known = this.#known?.fingerprint === stored.fingerprint ? this.#known : undefined;
    const observed = {
      observedPolicies: observedPolicies(sources, roots),
      observedOverrides: observedOverrides(sources, roots),
    };
    const isEdit = wasEdited(stored, observed);
    const isPartial = changes.some(({ key, content }) => !digests.get(content.root.name)?.has(key));
    // A lookup that fails after a restart is no change, and a new revision would drop a halt or a request to undo.
    const isInDoubt = !this.#known && isPartial && !isEdit && !undone && fingerprint !== stored.fingerprint;
    if (isInDoubt && isUnfinished(rollout) && now < (this.#patientUntil ??= now + RENDER_PATIENCE_MS))
      return undefined;

    const isOther = fingerprint !== stored.fingerprint;
    const present = {
      digests,
      isEdit,
      isDropped: (policy: string) => isDropped(sources.cache, rollout, policy),
    };
    // Another fingerprint may only mean that clusters came or went, which must not send out what was rolled back.
    const hasNewContent = undone
      ? isOther && hasChangedSince(undone, present)
      : known
        ? this.#hasNewContent(known, stored, changes, digests)
        : isOther && (!stored.rollback || isEdit);
    // A new revision gathers these anew, once its permits are revoked.
    let clusters = hasNewContent ? [] : clusterFacts(sources, rollout, changes);
    const isNewRevision =
      hasNewContent || (stored.rollback ? asksForRetry(rollout) : needsApproval(rollout, clusters, isEdit));
    let status: RolloutStatus = { ...stored, fingerprint, ...observed };
    if (isNewRevision) {
      for (const { key } of changes)
        if (sources.state.permitOf(key)?.revision !== undefined) sources.state.revoke(key);
      clusters = clusterFacts(sources, { ...rollout, status: { ...stored, rollback: undefined } }, changes);
      const usedUpTo = Math.max(highestNamedRevision(rollout), highestReceivedRevision(sources, changes));
      // A rollout that was recreated cannot know what its predecessor's waves still owed.
      const isRecreated = stored.revision === 0 && usedUpTo > 0;
      const debts = inheritedDebts(rollout, isEdit || isRecreated || stored.rollback !== undefined);
      const mayBeNoEdit = !known && jsonEqual(observed.observedPolicies, stored.observedPolicies);
      status =
        hasNewContent || stored.rollback || stored.completedRevision >= stored.revision
          ? superseded(status, { usedUpTo, waves: debts, mayBeNoEdit })
          : renumbered(status, usedUpTo);
    }
    if (!isStaged({ ...rollout, status }))
      status = { ...status, completedRevision: status.revision, waves: undefined };

    const lost = lostClusters(sources, hasNewContent ? [] : (this.#known?.unproven ?? []), clusters);
    const violations = timeViolations(clusters, this.#known?.violations, stored, now);
    const decision = status.rollback
      ? { status, granted: [], unproven: [], validUntil: Infinity }
      : decideRollout(rollout, status, [...clusters, ...lost], now, violations);
    const departed = known && !isNewRevision ? departedOf(known, digests) : new Map<string, string>();
    const next = { fingerprint, digests, departed, unproven: decision.unproven, violations };
    return {
      ...decision,
      isNewRevision,
      clusters,
      changes,
      digests,
      violations,
      commit: () => (this.#known = next),
    };
  }

  /** A fleet takes a while to render, and nobody should take the last revision's end for the next one's. */
  interimStatus({ status }: Rollout, roots: readonly ObjectName[]): RolloutStatus {
    const isOutdated =
      status.phase === 'Complete' &&
      (!jsonEqual(observedPolicies(this.#sources, roots), status.observedPolicies) ||
        anyChangeDiffers(this.#sources, roots, this.#known?.digests));
    return isOutdated ? { ...status, phase: 'Progressing' } : status;
  }

  #hasNewContent(
    known: Known,
    status: RolloutStatus,
    changes: readonly PendingChange[],
    digests: Contents,
  ): boolean {
    const { store } = this.#sources.cache.policies;
    const isComplete = status.completedRevision >= status.revision && !status.rollback;
    const returnsChanged = ({ key, digest }: PendingChange): boolean =>
      digest !== undefined && (known.departed.get(key) ?? digest) !== digest;
    // A cluster whose removal was held has missed the revisions since, and is owed its wave when it is wanted again.
    const returnsBehind = ({ key, state, content }: PendingChange): boolean =>
      isComplete && state === 'waiting' && !known.digests.get(content.root.name)?.has(key) && store.has(key);
    return (
      hasChanged(known.digests, digests) || changes.some((one) => returnsChanged(one) || returnsBehind(one))
    );
  }
}

/** Whether a revision is under way, is rolled back, or is asked to be. */
export function isUnfinished(rollout: Rollout): boolean {
  const { revision, completedRevision, rollback } = rollout.status;
  return completedRevision < revision || (rollback ?? requestedUndo(rollout)) !== undefined;
}

/**
 * An approval is given for a revision, so these begin one: a cluster that turns up in a wave which passed without
 * its approval, and an edit that changes only clusters which are not there now.
 */
function needsApproval(rollout: Rollout, clusters: readonly ClusterFacts[], isEdit: boolean): boolean {
  const { status } = rollout;
  if (isEdit) return manualWavesOf(rollout).length > 0;
  const owing = status.completedRevision >= status.revision ? wavesOwingApproval(rollout, status) : [];
  return clusters.some(({ wave, replicas }) => owing.includes(wave) && replicas.some(awaitsContent));
}
