import type { JsonObject } from '../../api/json.js';
import { keyOf, ordinalOf, versionOf, type ObjectName, type ObjectVersion } from '../../api/object.js';
import type { Page } from '../../kube/client.js';
import type { WatchEvent } from '../../kube/watch-stream.js';
import type { Quota } from '../quota.js';
import {
  scopesAround,
  sized,
  type Scope,
  type ScopeContents,
  type SizedObject,
  type Update,
} from './scope-contents.js';
import { WantedScope, type Filling } from './wanted-scope.js';

/** An add has no `before`, and a delete no `after`. */
interface ObjectChange {
  readonly before: SizedObject | undefined;
  readonly after: SizedObject | undefined;
}

interface ScopedCacheOptions {
  /** An object that fails this counts as absent. */
  readonly keep?: (object: JsonObject) => boolean;
  /** It must not throw. */
  readonly project: (object: JsonObject) => JsonObject;
  /** An object in a wanted scope has changed. How it did is known only where its scope is held. */
  readonly onObject: (name: ObjectName, change?: ObjectChange) => void;
  /** Anything in this wanted scope may have changed, as may whether it is held. */
  readonly onScope: (scope: Scope) => void;
  /** Told how many changes a list has shown that the watch had not. */
  readonly onMissed?: (count: number) => void;
}

/** Begins to fill one scope from a reader's own list. */
interface PendingList {
  /** False once the cache has no use for the rest. */
  readonly isOpen: boolean;
  add(item: SizedObject): void;
  /** Takes the version of the list, after its last item. */
  finish(resourceVersion: string): void;
  /** Call it on every path. It does nothing after `finish`. */
  cancel(): void;
}

/**
 * What a `Reflector` fills. Of all that its watch covers, it keeps only the scopes that are wanted, and only while
 * they fit in their quota. A change is reported for every wanted scope, held or not.
 */
export class ScopedCache {
  readonly #options: ScopedCacheOptions;
  readonly #wanted = new Map<string, WantedScope>();
  /** The version at which the watch began. An older list could lack a change that the watch will never report. */
  #listedAt = 0n;
  #position = 0n;

  constructor(options: ScopedCacheOptions) {
    this.#options = options;
  }

