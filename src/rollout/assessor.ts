import { jsonEqual } from '../api/json.js';
import type { ObjectName } from '../api/object.js';
import type { RolloutStatus } from '../api/rollout-status.js';
import { isStaged, type Rollout } from '../api/rollout.js';
import { decideRollout, type Decision } from './decide.js';
import {
  anyOfferDiffers,
  clusterFacts,
  contentsOf,
  currentOffers,
  lostClusters,
  observedPolicies,
  type Sources,
} from './gather.js';
import type { Offer } from './offers.js';
import { fingerprintOf, hasChanged, superseded, type Contents } from './revision.js';
import type { ClusterFacts } from './standing.js';

export interface Assessment extends Decision {
  readonly offers: readonly Offer[];
  /** To be called once the status is stored. */
  readonly commit: () => void;
}

/** What the stored status stands for. Without it, that status and the receipts are enough to go on. */
interface Known {
  readonly fingerprint: string;
  readonly digests: Contents;
  readonly unproven: readonly ClusterFacts[];
}

/** Works out one rollout's revision, and how far it has come. */
export class Assessor {
  readonly #sources: Sources;
  readonly #fingerprintKey: string;
  #known: Known | undefined;

  constructor(sources: Sources, fingerprintKey: string) {
    this.#sources = sources;
    this.#fingerprintKey = fingerprintKey;
  }

  /** `undefined` while any replica of these roots is being built. */
  assess(rollout: Rollout, roots: readonly ObjectName[], now: number): Assessment | undefined {
    const sources = this.#sources;
    const offers = currentOffers(sources, roots);
    if (!offers) return undefined;
    const stored = rollout.status;
    const digests = contentsOf(offers, this.#known?.digests);
    const fingerprint = fingerprintOf(digests, this.#fingerprintKey);
    const known = this.#known?.fingerprint === stored.fingerprint ? this.#known : undefined;
    const isNew = known
      ? hasChanged(known.digests, digests) || this.#anyReturnsBehind(stored, offers, known)
      : fingerprint !== stored.fingerprint;
    if (isNew) for (const { key } of offers) sources.book.grants.delete(key);

    const observed = observedPolicies(sources, roots);
    const mayBeNoEdit = !known && jsonEqual(observed, stored.observedPolicies);
    const status = {
      ...(isNew ? superseded(stored, mayBeNoEdit) : stored),
      fingerprint,
      observedPolicies: observed,
    };
    const before = isStaged(rollout)
      ? status
      : { ...status, completedRevision: status.revision, waves: undefined };
    const present = clusterFacts(sources, rollout, offers);
    const lost = lostClusters(sources, isNew ? [] : (this.#known?.unproven ?? []), present);
    const decision = decideRollout(rollout, before, [...present, ...lost], now);
    return {
      ...decision,
      offers,
      commit: () => (this.#known = { fingerprint, digests, unproven: decision.unproven }),
    };
  }

  /** A fleet takes a while to render, and nobody should take the last revision's end for the next one's. */
  interimStatus({ status }: Rollout, roots: readonly ObjectName[]): RolloutStatus {
    const isOutdated =
      status.phase === 'Complete' &&
      (!jsonEqual(observedPolicies(this.#sources, roots), status.observedPolicies) ||
        anyOfferDiffers(this.#sources, roots, this.#known?.digests));
    return isOutdated ? { ...status, phase: 'Progressing' } : status;
  }

  /** A cluster whose removal was held has missed the revisions since, and is owed its wave when it is wanted again. */
  #anyReturnsBehind(
    { revision, completedRevision }: RolloutStatus,
    offers: readonly Offer[],
    known: Known,
  ): boolean {
    const { store } = this.#sources.cache.policies;
    return (
      completedRevision >= revision &&
      offers.some(
        ({ key, state, content }) =>
          state === 'waiting' && !known.digests.get(content.root.name)?.has(key) && store.has(key),
      )
    );
  }
}
