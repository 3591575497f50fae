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
  /** It is only a hint, since the next pass looks at every replica again. */
  #unrendered: (readonly [rootKey: string, replicaKey: string])[] = [];

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  /** Takes a pass that could not assess the rollout. Returns false if no render was missing. Times are monotonic. */
  notePass(roots: readonly ObjectName[], startedAt: number, endedAt: number): boolean {
    this.#passes.noteRun(startedAt, endedAt);
    this.#unrendered = roots.flatMap((root) => {
      const rootKey = keyOf(root);
      return [...(this.#sources.plans.planOf(rootKey)?.placement.targets.keys() ?? [])]
        .map((cluster) => [rootKey, replicaKeyOf(root, cluster)] as const)
        .filter((replica) => !this.#isRendered(...replica));
    });
    return this.#unrendered.length > 0;
  }

  waitMs(now: number): number {
    for (let last = this.#unrendered.at(-1); last; last = this.#unrendered.at(-1)) {
      if (!this.#isRendered(...last)) return this.#passes.waitMs(now);
      this.#unrendered.pop();
    }
    return 0;
  }

  #isRendered(rootKey: string, replicaKey: string): boolean {
    const { plans, state } = this.#sources;
    return state.changeOf(replicaKey)?.content === plans.planOf(rootKey)?.content;
  }
}