  want(scope: Scope, quota: Quota): void {
    if (!this.#wanted.has(keyOf(scope))) this.#wanted.set(keyOf(scope), new WantedScope(scope, quota));
  }

  release(scope: Scope): void {
    const wanted = this.#wanted.get(keyOf(scope));
    this.#wanted.delete(keyOf(scope));
    wanted?.cancel();
    wanted?.drop();
  }

  releaseAll(): void {
    for (const { scope } of this.#wanted.values()) this.release(scope);
  }

  wants(scope: Scope): boolean {
    return this.#wanted.has(keyOf(scope));
  }

  holds(scope: Scope): boolean {
    return this.#contentsAround(scope) !== undefined;
  }

  /** In order of namespace and name. `undefined` where the scope is not held, which says nothing about what exists. */
  read(scope: Scope): SizedObject[] | undefined {
    return this.#contentsAround(scope)?.within(scope);
  }

  /** Whether the scope did not fit when it was last tried. */
  isTooLarge(scope: Scope): boolean {
    return this.#wanted.get(keyOf(scope))?.isTooLarge ?? false;
  }

  /** False while a scope that did not fit has neither lost anything nor been given more room. */
  mayFit(scope: Scope): boolean {
    return this.#wanted.get(keyOf(scope))?.mayFit ?? false;
  }

  /** Call it before the list is asked for, so that no change between the two is lost. */
  beginList(scope: Scope): PendingList | undefined {
    const wanted = this.#wanted.get(keyOf(scope));
    if (!wanted?.mayFit || this.holds(scope)) return undefined;
    const filling = wanted.begin();
    return {
      get isOpen() {
        return wanted.isFilling(filling);
      },
      add: (item) => wanted.add(filling, item),
      finish: (version) => {
        if (ordinalOf(version) >= this.#listedAt) wanted.finish(filling, ordinalOf(version));
      },
      cancel: () => wanted.cancel(filling),
    };
  }

  /** Takes the server's answer to a write, so that a read does not show an older state. */
  record(object: JsonObject): void {
    if (ordinalOf(versionOf(object).resourceVersion) > this.#position) this.#update(object, 'MODIFIED');
  }

  /** Records that the object with this uid is gone. */
  recordDeletion(name: ObjectName, uid: string): void {
    const around = this.#wantedAround(name);
    const before = this.#contentsAround(name)?.get(name);
    for (const wanted of around) {
      // A deletion has no version by which to tell whether a list that is under way shows it.
      wanted.cancel();
      wanted.held?.applyDeletion(name, uid);
    }
    if (before?.uid === uid) this.#options.onObject(name);
  }

  apply({ type, object }: WatchEvent): void {
    this.#position = ordinalOf(versionOf(object).resourceVersion);
    if (type !== 'BOOKMARK') this.#update(object, type);
  }

  async replace(pages: AsyncIterable<Page> | Iterable<Page>): Promise<string> {
    const earlier = new Map([...this.#wanted.values()].map((wanted) => [wanted, wanted.held]));
    const fillings = new Map<WantedScope, Filling>();
    for (const wanted of earlier.keys())
      if (wanted.held || wanted.isTooLarge || !this.#isCovered(wanted)) fillings.set(wanted, wanted.begin());
    try {
      let resourceVersion = '';
      for await (const page of pages) {
        resourceVersion ||= page.resourceVersion;
        for (const object of page.items) this.#addListed(object, fillings);
        if (![...fillings].some(([wanted, filling]) => wanted.isFilling(filling))) break;
      }
      this.#adopt(fillings, earlier, ordinalOf(resourceVersion));
      return resourceVersion;
    } catch (error) {
      for (const [wanted, filling] of fillings) wanted.cancel(filling);
      for (const [wanted, held] of earlier) if (held && !wanted.held) this.#options.onScope(wanted.scope);
      throw error;
    }
  }

  #addListed(object: JsonObject, fillings: ReadonlyMap<WantedScope, Filling>): void {
    const version = versionOf(object);
    let item: SizedObject | undefined;
    for (const wanted of this.#wantedAround(version)) {
      const filling = fillings.get(wanted);
      if (!filling || !wanted.isFilling(filling)) continue;
      const held = wanted.held?.get(version);
      item ??= isSameVersion(held, version) ? held : this.#itemOf(object);
      if (item) wanted.add(filling, item);
    }
  }

  #adopt(
    fillings: ReadonlyMap<WantedScope, Filling>,
    earlier: ReadonlyMap<WantedScope, ScopeContents | undefined>,
    listedAt: bigint,
  ): void {
    const reportedUpTo = this.#position;
    this.#position = this.#listedAt = listedAt;
    const compared = new Set<WantedScope>();
    const changes: [ObjectName, ObjectChange][] = [];
    for (const wanted of this.#wanted.values()) {
      const [filling, before] = [fillings.get(wanted), wanted.held];
      if (filling && wanted.finish(filling, this.#listedAt)) {
        if (!before) continue;
        // What was held ahead of the watch has changes in it that were never reported, and that no comparison shows.
        if (before.listedAt <= reportedUpTo) compared.add(wanted);
        for (const change of changesBetween(before, filling.contents)) changes.push(change);
      } else if (before && (before === earlier.get(wanted) || before.listedAt < this.#listedAt))
        wanted.drop();
    }
    if (compared.size > 0) this.#options.onMissed?.(changes.length);
    for (const [name, change] of changes) this.#options.onObject(name, change);
    for (const { scope } of [...this.#wanted.values()])
      if (!this.#wantedAround(scope).some((around) => compared.has(around))) this.#options.onScope(scope);
  }

  #update(object: JsonObject, type: WatchEvent['type']): void {
    const version = versionOf(object);
    const around = this.#wantedAround(version);
    if (around.length === 0) return;
    const update: Update = { version, item: type === 'DELETED' ? undefined : this.#itemOf(object) };
    const holders = around.filter(({ held }) => held);
    const before = holders[0]?.held?.get(version);
    const outcomes = around.flatMap((wanted) => wanted.apply(update, type !== 'ADDED') ?? []);
    for (const { held, scope } of holders) if (!held) this.#options.onScope(scope);

    const isKnown = holders.length === 1 && outcomes.length === 1 && outcomes[0] === 'applied';
    if (isKnown && (before ?? update.item)) this.#options.onObject(version, { before, after: update.item });
    if (isKnown || (outcomes.length > 0 && outcomes.every((outcome) => outcome === 'written'))) return;
    this.#options.onObject(version);
  }

  #itemOf(object: JsonObject): SizedObject | undefined {
    const { keep, project } = this.#options;
    return (keep?.(object) ?? true) ? sized(versionOf(object), project(object)) : undefined;
  }

  /** Whether a wider scope is expected to hold its objects. */
  #isCovered(wanted: WantedScope): boolean {
    return this.#wantedAround(wanted.scope).some((around) => around !== wanted && !around.isTooLarge);
  }

  #wantedAround(scope: Scope): WantedScope[] {
    return scopesAround(scope).flatMap((around) => this.#wanted.get(keyOf(around)) ?? []);
  }

  #contentsAround(scope: Scope): ScopeContents | undefined {
    return this.#wantedAround(scope).find(({ held }) => held)?.held;
  }
}

function isSameVersion(one: ObjectVersion | undefined, other: ObjectVersion): boolean {
  return one?.uid === other.uid && one.resourceVersion === other.resourceVersion;
}

function* changesBetween(old: ScopeContents, current: ScopeContents): Generator<[ObjectName, ObjectChange]> {
  for (const after of current.values()) {
    const before = old.get(after);
    if (!isSameVersion(before, after)) yield [after, { before, after }];
  }
  for (const before of old.values()) if (!current.get(before)) yield [before, { before, after: undefined }];
}
