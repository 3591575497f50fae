import { keyOf, type ObjectName } from '../../api/object.js';
import type { Rollout } from '../../api/rollout.js';
import type { Assessment } from '../assessor.js';
import type { Sources } from '../gather.js';
import { causeOf, type Inputs } from './cause.js';
import type { Cause } from './record.js';

interface Observation {
  /** Present if the assessment begins a revision. */
  readonly cause: Cause | undefined;
  /** To be called once the status is stored. */
  readonly commit: () => void;
}

/** Remembers what one rollout's stored status was made from, so that it can tell what the next revision changes. */
export class Witness {
  readonly #sources: Sources;
  #before: Inputs | undefined;

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  /** To be called in the same turn as the assessment, so that both see the same caches. */
  observe(rollout: Rollout, roots: readonly ObjectName[], assessment: Assessment, now: number): Observation {
    const { cache, state } = this.#sources;
    const { status, changes: replicas, isNewRevision } = assessment;
    const overrides = roots.flatMap((root) => cache.overrides.store.by('root', keyOf(root)));
    const [after, sources] = [{ replicas, overrides, now }, state.sourceLog.provenFor(replicas)];
    return {
      cause: isNewRevision ? causeOf({ rollout, status, before: this.#before, after, sources }) : undefined,
      commit: () => {
        this.#before = after;
        state.sourceLog.discharge(sources);
      },
    };
  }
}
