import type { LiveMessage } from '../fleet/wire.js';
import type { PageFleet } from './filter.js';

/** The new character of each changed cell, by policy and then by cluster. */
type Changes = Map<number, Map<number, string>>;

function note(changes: Changes, policy: number, cluster: number, character: string): void {
  changes.set(policy, (changes.get(policy) ?? new Map<number, string>()).set(cluster, character));
}

function changed(text: string, changes: ReadonlyMap<number, string>): string {
  const characters = text.split('');
  for (const [cluster, character] of changes) characters[cluster] = character;
  return characters.join('');
}

/** Folds messages into a fleet. A hidden tab never reads, so changes are kept by cell and cannot pile up. */
export class LiveFleet {
  #fleet: PageFleet | undefined;
  readonly #states: Changes = new Map();
  readonly #marks: Changes = new Map();

  accept(message: LiveMessage): void {
    if (message.kind === 'snapshot') {
      this.#adopt({ clusters: message.clusters, policies: message.policies });
      return;
    }
    for (const [policy, cluster, state] of message.cells) note(this.#states, policy, cluster, state);
    for (const [policy, cluster, bits] of message.marks ?? [])
      note(this.#marks, policy, cluster, bits.toString(16));
  }

  /** The same object until something changes. */
  read(): PageFleet | undefined {
    if (this.#fleet === undefined || this.#states.size + this.#marks.size === 0) return this.#fleet;
    const policies = this.#fleet.policies.map((policy, index) => {
      const [states, marks] = [this.#states.get(index), this.#marks.get(index)];
      if (!states && !marks) return policy;
      return {
        ...policy,
        ...(states && { cells: changed(policy.cells, states) }),
        ...(marks && { marks: changed(policy.marks ?? '0'.repeat(policy.cells.length), marks) }),
      };
    });
    this.#adopt({ ...this.#fleet, policies });
    return this.#fleet;
  }

  #adopt(fleet: PageFleet): void {
    this.#fleet = fleet;
    this.#states.clear();
    this.#marks.clear();
  }
}
