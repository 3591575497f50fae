import { keyOf } from '../api/object.js';
import { LABELS } from '../api/well-known.js';
import type { KeyCache } from '../encryption/key-cache.js';
import { isLargeSpec, type CachedPolicy } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import type { Plans } from '../placement/plan.js';
import { sameTarget } from '../placement/targets.js';
import { contentDigestOf, digestsOf, holdsSecrets, templateErrorsOf } from './content.js';
import {
  changeDigestOf,
  decideReplica,
  decideRestore,
  needsRestoring,
  type ReplicaProgress,
} from './decide/decide.js';
import { RESUME_MS, windowEffectOf, type WindowEffect } from './decide/windows.js';
import type { FreshInputs } from './fresh-inputs.js';
import type { EarlierReplica, GateFacts, ReplicaGate, RestoreOrder, WantedReplica } from './gate-contract.js';
import type { ReplicaHistory } from './history.js';
import type { RenderCache } from './render/render-cache.js';
import { BuildPostponed, type RenderPermit } from './render/render-throttle.js';
import { saveReplica, type SavedReplica } from './saved-replica.js';
import { isSameReplica, SettledReplicas } from './settled-replicas.js';
import { WriteCheck, type Confirmed } from './write-check.js';
import { reportWriteFailure } from './write/send.js';
import { isStoredAs, underWindow, type ReplicaDraft, type ReplicaWriter } from './write/writer.js';

/** The stages of the replica path, and what they consult. */
export interface ReplicaPath {
  readonly plans: Plans;
  readonly renders: RenderCache;
  readonly inputs: FreshInputs;
  readonly gate: ReplicaGate;
  readonly writer: ReplicaWriter;
  readonly keys: KeyCache;
  readonly history: ReplicaHistory | undefined;
}

interface Pass {
  readonly signal: AbortSignal;
  readonly renderPermit: RenderPermit;
}

interface SyncResult {
  /** Whether it delivered anything. */
  readonly wrote?: boolean;
  /** When time alone changes the decision. */
  readonly validUntil?: number;
  /** A rollback takes the policy away from the cluster, which is the deleter's work. */
  readonly isWithdrawn?: boolean;
}

/** Takes each wanted replica along one line: render, decide, write. */
export class ReplicaSyncer {
  readonly #hub: HubContext;
  readonly #path: ReplicaPath;
  readonly #check: WriteCheck;
  readonly #settled = new SettledReplicas();
  readonly #rechecks = new Set<string>();

  constructor(hub: HubContext, path: ReplicaPath) {
    this.#hub = hub;
    this.#path = path;
    this.#check = new WriteCheck(hub, path.inputs, path.gate);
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
    return settled !== undefined && this.#hasCurrentKey(settled, cluster);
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
      const result = await (restore
        ? this.#rollBack(wanted, restore, seen, pass)
        : this.#bringIntoLine(wanted, seen, pass));
      if (result.validUntil !== undefined) this.#rechecks.add(key);
      return result;
    } finally {
      renders.keepIfItFits(wanted);
    }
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
    const effect = this.#effectOn(seen, facts);
    if (seen && isStoredAs(underWindow(draft, effect), facts.requirement, seen)) {
      const digest = facts.rollout && changeDigestOf(draft.replica, draft.origin, keys.keysOf(cluster));
      if (this.#isStillWanted(wanted, draft))
        this.#finish(wanted, draft, seen, { state: 'delivered', digest });
      return { validUntil: effect.until };
    }
    pass.renderPermit.proceed();
    const confirmed = await this.#check.confirm(wanted, seen, pass.signal);
    // Whatever has moved on during those waits has queued the key again.
    if (!confirmed || !this.#isStillWanted(wanted, draft)) return {};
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
      return await writer.draft(wanted, render, existing, signal);
    } catch (error) {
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
    const effect = this.#effectOn(existing, confirmed.gate, { firstAt });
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
      exposedSecrets: draft.exposedSecrets,
    });
    this.#report(
      wanted,
      draft,
      decision.progress,
      () => live && saveReplica(live, keys, history?.secretsIn?.(live.cached)),
    );
    if (decision.action === 'hold') {
      const { reason, keep: content } = decision;
      gate.noteHold(root, 'write', reason);
      if (live && content)
        await writer.keep({ root, content, live, requirement, isSuspended: effect.isSuspended }, signal);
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
   * The earlier content goes first, since the present one may be past rendering. That is then rendered all the
   * same, for the rollout to see the next change.
   */
  async #rollBack(
    wanted: WantedReplica,
    order: RestoreOrder,
    seen: CachedPolicy | undefined,
    pass: Pass,
  ): Promise<SyncResult> {
    this.#settled.forget(wanted.key);
    this.#refuseToOverwriteRoot(wanted, seen);
    const saved = order.earlier();
    const restored = saved && (await this.#restore(wanted, saved, seen, pass));
    const draft = await this.#draft(wanted, this.#hub.cache.policies.store.get(wanted.key), pass);
    const keys = this.#path.keys.keysOf(wanted.cluster);
    const digest = changeDigestOf(draft.replica, draft.origin, keys);
    const error = templateErrorsOf(draft.replica).find(Boolean);
    const isReverted =
      digest !== order.digest &&
      restored?.content &&
      contentDigestOf(restored.content, keys) === contentDigestOf(draft.replica, keys);
    this.#report(
      wanted,
      draft,
      { state: isReverted ? 'delivered' : 'waiting', digest, error },
      order.earlier,
    );
    // Content that has changed since is about to begin a revision, which may well want the replica.
    return restored ?? { isWithdrawn: digest === (order.digest ?? digest) };
  }

