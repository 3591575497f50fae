import type { CellState, LiveMessage } from '../fleet/wire.js';
import type { PageFleet } from './filter.js';

/** Folds messages into a fleet. A hidden tab never reads, so changes are kept by cell and cannot pile up. */
export class LiveFleet {
  #fleet: PageFleet | undefined;
  readonly #changes = new Map<number, Map<number, CellState>>();

  accept(message: LiveMessage): void {
    if (message.kind === 'snapshot') {
      this.#changes.clear();
      this.#fleet = { clusters: message.clusters, policies: message.policies };
      return;
    }
    for (const [policy, cluster, state] of message.cells) {
      const column = this.#changes.get(policy) ?? new Map<number, CellState>();
      this.#changes.set(policy, column.set(cluster, state));
    }
  }

  /** The same object until something changes. */
  read(): PageFleet | undefined {
    if (this.#fleet === undefined || this.#changes.size === 0) return this.#fleet;
    const policies = this.#fleet.policies.map((policy, index) => {
      const changes = this.#changes.get(index);
      if (changes === undefined) return policy;
      const cells = policy.cells.split('');
      for (const [cluster, state] of changes) cells[cluster] = state;
      return { ...policy, cells: cells.join('') };
    });
    this.#changes.clear();
    this.#fleet = { ...this.#fleet, policies };
    return this.#fleet;
  }
}
