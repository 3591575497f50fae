import { keyOf, nameFromKey } from '../api/object.js';
import { referenceKey, type PlacementRef } from '../api/placement.js';
import type { HubCache } from '../hub/hub-cache.js';
import type { Clock, Timer } from '../runtime/clock.js';
import { Component } from '../runtime/component.js';
import { holdSelection, type HeldSelection } from './page-hold.js';

function sameSet(left: ReadonlySet<string> | undefined, right: ReadonlySet<string> | undefined): boolean {
  if (!left || !right) return left === right;
  return left.size === right.size && [...left].every((item) => right.has(item));
}

/** What each Placement and PlacementRule selects, worked out once per change. */
export class Selections extends Component {
  readonly #cache: HubCache;
  readonly #clock: Clock;
  readonly #onChange: (reference: string) => void;
  readonly #placements = this.counted(new Map<string, HeldSelection & { readonly timer?: Timer }>());

  /** `onChange` gets the `referenceKey` of a placement that has appeared, has gone, or selects other clusters. */
  constructor(cache: HubCache, clock: Clock, onChange: (reference: string) => void) {
    super();
    this.#cache = cache;
    this.#clock = clock;
    this.#onChange = onChange;
    for (const key of cache.placements.store.keys()) this.#recompute(key);
    this.listen(cache.placements.store, ({ key, before, after }) => {
      if (!before || !after) this.#update(key);
    });
    this.listen(cache.decisions.store, ({ before, after, latest: { namespace } }) => {
      for (const name of new Set([before?.placement, after?.placement]))
        if (name) this.#update(keyOf({ namespace, name }));
    });
    this.listen(cache.rules.store, ({ before, after, latest: { namespace, name } }) => {
      if (sameSet(before && new Set(before.clusters), after && new Set(after.clusters))) return;
      onChange(referenceKey(namespace, { kind: 'PlacementRule', name }));
    });
  }

  /** `undefined` where the object does not exist, whatever decisions remain. */
  of(namespace: string, { kind, name }: PlacementRef): ReadonlySet<string> | undefined {
    const key = keyOf({ namespace, name });
    if (kind === 'Placement') return this.#placements.get(key)?.clusters;
    const rule = this.#cache.rules.store.get(key);
    return rule && new Set(rule.clusters);
  }

  override stop(): Promise<void> {
    for (const { timer } of this.#placements.values()) timer?.cancel();
    return super.stop();
  }

  #update(key: string): void {
    const before = this.#placements.get(key)?.clusters;
    this.#recompute(key);
    if (sameSet(before, this.#placements.get(key)?.clusters)) return;
    const { namespace, name } = nameFromKey(key);
    this.#onChange(referenceKey(namespace, { kind: 'Placement', name }));
  }

  #recompute(key: string): void {
    const previous = this.#placements.get(key);
    previous?.timer?.cancel();
    this.#placements.delete(key);
    if (!this.#cache.placements.store.has(key)) return;

    const now = this.#clock.monotonic();
    const pages = this.#cache.decisions.store.by('placement', key).map((page) => page.clusters);
    const selection = holdSelection(previous, pages, now);
    const nextRelease = [...selection.heldUntil.values()].reduce(
      (left, right) => Math.min(left, right),
      Infinity,
    );
    const timer =
      nextRelease < Infinity ? this.#clock.after(nextRelease - now, () => this.#update(key)) : undefined;
    this.#placements.set(key, { ...selection, timer });
  }
}