  /** `content` is what the replica then has. */
  async #restore(
    wanted: WantedReplica,
    saved: SavedReplica,
    seen: CachedPolicy | undefined,
    { signal, renderPermit }: Pass,
  ): Promise<SyncResult & { readonly content?: ReplicaDraft['replica'] }> {
    const { writer, gate, keys } = this.#path;
    const {
      key,
      cluster,
      content: { root },
    } = wanted;
    const draft = await writer.draftSaved(wanted, saved, seen, signal);
    const facts = gate.factsOf(root, key);
    const standing = this.#effectOn(seen, facts);
    const isUndone =
      seen?.kind === 'replica' && facts.rollout && !needsRestoring(seen.receipt, facts.rollout);
    if (isUndone && isStoredAs(underWindow(draft, standing), facts.requirement, seen)) {
      this.#settle(key, draft, seen);
      return { content: draft.replica, validUntil: standing.until };
    }
    renderPermit.proceed();
    const confirmed = await this.#check.confirm(wanted, seen, signal);
    if (!confirmed || !this.#isStillWanted(wanted, draft)) return {};
    const { live, existing, gate: confirmedGate } = confirmed;
    const now = this.#hub.runtime.clock.now();
    const decision = decideRestore({
      wanted: draft.replica,
      live,
      keys: keys.keysOf(cluster),
      gate: confirmedGate,
      now,
    });
    if (decision.action === 'hold') return {};
    const { receipt } = decision;
    const effect = this.#effectOn(existing, confirmedGate, { receipt });
    const { requirement } = confirmedGate;
    const stored = await writer.deliver(
      { root, draft: underWindow(draft, effect), existing, receipt, requirement },
      signal,
    );
    this.#settle(key, draft, stored);
    return { content: draft.replica, wrote: true, validUntil: effect.until };
  }

  /** `next` is what a write is about to note on the replica. */
  #effectOn(
    replica: CachedPolicy | undefined,
    { window }: GateFacts,
    next: Parameters<typeof windowEffectOf>[1] = {},
  ): WindowEffect {
    const own = replica?.kind === 'replica' ? replica : undefined;
    const notes = {
      firstAt: next.firstAt ?? own?.windowNote?.firstAt,
      receipt: next.receipt ?? own?.receipt,
    };
    return windowEffectOf(window, notes, this.#hub.runtime.clock.now());
  }

  #settle(replicaKey: string, { key, exposedSecrets }: ReplicaDraft, stored: CachedPolicy): void {
    this.#settled.set(replicaKey, stored, key);
    if (exposedSecrets) this.#path.history?.stored(stored, exposedSecrets);
  }

  #finish(wanted: WantedReplica, draft: ReplicaDraft, stored: CachedPolicy, progress: ReplicaProgress): void {
    this.#settle(wanted.key, draft, stored);
    this.#report(wanted, draft, progress);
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

  #isStillWanted({ cluster, content, target }: WantedReplica, draft: ReplicaDraft): boolean {
    const plan = this.#path.plans.replanIfStale(keyOf(content.root));
    return (
      this.#hub.cache.owns(content.root) &&
      plan?.content === content &&
      sameTarget(plan.placement.targets.get(cluster), target) &&
      this.#hasCurrentKey(draft, cluster)
    );
  }

  /** The cluster may be unable to decrypt what a replaced or deleted key has encrypted. */
  #hasCurrentKey({ key }: Pick<ReplicaDraft, 'key'>, cluster: string): boolean {
    return key === undefined || key === this.#path.keys.of(cluster)?.key;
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
