import type { ChangedSource } from '../../templates/resolvers/changed-source.js';

/** A template may list thousands of objects, and a replica may go unrendered for long. */
const MAX_PER_REPLICA = 10;

/** By replica key: the sources whose change made the replica render differently. */
export type SourcesByReplica = ReadonlyMap<string, readonly ChangedSource[]>;

const isSame = (left: ChangedSource, right: ChangedSource): boolean =>
  left.kind === right.kind && left.namespace === right.namespace && left.name === right.name;

function joined(earlier: readonly ChangedSource[], later: readonly ChangedSource[]): ChangedSource[] {
  const kept = earlier.filter((source) => !later.some((other) => isSame(source, other)));
  return [...kept, ...later].slice(0, MAX_PER_REPLICA);
}

/** Follows each changed source until the next render shows whether it mattered, and then until it is on record. */
export class SourceLog {
  /** The digest is that of the replica's last render before the changes. */
  readonly #suspected = new Map<string, { digest: string; sources: readonly ChangedSource[] }>();
  readonly #proven = new Map<string, readonly ChangedSource[]>();

  get footprint(): number {
    return this.#suspected.size + this.#proven.size;
  }

  /** `digest` is that of the replica's latest report, if that still stood. */
  suspect(key: string, digest: string | undefined, source: ChangedSource | undefined): void {
    const entry = this.#suspected.get(key) ?? (digest === undefined ? undefined : { digest, sources: [] });
    if (entry)
      this.#suspected.set(key, source ? { ...entry, sources: joined(entry.sources, [source]) } : entry);
  }

  /** A replica that could not be built has no digest, and settles nothing. */
  rendered(key: string, digest: string | undefined): void {
    const entry = this.#suspected.get(key);
    if (!entry || digest === undefined) return;
    this.#suspected.delete(key);
    if (digest !== entry.digest && entry.sources.length > 0)
      this.#proven.set(key, joined(this.#proven.get(key) ?? [], entry.sources));
  }

  provenFor(replicas: readonly { readonly key: string }[]): SourcesByReplica {
    const found = new Map<string, readonly ChangedSource[]>();
    for (const { key } of this.#proven.size > 0 ? replicas : []) {
      const sources = this.#proven.get(key);
      if (sources) found.set(key, sources);
    }
    return found;
  }

  /** Drops what `provenFor` gave, and keeps whatever has come since. */
  discharge(recorded: SourcesByReplica): void {
    for (const [key, sources] of recorded) {
      const left = this.#proven.get(key)?.filter((source) => !sources.includes(source)) ?? [];
      if (left.length > 0) this.#proven.set(key, left);
      else this.#proven.delete(key);
    }
  }

  forget(key: string): void {
    this.#suspected.delete(key);
    this.#proven.delete(key);
  }
}
