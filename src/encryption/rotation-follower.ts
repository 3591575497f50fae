import type { HubContext } from '../hub/hub-context.js';
import { Announcer } from './announcer.js';
import type { KeyCache } from './key-cache.js';
import { wasRotated } from './rotation.js';

/** For a shard that does not rotate keys: it announces shard 0's rotations on its own roots. */
export class RotationFollower {
  readonly #announcer: Announcer;
  readonly #unsubscribe: () => void;

  constructor(hub: HubContext, keys: KeyCache) {
    this.#announcer = new Announcer(hub);
    this.#unsubscribe = keys.informer.store.subscribe(({ before, after }) => {
      if (!after || !hub.cache.isClusterNamespace(after.namespace)) return;
      if (after.rotationDisabled || (before && wasRotated(before, after)))
        this.#announcer.announce(after.namespace, after.lastRotated);
    });
  }

  get footprint(): number {
    return this.#announcer.footprint;
  }

  async stop(): Promise<void> {
    this.#unsubscribe();
    await this.#announcer.stop();
  }
}
