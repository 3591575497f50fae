import { heapSizeOf } from '../../api/json-size.js';
import type { RootContent } from '../../placement/plan.js';
import { Quotas } from '../../runtime/quota.js';
import type { Render } from './renderer.js';

const MAX_POOL_BYTES = 64 * 1024 * 1024;
const BYTES_PER_SHARED_DEFINITION = 8;

/** Leaves out the definitions that the replica shares with its root. */
function ownBytesOf({ replica, exposedSecrets }: Render, { root }: RootContent): number {
  const written = root.spec['policy-templates'];
  return replica.spec['policy-templates'].reduce(
    (sum, { objectDefinition }, index) =>
      sum +
      (objectDefinition === written[index]?.objectDefinition
        ? BYTES_PER_SHARED_DEFINITION
        : heapSizeOf(objectDefinition)),
    heapSizeOf(exposedSecrets),
  );
}

/**
 * Counts the memory of the renders that are kept between passes. Those with random values have a pool for each
 * namespace, so that no tenant makes another draw them again. All others share one.
 */
export class RenderMemory {
  readonly #byKey = new Map<string, { readonly pool: string; readonly bytes: number }>();
  readonly #pools = new Quotas(MAX_POOL_BYTES);

  /** Counts the render in place of the replica's last one. Returns false, and counts neither, if it does not fit. */
  charge(replicaKey: string, render: Render, content: RootContent): boolean {
    this.release(replicaKey);
    const [pool, bytes] = [render.origin ? content.root.namespace : '', ownBytesOf(render, content)];
    if (bytes > this.#pools.of(pool).free) return false;
    this.#byKey.set(replicaKey, { pool, bytes });
    this.#pools.of(pool).take(bytes);
    return true;
  }

  release(replicaKey: string): void {
    const charged = this.#byKey.get(replicaKey);
    if (!charged) return;
    this.#byKey.delete(replicaKey);
    this.#pools.of(charged.pool).take(-charged.bytes);
  }
}
