import { keyOf } from '../api/object.js';
import type { Policy } from '../api/policy.js';
import { isStaged } from '../api/rollout.js';
import { LABELS } from '../api/well-known.js';
import { isLargeSpec, type CachedPolicy } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import { contentDigestOf, digestsOf, holdsSecrets, templateErrorsOf } from './content.js';
import { changeDigestOf, decideReplica, type ReplicaProgress } from './decide/decide.js';
import { RESUME_MS, windowEffectOf, windowNotesOf } from './decide/windows.js';
import type { EarlierReplica, ReplicaRef, RestoreOrder, WantedReplica } from './gate-contract.js';
import { BuildPostponed } from './render/render-throttle.js';
import type { Pass, ReplicaPath, SyncResult } from './replica-path.js';
import { ReplicaRestorer } from './replica-restorer.js';
import { saveReplica, textOfSaved } from './saved-replica.js';
import { isSameReplica, SettledReplicas } from './settled-replicas.js';
import { WriteCheck, type Confirmed } from './write-check.js';
import { reportWriteFailure } from './write/send.js';
import { isStoredAs, underWindow, type ReplicaDraft } from './write/writer.js';

/** Takes each wanted replica along one line: render, decide, write. */
export class ReplicaSyncer {
  readonly #hub: HubContext;
  readonly #path: ReplicaPath;
  readonly #check: WriteCheck;
  readonly #restorer: ReplicaRestorer;
  readonly #settled = new SettledReplicas();
  readonly #rechecks = new Set<string>();

  constructor(hub: HubContext, path: ReplicaPath) {
    this.#hub = hub;
    this.#path = path;
    this.#check = new WriteCheck(hub, path);
    this.#restorer = new ReplicaRestorer(hub, path, this.#check);
  }

  get footprint(): number {
    return this.#settled.footprint + this.#rechecks.size;
  }

