import type { EventSource } from '../runtime/component.js';

/** What this process has decided about its replicas. Each event is the key of a replica whose answer has changed. */
export interface HoldView extends EventSource<string> {
  /** `undefined` where it has decided nothing: on a standby, for another shard, and before a replica's first pass. */
  isHeld(replicaKey: string): boolean | undefined;
}

export interface HoldNotes {
  /** `undefined` withdraws the answer. */
  note(replicaKey: string, isHeld: boolean | undefined): void;
}

/** The notes of one term as leader. Once it is stopped, its answers are gone and it takes no more. */
export interface HoldTerm extends HoldNotes {
  readonly footprint: number;
  stop(): void;
}

/** It outlasts the controllers, so that a reader can subscribe before this process leads. */
export class HeldReplicas implements HoldView {
  readonly #answers = new Map<string, boolean>();
  readonly #listeners = new Set<(replicaKey: string) => void>();

  isHeld(replicaKey: string): boolean | undefined {
    return this.#answers.get(replicaKey);
  }

  subscribe(listener: (replicaKey: string) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  beginTerm(): HoldTerm {
    const answers = this.#answers;
    let isOver = false;
    return {
      get footprint() {
        return answers.size;
      },
      note: (replicaKey, isHeld) => {
        if (!isOver) this.#set(replicaKey, isHeld);
      },
      stop: () => {
        if (isOver) return;
        isOver = true;
        for (const replicaKey of answers.keys()) this.#set(replicaKey, undefined);
      },
    };
  }

  #set(replicaKey: string, isHeld: boolean | undefined): void {
    if (this.#answers.get(replicaKey) === isHeld) return;
    if (isHeld === undefined) this.#answers.delete(replicaKey);
    else this.#answers.set(replicaKey, isHeld);
    for (const listener of this.#listeners) listener(replicaKey);
  }
}
