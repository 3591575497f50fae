import { MEMBERS, type MemberName, type Model, type Template } from './model.js';
import type { SeenObjects } from './observe.js';

/** What is known of one item on one member. */
class History {
  /** The uid at the last look, unless the object was going or gone. */
  uid: string | undefined;
  /** When it stopped being wanted. */
  unwantedSince: number | undefined = -Infinity;
  /** It was unwanted for so long that it may be pruned, and no look has followed its return. */
  lapsed = true;
  /** Uids that may go although the item is wanted, because pruning them may have begun. */
  readonly excused = new Set<string>();
  /** The templates that may own it, and every way of pruning that they have had. Inform counts as `None`. */
  readonly owners = new Set<string>();
  readonly terms = new Set<Template['prune']>();
  /** The uid that the owners have certainly seen. */
  ownedUid: string | undefined;
  /** The uid that certainly carries the mark of having been created by a policy. */
  createdUid: string | undefined;
  handMadeUid: string | undefined;
}

/**
 * Works out what may and what must happen to each object. Between two settled states the operator may have seen
 * any of the changes or none, so a verdict needs all templates that named the object in that time to agree.
 */
export class Ledger {
  /** Deletions that should not have happened. No later state makes up for one. */
  readonly wrongDeletions: string[] = [];
  readonly #model: Model;
  readonly #safeGapMs: number;
  readonly #histories = new Map<string, History>();

  /** An object that is wanted again within `safeGapMs` must not be touched. */
  constructor(model: Model, safeGapMs: number) {
    this.#model = model;
    this.#safeGapMs = safeGapMs;
  }

  /** For after each change to the model, which reached the hub at some time between these two. */
  noteChange(startedAt: number, endedAt: number): void {
    for (const [member, id, history] of this.#all()) {
      this.#noteLapse(history, endedAt);
      if (this.#model.isWanted(member, id)) history.unwantedSince = undefined;
      else history.unwantedSince ??= startedAt;
      for (const { name, action, prune, entries } of this.#model.templatesOn(member)) {
        if (entries.some(({ item }) => item === id)) history.owners.add(name);
        if (history.owners.has(name)) history.terms.add(action === 'enforce' ? prune : 'None');
      }
      // That template may have been the creator, and one that does not prune passes no mark on.
      if (history.terms.has('None')) history.createdUid = undefined;
    }
  }

  /** For when something that any policy may depend on is taken away, until the next `noteChange`. */
  noteAbsence(startedAt: number): void {
    for (const [, , history] of this.#all()) history.unwantedSince ??= startedAt;
  }

  /**
   * For when what hub templates look up is taken away. A template that requires it then has a hub template error, and
   * owns nothing. It may be deleted before it is evaluated again.
   */
  noteHubLookupAbsence(): void {
    for (const [member, , history] of this.#all())
      for (const { name, lookup } of this.#model.templatesOn(member))
        if (lookup === 'hub-required' && history.owners.has(name)) history.terms.add('None');
  }

  noteHandMade(member: MemberName, id: string, uid: string): void {
    Object.assign(this.#of(member, id), { uid, handMadeUid: uid });
  }

  noteHandDeleted(member: MemberName, id: string): void {
    this.#of(member, id).uid = undefined;
  }

  /** For a restore from a settled state, once the model has gone back. What it has forgotten has no owner. */
  noteRestore(wasNamed: (member: MemberName, id: string) => boolean, now: number): void {
    for (const [member, id, history] of this.#all()) {
      history.ownedUid = history.createdUid = undefined;
      if (!wasNamed(member, id) || this.#model.isNamed(member, id)) continue;
      history.owners.clear();
      history.terms.clear();
    }
    this.noteChange(now, now);
  }

  /** Every template has now been evaluated. In the first such state, no fault can have lost a mark of creation. */
  noteSettled({ isFirst }: { readonly isFirst: boolean }, now: number): void {
    for (const [member, id, history] of this.#all()) {
      if (this.#model.isWanted(member, id)) history.excused.clear();
      if (!this.#model.isNamed(member, id)) continue;
      history.owners.clear();
      history.terms.clear();
      history.ownedUid = history.uid;
      if (isFirst && history.uid !== history.handMadeUid) history.createdUid = history.uid;
    }
    this.noteChange(now, now);
  }

  /** Judges each object that has gone since the last look, and returns them. */
  look(seen: SeenObjects, now: number): string[] {
    const isLive = (member: MemberName, id: string): boolean => seen[member].get(id)?.terminating === false;
    const liveUid = (member: MemberName, id: string) =>
      isLive(member, id) ? seen[member].get(id)!.uid : undefined;
    const gone = this.#all().filter(
      ([member, id, { uid }]) => uid !== undefined && uid !== liveUid(member, id),
    );
    for (const [member, id, history] of gone) {
      this.#noteLapse(history, now);
      const { container } = this.#model.catalog.get(id);
      // The deletion of the container is judged, and it counts as wanted if anything in it is.
      if (gone.some((other) => other[0] === member && other[1] === container)) continue;
      if (!history.lapsed && !history.excused.has(history.uid!))
        this.wrongDeletions.push(`${id} on ${member} lost its uid ${history.uid} while it was wanted`);
      else if (
        ![...history.terms].some(
          (prune) =>
            prune === 'DeleteAll' || (prune === 'DeleteIfCreated' && history.uid !== history.handMadeUid),
        )
      )
        this.wrongDeletions.push(`${id} on ${member} was deleted, and no template had the right to prune it`);
    }
    for (const [member, id, history] of this.#all()) {
      const { container } = this.#model.catalog.get(id);
      this.#noteLapse(history, now);
      history.uid = container && !isLive(member, container) ? undefined : liveUid(member, id);
      if (history.lapsed && history.uid) history.excused.add(history.uid);
      if (history.unwantedSince === undefined) history.lapsed = false;
    }
    return gone.map(([member, id]) => `${id} on ${member}`);
  }

  /** The objects that are certainly unwanted and owned, and were still there at the last look. */
  duePrunes(): string[] {
    return this.#all()
      .filter(([member, id, { uid, ownedUid, createdUid, terms }]) => {
        if (uid === undefined || uid !== ownedUid || this.#model.isWanted(member, id)) return false;
        return [...terms].every(
          (prune) => prune === 'DeleteAll' || (prune === 'DeleteIfCreated' && uid === createdUid),
        );
      })
      .map(([member, id]) => `${id} on ${member}`);
  }

  #noteLapse(history: History, now: number): void {
    if (history.unwantedSince === undefined || now - history.unwantedSince < this.#safeGapMs) return;
    history.lapsed = true;
  }

  #of(member: MemberName, id: string): History {
    const key = `${member}/${id}`;
    if (!this.#histories.has(key)) this.#histories.set(key, new History());
    return this.#histories.get(key)!;
  }

  #all(): (readonly [MemberName, string, History])[] {
    return MEMBERS.flatMap((member) =>
      this.#model.catalog.items.map(({ id }) => [member, id, this.#of(member, id)] as const),
    );
  }
}
