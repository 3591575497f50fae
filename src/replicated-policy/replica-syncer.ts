import { keyOf } from '../api/object.js';
import { LABELS } from '../api/well-known.js';
import type { KeyCache } from '../encryption/key-cache.js';
import { isLargeSpec, sameDigests, type CachedPolicy, type CachedReplica } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import type { Plans } from '../placement/plan.js';
import { sameTarget } from '../placement/targets.js';
import { holdsSecrets } from './content.js';
import { changeDigestOf, decideReplica, type ReplicaProgress } from './decide/decide.js';
import type { FreshInputs } from './fresh-inputs.js';
import type { GateFacts, ReplicaGate, WantedReplica } from './gate-contract.js';
import type { ReplicaHistory } from './history.js';
import { readLiveReplica, type LiveReplica } from './live-replica.js';
import type { RenderCache } from './render/render-cache.js';
import { BuildPostponed, type RenderPermit } from './render/render-throttle.js';
import { reportWriteFailure } from './write/send.js';
import { isStoredAs, type ReplicaDraft, type ReplicaWriter } from './write/writer.js';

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

/** All that the operator owns in a stored replica. */
type Stored = Pick<
  CachedReplica,
  'specDigest' | 'metadataDigest' | 'rolloutRequiredBy' | 'renderedFrom' | 'secretPositions'
>;

/** What the server held when a pass had nothing left to do, and the key that it was encrypted with. */
type Settled = Stored & Pick<ReplicaDraft, 'key'>;

/** What a decision to write rests on. */
interface Confirmed {
  readonly gate: GateFacts;
  readonly live: LiveReplica | undefined;
  readonly existing: CachedPolicy | undefined;
}

export function isSameReplica(left: Stored | undefined, right: CachedPolicy | undefined): boolean {
  return (
    right?.kind === 'replica' &&
    sameDigests(left, right) &&
    left?.rolloutRequiredBy === right.rolloutRequiredBy &&
    left?.renderedFrom === right.renderedFrom &&
    left?.secretPositions === right.secretPositions
  );
}

const isGated = ({ rollout, requirement }: GateFacts): boolean => (rollout ?? requirement) !== undefined;

/** Takes each wanted replica along one line: render, decide, write. */
export class ReplicaSyncer {
  readonly #hub: HubContext;
  readonly #path: ReplicaPath;
  readonly #settled = new Map<string, Settled>();
  readonly #rechecks = new Set<string>();

  constructor(hub: HubContext, path: ReplicaPath) {
    this.#hub = hub;
    this.#path = path;
  }

  get footprint(): number {
    return this.#settled.size + this.#rechecks.size;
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
    this.#settled.delete(replicaKey);
    this.#rechecks.delete(replicaKey);
    renders.forget(replicaKey);
    gate.forget(replicaKey);
    history?.forget(replicaKey);
  }

  /** Resolves to whether it delivered anything. */
  async sync(wanted: WantedReplica, pass: Pass): Promise<boolean> {
    const { renders } = this.#path;
    const { key, cluster } = wanted;
    const seen = this.#hub.cache.policies.store.get(key);
    const isDue = this.#rechecks.delete(key) || !renders.isCurrent(wanted);
    if (!isDue && this.isAsWritten(key, seen) && this.isSettled(key, cluster)) return false;
    this.#settled.delete(key);
    if (isLargeSpec(wanted.content.root.spec)) pass.renderPermit.markCostly();
    try {
      return await this.#bringIntoLine(wanted, seen, pass);
    } finally {
      renders.keepIfItFits(wanted);
    }
  }

  async #bringIntoLine(wanted: WantedReplica, seen: CachedPolicy | undefined, pass: Pass): Promise<boolean> {
    const { gate, keys } = this.#path;
    const { key, cluster, content } = wanted;
    const draft = await this.#draft(wanted, seen, pass);
    const { rollout, requirement } = gate.factsOf(content.root, key);
    if (seen && isStoredAs(draft, requirement, seen)) {
      const digest = rollout && changeDigestOf(draft.replica, draft.origin, keys.keysOf(cluster));
      if (this.#isStillWanted(wanted, draft))
        this.#settle(wanted, draft, seen, { state: 'delivered', digest });
      return false;
    }
    pass.renderPermit.proceed();
    const confirmed = await this.#confirm(wanted, seen, pass.signal);
    // Whatever has moved on during those waits has queued the key again.
    if (!confirmed || !this.#isStillWanted(wanted, draft)) return false;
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

  /** `undefined` if a gate has appeared for which nothing was read. */
  async #confirm(
    { key, cluster, content: { root } }: WantedReplica,
    seen: CachedPolicy | undefined,
    signal: AbortSignal,
  ): Promise<Confirmed | undefined> {
    const { inputs, gate } = this.#path;
    await inputs.confirm(root, signal);
    const before = gate.factsOf(root, key);
    const [live] = await Promise.all([
      seen && isGated(before) ? readLiveReplica(this.#hub, seen, signal) : undefined,
      inputs.confirmLabels(root, cluster, before.permit?.revision !== undefined, signal),
    ]);
    const after = gate.factsOf(root, key);
    if (!isGated(before)) return isGated(after) ? undefined : { gate: after, live, existing: seen };
    // A permit that came during the reads rests on labels that they did not confirm.
    const permit = after.permit === before.permit ? after.permit : undefined;
    return { gate: { ...after, permit }, live, existing: live?.cached };
  }

  async #apply(
    wanted: WantedReplica,
    draft: ReplicaDraft,
    confirmed: Confirmed,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { writer, gate, keys } = this.#path;
    const { live, existing } = confirmed;
    const [{ root }, { requirement }] = [wanted.content, confirmed.gate];
    const decision = decideReplica({
      wanted: draft.replica,
      origin: draft.origin,
      live,
      keys: keys.keysOf(wanted.cluster),
      gate: confirmed.gate,
      now: this.#hub.runtime.clock.now(),
    });
    this.#report(wanted, draft, decision.progress);
    if (decision.action === 'hold') {
      gate.noteHold(root, 'write', decision.reason);
      if (live && decision.keep)
        await writer.keep({ root, content: decision.keep, live, requirement }, signal);
      return false;
    }
    const stored = await writer.deliver(
      { root, draft, existing, receipt: decision.receipt, requirement },
      signal,
    );
    this.#settle(wanted, draft, stored, { ...decision.progress, state: 'delivered' });
    return true;
  }

  #settle(wanted: WantedReplica, draft: ReplicaDraft, stored: CachedPolicy, progress: ReplicaProgress): void {
    const { renders, history } = this.#path;
    if (stored.kind === 'replica') {
      const { specDigest, metadataDigest, rolloutRequiredBy, renderedFrom, secretPositions } = stored;
      this.#settled.set(wanted.key, {
        specDigest,
        metadataDigest,
        rolloutRequiredBy,
        renderedFrom,
        secretPositions,
        key: draft.key,
      });
    }
    this.#report(wanted, draft, progress);
    renders.release(wanted.key);
    history?.stored(stored, draft.exposedSecrets);
  }

  /** A rollout is not told of a render that is out of date already, or for which no digest was needed. */
  #report(wanted: WantedReplica, draft: ReplicaDraft, progress: ReplicaProgress): void {
    const { renders, gate } = this.#path;
    if (progress.digest === undefined || !renders.isCurrent(wanted)) return;
    const stored = this.#settled.get(wanted.key);
    gate.report({ ...wanted, ...progress, stored, holdsSecrets: holdsSecrets(draft) });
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
