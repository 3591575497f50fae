import { creationOf, type Governor } from './gates.js';
import { SPEED } from './operator.js';
import type { Recording, Write } from './writes.js';

/** The minute within which removals count together, on the operator's fast clock. */
const WINDOW_MS = 60_000 / SPEED;

/** Counts the removals that only a rollout's `maxRemovals` can have allowed. It takes them in order. */
export class RemovalCounter {
  readonly #counted: { readonly write: Write; readonly rollout: Governor }[] = [];

  constructor(readonly recording: Recording) {}

  /** For each rollout, says why it cannot have let the replica go, or gives `undefined` if it may have. */
  whyNotRemoved(write: Write, rollouts: readonly Governor[]): (string | undefined)[] {
    const isFree = (rollout: Governor): boolean =>
      rollout.maxRemovals === undefined ||
      this.#approvals(rollout, write.step).some(({ clusters }) => clusters.includes(write.cluster));
    const reasons = rollouts.map((rollout) => {
      const { name, maxRemovals = Infinity } = rollout;
      const lost = [...this.#clustersLost(write, rollout)];
      if (isFree(rollout) || lost.length <= maxRemovals) return undefined;
      return `${name} had maxRemovals ${maxRemovals}, and no approval to withdraw from ${lost.join(' and ')}`;
    });
    const [first] = rollouts;
    if (first && rollouts.every((one) => one.createdAt === first.createdAt && !isFree(one)))
      this.#counted.push({ write, rollout: first });
    return reasons;
  }

  #approvals({ name, createdAt }: Governor, to: number) {
    const { timeline } = this.recording;
    return timeline
      .acts('removal approval', createdAt, to)
      .filter(({ rollout, step }) => rollout === name && creationOf(timeline, name, step) === createdAt);
  }

  /** The write's cluster, and those that the operator cannot have forgotten when it allowed this removal. */
  #clustersLost(write: Write, rollout: Governor): Set<string> {
    const { timeline } = this.recording;
    const together = this.#counted.filter((other) => {
      const from = Math.min(write.since, other.write.since);
      return (
        other.rollout.createdAt === rollout.createdAt &&
        write.at - timeline.timeOf(from) < WINDOW_MS &&
        timeline.acts('restart', from, write.step).length === 0 &&
        // An approved removal starts the count again, and the operator may learn of the approval late.
        this.#approvals(rollout, write.step).length === 0
      );
    });
    return new Set([...together.map((other) => other.write.cluster), write.cluster]);
  }
}
