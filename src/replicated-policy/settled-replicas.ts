import { sameDigests, type CachedPolicy, type CachedReplica, type Digests } from '../hub/cached-policy.js';

/** All that the operator owns in a stored replica. */
type Stored = Pick<
  CachedReplica,
  'specDigest' | 'metadataDigest' | 'rolloutRequiredBy' | 'renderedFrom' | 'secretPositions'
>;

/** What the server held when a pass had nothing left to do, and the key that it was encrypted with. */
type Settled = Stored & { readonly key: string | undefined };

export function isSameReplica(left: Stored | undefined, right: CachedPolicy | undefined): boolean {
  return (
    right?.kind === 'replica' &&
    sameDigests(left, right) &&
    left?.rolloutRequiredBy === right.rolloutRequiredBy &&
    left?.renderedFrom === right.renderedFrom &&
    left?.secretPositions === right.secretPositions
  );
}

/** By replica key: how this process last left each replica. */
export class SettledReplicas {
  readonly #settled = new Map<string, Settled>();
  /** Those that have had work to do since, and have been given nothing else. */
  readonly #earlier = new Map<string, Digests>();

  get footprint(): number {
    return this.#settled.size + this.#earlier.size;
  }

  get(replicaKey: string): Settled | undefined {
    return this.#settled.get(replicaKey);
  }

  set(replicaKey: string, stored: CachedPolicy, key: string | undefined): void {
    this.#earlier.delete(replicaKey);
    if (stored.kind !== 'replica') return;
    const { specDigest, metadataDigest, rolloutRequiredBy, renderedFrom, secretPositions } = stored;
    this.#settled.set(replicaKey, {
      specDigest,
      metadataDigest,
      rolloutRequiredBy,
      renderedFrom,
      secretPositions,
      key,
    });
  }

  /** The replica has work to do. */
  unsettle(replicaKey: string): void {
    const settled = this.#settled.get(replicaKey);
    if (settled) this.#earlier.set(replicaKey, settled);
    this.#settled.delete(replicaKey);
  }

  /** Whether an unsettled replica had these digests when it was last settled. */
  had(replicaKey: string, { specDigest, metadataDigest }: Digests): boolean {
    const earlier = this.#earlier.get(replicaKey);
    return earlier?.specDigest === specDigest && earlier.metadataDigest === metadataDigest;
  }

  forget(replicaKey: string): void {
    this.#settled.delete(replicaKey);
    this.#earlier.delete(replicaKey);
  }
}
