import { messageOf } from '../../api/errors.js';
import { keyOf } from '../../api/object.js';
import type { SnapshotRef } from '../../api/rollout-status.js';
import type { Rollout } from '../../api/rollout.js';
import type { Runtime } from '../../runtime/runtime.js';
import { SnapshotLostError, type SnapshotStore } from './snapshot-store.js';
import type { Snapshot } from './snapshot.js';

const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 60_000;

/** One rollout's snapshot: in memory while it is needed, and on the hub for as long as the status names it. */
export class SnapshotKeeper {
  readonly #store: SnapshotStore;
  readonly #runtime: Runtime;
  #snapshot: Snapshot | undefined;
  /** Where the snapshot was last stored. */
  #ref: SnapshotRef | undefined;
  /** The id in the status that the one in memory follows from. */
  #basis: string | undefined;
  #isUnsaved = false;
  #hasOutdatedParts = false;
  #lost: string | undefined;
  #failure: { readonly message: string; readonly gapMs: number; readonly retryAt: number } | undefined;

  constructor(store: SnapshotStore, runtime: Runtime) {
    this.#store = store;
    this.#runtime = runtime;
  }

  get snapshot(): Snapshot | undefined {
    return this.#snapshot;
  }

  get ref(): SnapshotRef | undefined {
    return this.#ref;
  }

  get isUnsaved(): boolean {
    return this.#isUnsaved;
  }

  get errorMessage(): string | undefined {
    return this.#failure?.message ?? this.#lost;
  }

  /** When to try again what could not be stored. */
  get retryAt(): number {
    return this.#failure?.retryAt ?? Infinity;
  }

  /** Follows the rollout's status, which after a restart or a restore of the hub names another snapshot. */
  async follow(rollout: Rollout, isNeeded: boolean, signal: AbortSignal): Promise<void> {
    const named = rollout.status.snapshot;
    if (named?.id !== this.#basis && named?.id !== this.#ref?.id) {
      [this.#snapshot, this.#ref, this.#lost, this.#failure] = [undefined, named, undefined, undefined];
      this.#isUnsaved = false;
    }
    this.#basis = named?.id;
    if (!isNeeded && !this.#isUnsaved) this.#snapshot = undefined;
    if (!isNeeded || this.#snapshot || !this.#ref || this.#lost !== undefined) return;
    try {
      this.#snapshot = await this.#store.read(rollout, this.#ref, signal);
    } catch (error) {
      if (!(error instanceof SnapshotLostError)) throw error;
      this.#lost = `The content from before this revision is lost: ${error.message}.`;
    }
  }

  replace(snapshot: Snapshot): void {
    if (this.#ref && snapshot.revision !== this.#ref.revision) this.discard();
    [this.#snapshot, this.#isUnsaved] = [snapshot, true];
  }

  /** For when clusters get changes that the snapshot does not cover. An undo would then take them back too far. */
  discard(): void {
    this.#hasOutdatedParts ||= this.#ref !== undefined;
    [this.#snapshot, this.#ref, this.#lost, this.#failure] = [undefined, undefined, undefined, undefined];
    this.#isUnsaved = false;
  }

  /** A failure is kept for the status, and is not thrown: what is in memory serves until a restart. */
  async save(rollout: Rollout, signal: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    if (!this.#snapshot || !this.#isUnsaved || (this.#failure && clock.now() < this.#failure.retryAt)) return;
    this.#hasOutdatedParts ||= this.#ref !== undefined || rollout.status.revision > 0;
    try {
      this.#ref = await this.#store.write(rollout, this.#snapshot, signal);
      [this.#isUnsaved, this.#failure] = [false, undefined];
    } catch (error) {
      signal.throwIfAborted();
      const gapMs = Math.min((this.#failure?.gapMs ?? FIRST_RETRY_MS / 2) * 2, MAX_RETRY_MS);
      const message = `The content for a rollback cannot be stored: ${messageOf(error).slice(0, 400)}.`;
      this.#failure = { message, gapMs, retryAt: clock.now() + gapMs };
    }
  }

  /** To be called once the status is stored. What cannot be deleted now goes with the next snapshot or the rollout. */
  async cleanUp(rollout: Rollout, signal: AbortSignal): Promise<void> {
    if (!this.#hasOutdatedParts) return;
    this.#hasOutdatedParts = false;
    await this.#store.deleteOthers(rollout, this.#ref ? [this.#ref] : [], signal).catch((error: unknown) => {
      signal.throwIfAborted();
      this.#runtime.log.warn(
        { rollout: keyOf(rollout), error: messageOf(error) },
        'Cannot delete old RolloutSnapshots',
      );
    });
  }
}
