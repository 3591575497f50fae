import { keyOf, type ObjectName } from '../api/object.js';
import { replicaKeyOf } from '../api/policy.js';
import { DutyCycle } from '../runtime/duty-cycle.js';
import type { Sources } from './gather.js';

const PACE = { restPerCost: 29, maxRestMs: 2000 };

/**
 * Paces a rollout while its replicas are being rendered. A pass can decide little until then, and only slows the
 * renders, so it is followed by a long rest. The last render ends that rest.
 */
export class RenderWait {
  readonly #sources: Sources;
  readonly #passes = new DutyCycle(PACE);
  /** It goes through the replicas once. That is only a hint, since the next pass looks at them all again. */
  #checks: Iterator<void> | undefined;

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  /** Takes a pass that could not assess the rollout. Returns false if no render was missing. Times are monotonic. */
  notePass(roots: readonly ObjectName[], startedAt: number, endedAt: number): boolean {
    this.#passes.noteRun(startedAt, endedAt);
    this.#checks = this.#untilRendered(roots);
    return this.#isRendering();
  }

  waitMs(now: number): number {
    return this.#isRendering() ? this.#passes.waitMs(now) : 0;
  }

  #isRendering(): boolean {
    return this.#checks?.next().done === false;
  }

  /** Pauses at each replica for as long as that lacks a render of its root's present content. */
  *#untilRendered(roots: readonly ObjectName[]): Generator<void> {
    const { plans, state } = this.#sources;
    for (const root of roots) {
      const rootKey = keyOf(root);
      for (const cluster of plans.planOf(rootKey)?.placement.targets.keys() ?? []) {
        const key = replicaKeyOf(root, cluster);
        while (state.changeOf(key)?.content !== plans.planOf(rootKey)?.content) yield;
      }
    }
  }
}
