import type { HubContext } from '../hub/hub-context.js';
import { Component } from '../runtime/component.js';
import { Announcer } from './announcer.js';
import type { KeyCache } from './key-cache.js';
import { wasRotated } from './rotation.js';

/** For a shard that does not rotate keys: it announces shard 0's rotations on its own roots. */
export class RotationFollower extends Component {
  readonly #announcer: Announcer;

  constructor(hub: HubContext, keys: KeyCache) {
    super();
    this.#announcer = this.own(new Announcer(hub));
    this.listen(keys.informer.store, ({ before, after }) => {
      if (!after || !hub.cache.isClusterNamespace(after.namespace)) return;
      if (after.rotationDisabled || (before && wasRotated(before, after)))
        this.#announcer.announce(after.namespace, after.lastRotated);
    });
  }
}