  /** Whether this is the replica as the last pass left it. */
  isAsWritten(replicaKey: string, replica: CachedPolicy | undefined): boolean {
    return isSameReplica(this.#settled.get(replicaKey), replica);
  }

  /** Whether the replica is stored as it should be, and is encrypted with no other key than the cluster's. */
  isSettled(replicaKey: string, cluster: string): boolean {
    const settled = this.#settled.get(replicaKey);
    return settled !== undefined && this.#check.hasCurrentKey(settled, cluster);
  }

  /** Has the key's next pass decide again, for a reason that is no input of its render. */
  recheck(replicaKey: string): void {
    this.#rechecks.add(replicaKey);
  }

  /** For a replica that is no longer wanted, or is another shard's. */
  forget(replicaKey: string): void {
    const { renders, gate, history } = this.#path;
    this.#settled.forget(replicaKey);
    this.#rechecks.delete(replicaKey);
    renders.forget(replicaKey);
    gate.forget(replicaKey);
    history?.forget(replicaKey);
    this.#path.holds?.note(replicaKey, undefined);
  }

  async sync(wanted: WantedReplica, pass: Pass): Promise<SyncResult> {
    const { renders, gate } = this.#path;
    const { key, cluster, content } = wanted;
    const seen = this.#hub.cache.policies.store.get(key);
    const isDue = this.#rechecks.delete(key) || !renders.isCurrent(wanted);
    if (!isDue && this.isAsWritten(key, seen) && this.isSettled(key, cluster)) return {};
    this.#settled.unsettle(key);
    if (isLargeSpec(content.root.spec)) pass.renderPermit.markCostly();
    try {
      const { restore } = gate.factsOf(content.root, key);
      const result = await (restore && !restore.isLeaving
        ? this.#rollBack(wanted, restore, seen, pass)
        : this.#bringIntoLine(wanted, seen, pass));
      if (result.validUntil !== undefined) this.#rechecks.add(key);
      return result;
    } finally {
      renders.keepIfItFits(wanted);
    }
  }

  /** For a replica that no plan wants, and that a rollback brings back. */
  async bringBack(replica: ReplicaRef, order: RestoreOrder, signal: AbortSignal): Promise<SyncResult> {
    const [saved, seen] = [order.earlier(), this.#hub.cache.policies.store.get(replica.key)];
    if (!saved || seen?.kind === 'root') return {};
    const isStillWanted = (draft: ReplicaDraft): boolean =>
      this.#hub.cache.owns(replica.content.root) && this.#check.hasCurrentKey(draft, replica.cluster);
    return this.#restorer.restore(replica, saved, seen, { signal, isStillWanted });
  }

  async #bringIntoLine(
    wanted: WantedReplica,
    seen: CachedPolicy | undefined,
    pass: Pass,
  ): Promise<SyncResult> {
    const { gate, keys } = this.#path;
    const { key, cluster, content } = wanted;
    const draft = await this.#draft(wanted, seen, pass);
    const facts = gate.factsOf(content.root, key);
    const effect = windowEffectOf(facts.window, windowNotesOf(seen), this.#hub.runtime.clock.now());
    if (seen && isStoredAs(underWindow(draft, effect), facts.requirement, seen)) {
      const digest = facts.rollout && changeDigestOf(draft.replica, draft.origin, keys.keysOf(cluster));
      if (this.#check.isStillWanted(wanted, draft))
        this.#finish(wanted, draft, seen, { state: 'delivered', digest });
      return { validUntil: effect.until };
    }
    pass.renderPermit.proceed();
    const confirmed = await this.#check.confirm(wanted, seen, pass.signal);
    // Whatever has moved on during those waits has queued the key again.
    if (!confirmed || !this.#check.isStillWanted(wanted, draft)) return {};
    return this.#apply(wanted, draft, confirmed, pass.signal);
  }

  async #draft(
    wanted: WantedReplica,
    existing: CachedPolicy | undefined,
    { signal, renderPermit }: Pass,
  ): Promise<ReplicaDraft> {
    const { renders, writer, gate } = this.#path;
    try {
      this.#refuseToOverwriteRoot(wanted, existing);
      const render = await renders.get({ wanted, existing, signal, renderPermit });
      if (render.lacksManagedCluster) this.#refuseToStage(wanted);
      return await writer.draft(wanted, render, existing, signal);
    } catch (error) {
      if (!(error instanceof BuildPostponed)) this.#path.holds?.note(wanted.key, undefined);
      if (!(error instanceof BuildPostponed)) gate.report({ ...wanted, state: 'unbuilt' });
      throw error;
    }
  }

  async #apply(
    wanted: WantedReplica,
    rendered: ReplicaDraft,
    confirmed: Confirmed,
    signal: AbortSignal,
  ): Promise<SyncResult> {
    const { writer, gate, history } = this.#path;
    const { live, existing, firstAt } = confirmed;
    const [{ root }, { requirement, window }] = [wanted.content, confirmed.gate];
    const [keys, now] = [this.#path.keys.keysOf(wanted.cluster), this.#hub.runtime.clock.now()];
    const effect = windowEffectOf(window, existing ? windowNotesOf(existing) : { firstAt }, now);
    const draft = underWindow(rendered, effect);
    const isRepair = window !== undefined && this.#settled.had(wanted.key, digestsOf(draft.replica));
    const decision = decideReplica({
      wanted: draft.replica,
      origin: draft.origin,
      live,
      keys,
      gate: confirmed.gate,
      now,
      isFirst: firstAt !== undefined,
      isRepair,
      isResuming:
        this.#check.isResuming(live, draft.replica.spec) ||
        this.#check.isBesideResuming(wanted, confirmed.gate),
      exposedSecrets: draft.exposedSecrets,
    });
    this.#report(
      wanted,
      draft,
      decision.progress,
      () => live && saveReplica(live, keys, history?.secretsIn?.(live.cached)),
    );
    this.#path.holds?.note(wanted.key, decision.action === 'hold');
    if (decision.action === 'hold') {
      const { reason, keep: content } = decision;
      gate.noteHold(root, 'write', reason);
      if (live && content)
        await writer.keep(
          { root, content, live, keys, requirement, isSuspended: effect.isSuspended },
          signal,
        );
      const isResuming = reason.kind === 'EnforcementResuming';
      return { validUntil: isResuming ? now + RESUME_MS : effect.until };
    }
    // A write whose answer is lost may still have landed, and then the earlier content is no repair.
    if (!isRepair) this.#settled.forget(wanted.key);
    const stored = await writer.deliver(
      { root, draft, existing, receipt: decision.receipt, requirement },
      signal,
    );
    this.#finish(wanted, draft, stored, { ...decision.progress, state: 'delivered' });
    return { wrote: true, validUntil: effect.until };
  }

  /**
   * The earlier content goes first, since the present one may be past rendering. That is then rendered even if the
   * restore has failed, for the rollout to see the next change.
   */
  async #rollBack(
    wanted: WantedReplica,
    order: RestoreOrder,
    seen: CachedPolicy | undefined,
    pass: Pass,
  ): Promise<SyncResult> {
    const isAsDelivered = seen?.kind === 'replica' && this.#settled.had(wanted.key, seen);
    this.#settled.forget(wanted.key);
    this.#refuseToOverwriteRoot(wanted, seen);
    const saved = order.earlier();
    const [attempt] = await Promise.allSettled([
      saved &&
        this.#restorer.restore(wanted, saved, seen, {
          signal: pass.signal,
          isAsDelivered,
          proceed: () => pass.renderPermit.proceed(),
          isStillWanted: (draft) => this.#check.isStillWanted(wanted, draft),
        }),
    ]);
    const restored = attempt.status === 'fulfilled' ? attempt.value?.restored : undefined;
    if (restored) this.#settle(wanted.key, restored.draft, restored.stored);

    const { renders, gate } = this.#path;
    const { reportedDigest } = gate.factsOf(wanted.content.root, wanted.key);
    const digest =
      reportedDigest !== undefined && renders.isCurrent(wanted)
        ? reportedDigest
        : await this.#reportUndone(wanted, order, restored?.draft.replica, pass);
    if (attempt.status === 'rejected') throw attempt.reason;
    // Content that has changed since is about to begin a revision, which may well want the replica.
    return attempt.value ?? { isWithdrawn: digest === (order.digest ?? digest) };
  }

