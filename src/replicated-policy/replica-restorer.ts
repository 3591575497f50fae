import type { CachedPolicy } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import type { JudgedReceipt } from '../hub/rollout-receipt.js';
import { decideRestore, needsRestoring } from './decide/decide.js';
import { RESUME_MS, windowEffectOf, windowNotesOf } from './decide/windows.js';
import type { ReplicaRef } from './gate-contract.js';
import type { ReplicaPath, SyncResult } from './replica-path.js';
import type { SavedReplica } from './saved-replica.js';
import type { WriteCheck } from './write-check.js';
import { isStoredAs, underWindow, type ReplicaDraft } from './write/writer.js';

interface RestorePass {
  readonly signal: AbortSignal;
  /** Called before any request. It throws where the work must give way. */
  readonly proceed?: () => void;
  /** Nobody has changed the replica since this process delivered it. */
  readonly isAsDelivered?: boolean;
  readonly isStillWanted: (draft: ReplicaDraft) => boolean;
}

interface RestoreResult extends SyncResult {
  /** Present once the replica has the earlier content. */
  readonly restored?: { readonly draft: ReplicaDraft; readonly stored: CachedPolicy };
}

/** Takes a replica's earlier content along the same line as a render: draft, decide, write. */
export class ReplicaRestorer {
  readonly #hub: HubContext;
  readonly #path: ReplicaPath;
  readonly #check: WriteCheck;

  constructor(hub: HubContext, path: ReplicaPath, check: WriteCheck) {
    this.#hub = hub;
    this.#path = path;
    this.#check = check;
  }

  async restore(
    wanted: ReplicaRef,
    saved: SavedReplica,
    seen: CachedPolicy | undefined,
    pass: RestorePass,
  ): Promise<RestoreResult> {
    const draft = await this.#path.writer.draftSaved(wanted, saved, seen, pass.signal);
    const { rollout, requirement, window } = this.#path.gate.factsOf(wanted.content.root, wanted.key);
    const effect = windowEffectOf(window, windowNotesOf(seen), this.#hub.runtime.clock.now());
    const isUndone = seen?.kind === 'replica' && rollout && !needsRestoring(seen.receipt, rollout);
    if (isUndone && isStoredAs(underWindow(draft, effect), requirement, seen))
      return { restored: { draft, stored: seen }, validUntil: effect.until };
    pass.proceed?.();
    const receipt = seen?.kind === 'replica' && !seen.windowNote ? seen.receipt : undefined;
    const isDirect = pass.isAsDelivered === true && !isUndone && !window && receipt?.reversible === true;
    return this.#write(wanted, draft, { seen, reversing: isDirect ? receipt : undefined }, pass);
  }

  /** With `reversing` the replica is not read. The write holds only for the cached version, so its marks are exact. */
  async #write(
    wanted: ReplicaRef,
    draft: ReplicaDraft,
    {
      seen,
      reversing,
    }: { readonly seen: CachedPolicy | undefined; readonly reversing: JudgedReceipt | undefined },
    { signal, isStillWanted }: RestorePass,
  ): Promise<RestoreResult> {
    const { writer, keys } = this.#path;
    const confirmed = await this.#check.confirm(wanted, reversing ? undefined : seen, signal);
    if (!confirmed || !isStillWanted(draft)) return {};
    const { live, gate } = confirmed;
    const existing = reversing ? seen : confirmed.existing;
    const [{ root }, { requirement }, now] = [wanted.content, gate, this.#hub.runtime.clock.now()];
    const decision = decideRestore({
      wanted: draft.replica,
      live,
      keys: keys.keysOf(wanted.cluster),
      gate,
      now,
      reversing,
      isResuming: this.#check.isResuming(live, draft.replica.spec),
    });
    if (decision.action === 'hold') {
      if (!live || !decision.isResuming) return {};
      await writer.keep({ root, content: live.replica, live, requirement, isSuspended: false }, signal);
      return { validUntil: now + RESUME_MS };
    }
    const { receipt } = decision;
    const effect = windowEffectOf(gate.window, { ...windowNotesOf(existing), receipt }, now);
    const stored = await writer.deliver(
      { root, draft: underWindow(draft, effect), existing, receipt, requirement },
      signal,
    );
    return { restored: { draft, stored }, wrote: true, validUntil: effect.until };
  }
}
