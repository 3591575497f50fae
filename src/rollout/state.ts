import type { StringMap } from '../api/object.js';
import type { Rollout } from '../api/rollout.js';
import type { PendingChange, RestoreOrder, WritePermit } from '../replicated-policy/gate-contract.js';
import type { ChangedSource } from '../templates/resolvers/changed-source.js';
import { SourceLog } from './history/source-log.js';
import type { Earlier } from './rollback/snapshot.js';

/** A permit ends with the version of the rollout's spec that it was decided on. */
export function issuerOf({ uid, generation }: Rollout): string {
  return `${uid} ${generation}`;
}

interface IssuedPermit extends WritePermit {
  readonly issuer: string;
  readonly wave: string;
  /** The cluster's labels when its wave was worked out. Other labels may put it in another wave. */
  readonly labels: StringMap | undefined;
  /** When this content was first permitted. */
  readonly at: number;
}

interface IssuedRestore extends RestoreOrder {
  readonly issuer: string;
  readonly at: number;
}

/** What the replica path and the rollouts know of each other, by replica key. A restart works it all out again. */
export class RolloutState {
  readonly sourceLog = new SourceLog();
  readonly #changes = new Map<string, PendingChange>();
  readonly #permits = new Map<string, IssuedPermit>();
  /** The unwanted replicas that may go, each with its issuer. */
  readonly #removals = new Map<string, string>();
  /** What each replica that waits for a change has meanwhile. */
  readonly #earlier = new Map<string, Earlier>();
  /** The same for each replica whose policy is leaving, for as long as the replica exists. */
  readonly #leaving = new Map<string, Earlier>();
  readonly #restores = new Map<string, IssuedRestore>();

  get footprint(): number {
    return (
      this.#changes.size +
      this.#permits.size +
      this.#removals.size +
      this.#earlier.size +
      this.#leaving.size +
      this.#restores.size +
      this.sourceLog.footprint
    );
  }

  changeOf(key: string): PendingChange | undefined {
    return this.#changes.get(key);
  }

  permitOf(key: string): IssuedPermit | undefined {
    return this.#permits.get(key);
  }

  earlierOf(key: string): Earlier | undefined {
    return this.#earlier.get(key) ?? this.#leaving.get(key);
  }

  restoreOf(key: string): IssuedRestore | undefined {
    return this.#restores.get(key);
  }

  mayRemove(key: string, rollout: Rollout): boolean {
    return this.#removals.get(key) === issuerOf(rollout);
  }

  /**
   * A permit for a revision serves once, and lapses when the cluster's window shuts. A replica that is wanted again
   * may no longer be removed.
   */
  report(change: PendingChange, earlier?: Earlier): void {
    const { key, state, shut } = change;
    this.#changes.set(key, change);
    this.#leaving.delete(key);
    this.sourceLog.rendered(key, change.digest);
    if (!this.#restores.get(key)?.removes) this.#removals.delete(key);
    if (state === 'delivered') this.#earlier.delete(key);
    else if (earlier) this.#earlier.set(key, earlier);
    if ((state === 'delivered' || shut) && this.#permits.get(key)?.revision !== undefined)
      this.#permits.delete(key);
  }

  reportLeaving(key: string, earlier: Earlier): void {
    this.#leaving.set(key, earlier);
  }

  noteDeletion(key: string): void {
    this.#removals.delete(key);
    this.#leaving.delete(key);
  }

  retract(key: string, source?: ChangedSource): void {
    this.sourceLog.suspect(key, this.#changes.get(key)?.digest, source);
    this.#changes.delete(key);
  }

  forget(key: string): void {
    for (const held of [this.#changes, this.#permits, this.#earlier]) held.delete(key);
    if (!this.#restores.get(key)?.isLeaving) this.#restores.delete(key);
    this.sourceLog.forget(key);
  }

  /** A replica that has left the placement since the decision gets none, and so has none when it returns. */
  permit(key: string, permit: IssuedPermit): void {
    if (this.#changes.has(key)) this.#permits.set(key, permit);
  }

  revoke(key: string): void {
    this.#permits.delete(key);
  }

  /** The replica then waits for its rendered content again, and the restored one is what that would replace. */
  orderRestore(key: string, order: IssuedRestore, earlier: Earlier): void {
    const change = this.#changes.get(key);
    if (change ?? order.isLeaving) this.#restores.set(key, order);
    if (!change) return;
    this.#changes.set(key, { ...change, state: change.state === 'delivered' ? 'waiting' : change.state });
    this.#earlier.set(key, earlier);
  }

  /** Returns whether there was an order. */
  endRestore(key: string): boolean {
    if (this.#restores.get(key)?.removes) this.#removals.delete(key);
    return this.#restores.delete(key);
  }

  permitRemoval(key: string, rollout: Rollout): void {
    this.#removals.set(key, issuerOf(rollout));
  }

  revokeRemoval(key: string): void {
    this.#removals.delete(key);
  }
}