  /** Renders a replica that is rolled back, only to tell its rollout. Resolves to the digest of that content. */
  async #reportUndone(
    wanted: WantedReplica,
    order: RestoreOrder,
    restored: Policy | undefined,
    pass: Pass,
  ): Promise<string> {
    const draft = await this.#draft(wanted, this.#hub.cache.policies.store.get(wanted.key), pass);
    const keys = this.#path.keys.keysOf(wanted.cluster);
    const digest = changeDigestOf(draft.replica, draft.origin, keys);
    const isReverted = restored && contentDigestOf(restored, keys) === contentDigestOf(draft.replica, keys);
    this.#path.holds?.note(wanted.key, !isReverted);
    const error = templateErrorsOf(draft.replica).find(Boolean);
    this.#report(wanted, draft, { state: isReverted ? 'delivered' : 'waiting', digest, error }, () => {
      const saved = order.earlier();
      return saved && textOfSaved(saved);
    });
    return digest;
  }

  #settle(replicaKey: string, { key, exposedSecrets }: ReplicaDraft, stored: CachedPolicy): void {
    this.#settled.set(replicaKey, stored, key);
    if (exposedSecrets) this.#path.history?.stored(stored, exposedSecrets);
  }

  #finish(wanted: WantedReplica, draft: ReplicaDraft, stored: CachedPolicy, progress: ReplicaProgress): void {
    this.#settle(wanted.key, draft, stored);
    this.#report(wanted, draft, progress);
    this.#path.holds?.note(wanted.key, false);
    this.#path.renders.release(wanted.key);
  }

  /** A rollout is not told of a render that is out of date already, or for which no digest was needed. */
  #report(
    wanted: WantedReplica,
    draft: ReplicaDraft,
    progress: ReplicaProgress,
    earlier?: EarlierReplica,
  ): void {
    const { renders, gate } = this.#path;
    if (progress.digest === undefined || !renders.isCurrent(wanted)) return;
    const stored = this.#settled.get(wanted.key);
    gate.report({ ...wanted, ...progress, stored, holdsSecrets: holdsSecrets(draft) }, earlier);
  }

  /**
   * A cluster that is being removed loses its ManagedCluster before it leaves the decisions. What it renders as in
   * between is no change to stage: it would start a revision, and end a rollback.
   */
  #refuseToStage({ key, cluster, content: { root } }: WantedReplica): void {
    const { rollout } = this.#path.gate.factsOf(root, key);
    if (!rollout || !isStaged(rollout)) return;
    const cause = `the replica depends on the ManagedCluster ${cluster}, which does not exist`;
    reportWriteFailure(this.#hub, root, cluster, cause);
    throw new Error(cause);
  }

  /** A target need not have a ManagedCluster, and then someone's root may have the replica's name. */
  #refuseToOverwriteRoot({ content }: WantedReplica, existing: CachedPolicy | undefined): void {
    const other = existing && this.#hub.cache.root(keyOf(existing));
    if (!other || other.labels?.[LABELS.clusterName] === other.namespace) return;
    const cause = `the root policy ${keyOf(other)} has the replica's name`;
    reportWriteFailure(this.#hub, content.root, other.namespace, cause);
    throw new Error(cause);
  }
}
