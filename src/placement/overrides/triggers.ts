import { jsonEqual } from '../../api/json.js';
import { hasExpired } from '../../api/override-spec.js';
import type { PolicyOverride } from '../../api/override.js';
import type { HubCache } from '../../hub/hub-cache.js';
import type { Clock, Timer } from '../../runtime/clock.js';
import { Component } from '../../runtime/component.js';
import { clusterLabels, picks } from './apply-to-targets.js';

/** Timers do not follow the wall clock when it is set, so a long wait is made in steps. */
const LONGEST_WAIT_MS = 60_000;

/** Tells when a root's overrides may have another effect: an edit, an expiry, or a cluster's labels. */
export class OverrideTriggers extends Component {
  readonly #clock: Clock;
  readonly #onChange: (rootKey: string) => void;
  readonly #expiries = this.counted(new Map<string, Timer>());

  constructor({ overrides, clusters }: HubCache, clock: Clock, onChange: (rootKey: string) => void) {
    super();
    this.#clock = clock;
    this.#onChange = onChange;
    for (const key of overrides.store.keys()) this.#awaitExpiry(key, overrides.store.get(key));
    this.listen(overrides.store, ({ key, before, after }) => {
      if (before?.generation === after?.generation) return;
      this.#awaitExpiry(key, after);
      for (const override of [before, after]) if (override) onChange(override.rootKey);
    });
    this.listen(clusters.store, ({ before, after }) => {
      if (overrides.store.size === 0) return;
      const [old, current] = [clusterLabels(before?.object), clusterLabels(after?.object)];
      if (jsonEqual(old, current)) return;
      for (const override of overrides.store.values())
        if (picks(override, old) !== picks(override, current)) onChange(override.rootKey);
    });
  }

  override stop(): Promise<void> {
    for (const timer of this.#expiries.values()) timer.cancel();
    return super.stop();
  }

  #awaitExpiry(key: string, override: PolicyOverride | undefined): void {
    this.#expiries.get(key)?.cancel();
    this.#expiries.delete(key);
    if (override?.expiresAt === undefined) return;
    const timer = this.#clock.after(Math.min(override.expiresAt - this.#clock.now(), LONGEST_WAIT_MS), () => {
      this.#expiries.delete(key);
      if (hasExpired(override, this.#clock.now())) this.#onChange(override.rootKey);
      else this.#awaitExpiry(key, override);
    });
    this.#expiries.set(key, timer);
  }
}
