import { Timeline } from './timeline.js';

export interface Report {
  /** "cluster/root". */
  readonly replica: string;
  readonly uid: string;
  readonly compliance: string;
  readonly message: string;
}

/** What happened in the course of a seed, which the hub's final state does not show. */
export class Ledger {
  readonly reports: Report[] = [];
  /** By uid, the replicas that have been wanted at every moment since before they were made. */
  readonly owed = new Map<string, string>();
  /** Replicas that were wanted and then were not. */
  readonly withdrawn = new Set<string>();
  readonly deletedByHand: string[] = [];
  readonly timeline = new Timeline();
  /** The step at which a replica was edited by hand, by the version that this made, or deleted, by its uid. */
  readonly byHand = new Map<string, number>();
  /** The operator may have missed events for good, because it died or had to list again. */
  blinded = false;
  readonly #seen = new Set<string>();
  #wanted = new Set<string>();
  /** Not wanted at some moment since the last sighting, after having been wanted. */
  #lapsed = new Set<string>();

  /** Call after each write that changes the model. */
  want(replicas: readonly string[]): void {
    for (const replica of this.#wanted) {
      if (replicas.includes(replica)) continue;
      this.withdrawn.add(replica);
      this.#lapsed.add(replica);
    }
    for (const [uid, replica] of this.owed) if (!replicas.includes(replica)) this.owed.delete(uid);
    this.#wanted = new Set(replicas);
  }

  /** Takes all the replicas that exist. No write to the model may overlap the list that they came from. */
  sight(replicas: Iterable<readonly [replica: string, uid: string]>): void {
    for (const [replica, uid] of replicas) {
      if (!this.#seen.has(uid) && this.#wanted.has(replica) && !this.#lapsed.has(replica))
        this.owed.set(uid, replica);
      this.#seen.add(uid);
    }
    this.#lapsed = new Set([...this.withdrawn].filter((replica) => !this.#wanted.has(replica)));
  }

  deleteByHand(replica: string, uid: string): void {
    this.#seen.add(uid);
    this.owed.delete(uid);
    this.deletedByHand.push(replica);
    this.byHand.set(uid, this.timeline.now);
  }
}
