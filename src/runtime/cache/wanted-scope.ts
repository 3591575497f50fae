import { heapSizeOf } from '../../api/json-size.js';
import { keyOf, ordinalOf } from '../../api/object.js';
import type { Quota } from '../quota.js';
import { ScopeContents, type Scope, type SizedObject, type Update } from './scope-contents.js';

/** A list leaves this much of the quota free, so that one that will not fit does not crowd out the others first. */
const LIST_HEADROOM_BYTES = 4 * 2 ** 20;
/** A list of this size is no threat to the others. */
const SMALL_LIST_BYTES = 256 * 2 ** 10;

/** A list that is on its way in, and the updates that have arrived meanwhile. */
export class Filling {
  readonly contents = new ScopeContents();
  readonly updates = new Map<string, Update>();
  updateBytes = 0;
}

/** One scope that is asked for, and what is held of it: all of its objects, or none. */
export class WantedScope {
  readonly scope: Scope;
  readonly #quota: Quota;
  #held: ScopeContents | undefined;
  #filling: Filling | undefined;
  #charged = 0;
  /** Present since it last did not fit: the free bytes without which it would not fit now either. */
  #neededBytes: number | undefined;
  /** Whether an object has changed or gone since its last list began. */
  #mayHaveShrunk = false;

  constructor(scope: Scope, quota: Quota) {
    this.scope = scope;
    this.#quota = quota;
  }

  get held(): ScopeContents | undefined {
    return this.#held;
  }

  get isTooLarge(): boolean {
    return this.#neededBytes !== undefined;
  }

  get mayFit(): boolean {
    return this.#mayHaveShrunk || (this.#neededBytes ?? 0) <= this.#quota.free;
  }

  /** Call it before the list is asked for. It ends any earlier filling. What is held stays until `finish`. */
  begin(): Filling {
    const filling = (this.#filling = new Filling());
    this.#mayHaveShrunk = false;
    this.#charge();
    return filling;
  }

  isFilling(filling: Filling): boolean {
    return this.#filling === filling;
  }

  add(filling: Filling, item: SizedObject): void {
    if (!this.isFilling(filling)) return;
    filling.contents.set(item);
    const isLargeList = !this.scope.name && filling.contents.bytes > Math.max(SMALL_LIST_BYTES, item.bytes);
    this.#charge(isLargeList ? LIST_HEADROOM_BYTES : 0);
  }

  /** Returns whether the list is now held. */
  finish(filling: Filling, listedAt: bigint): boolean {
    if (!this.isFilling(filling)) return false;
    filling.contents.listedAt = listedAt;
    for (const update of filling.updates.values()) filling.contents.apply(update);
    [this.#held, this.#filling, this.#neededBytes] = [filling.contents, undefined, undefined];
    this.#charge();
    return true;
  }

  /** Ends the filling, or without an argument whichever is under way. */
  cancel(filling = this.#filling): void {
    if (!filling || !this.isFilling(filling)) return;
    this.#filling = undefined;
    // The list has shown nothing, so the next may be tried.
    this.#mayHaveShrunk = true;
    this.#charge();
  }

  /** Lets go of what is held. */
  drop(): void {
    this.#held = undefined;
    this.#charge();
  }

  /** `undefined` if nothing is held, be it that the update has made it too large. */
  apply(update: Update, mayShrink: boolean): ReturnType<ScopeContents['apply']> | undefined {
    this.#mayHaveShrunk ||= mayShrink;
    const filling = this.#filling;
    if (filling) {
      const key = keyOf(update.version);
      const earlier = filling.updates.get(key);
      if (!earlier || !isOlder(update, earlier)) {
        filling.updateBytes += bytesOf(update) - (earlier ? bytesOf(earlier) : 0);
        filling.updates.set(key, update);
      }
    }
    const outcome = this.#held?.apply(update);
    this.#charge();
    return this.#held && outcome;
  }

  /** A list that replaces what is held shares its unchanged objects, so only the larger of the two counts. */
  #charge(headroom = 0): void {
    const coming = this.#filling ? this.#filling.contents.bytes + this.#filling.updateBytes : 0;
    let bytes = Math.max(this.#held?.bytes ?? 0, coming);
    if (bytes > this.#charged && bytes - this.#charged + headroom > this.#quota.free) {
      [this.#held, this.#filling, this.#neededBytes] = [undefined, undefined, bytes + headroom];
      bytes = 0;
    }
    this.#quota.take(bytes - this.#charged);
    this.#charged = bytes;
  }
}

function bytesOf({ version, item }: Update): number {
  return item?.bytes ?? heapSizeOf(version);
}

function isOlder(update: Update, than: Update): boolean {
  return ordinalOf(update.version.resourceVersion) < ordinalOf(than.version.resourceVersion);
}
