import type { Metadata } from '../../api/object.js';

const MAX_SECRETS = 1000;

interface Vouched {
  readonly uid: string;
  /** Every spec from this one on came from a build of this process. */
  readonly generation: number;
  secrets: readonly string[];
}

/**
 * Which Secret values may stand in clear in each replica. Only its builds can tell, so nothing is known of a
 * spec from before this process first built that replica.
 */
export class SpecSecrets {
  readonly #replicas = new Map<string, Vouched>();

  get size(): number {
    return this.#replicas.size;
  }

  /** Before the write, since the watch can report it before its answer comes. Earlier values are kept too. */
  note(key: string, secrets: readonly string[]): void {
    const vouched = this.#replicas.get(key);
    if (vouched && secrets.length > 0)
      vouched.secrets = [...new Set([...secrets, ...vouched.secrets])].slice(
        0,
        Math.max(MAX_SECRETS, secrets.length),
      );
  }

  vouch(
    key: string,
    { uid, generation }: Pick<Metadata, 'uid' | 'generation'>,
    secrets: readonly string[],
  ): void {
    if (this.#replicas.get(key)?.uid !== uid) this.#replicas.set(key, { uid, generation, secrets });
  }

  of(key: string, { uid, generation }: Pick<Metadata, 'uid' | 'generation'>): readonly string[] | undefined {
    const vouched = this.#replicas.get(key);
    return vouched?.uid === uid && generation >= vouched.generation ? vouched.secrets : undefined;
  }

  forget(key: string, uid: string): void {
    if (this.#replicas.get(key)?.uid === uid) this.#replicas.delete(key);
  }

  delete(key: string): void {
    this.#replicas.delete(key);
  }

  keepOnly(exists: (key: string) => boolean): void {
    for (const key of this.#replicas.keys()) if (!exists(key)) this.#replicas.delete(key);
  }
}
