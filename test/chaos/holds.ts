/** What has been written since a rollout began to hold a replica, and so must not be in it. */
export class Holds {
  /** By the replica's uid. A mark is a revision or a value, which shows the write that content came from. */
  readonly #barred = new Map<string, { readonly replica: string; readonly marks: Set<string> }>();
  readonly #known = new Set<string>();

  get size(): number {
    return this.#barred.size;
  }

  /** A mark that was written before may have got through already, and bars nothing. */
  write(mark: string, held: Iterable<readonly [uid: string, replica: string]>): void {
    if (this.#known.has(mark)) return;
    this.#known.add(mark);
    for (const [uid, replica] of held)
      this.#barred.set(uid, { replica, marks: new Set(this.#barred.get(uid)?.marks).add(mark) });
  }

  bars(uid: string, mark: string): boolean {
    return this.#barred.get(uid)?.marks.has(mark) ?? false;
  }

  release(root: string): void {
    for (const [uid, { replica }] of this.#barred) if (replica.endsWith(`/${root}`)) this.#barred.delete(uid);
  }
}

export const revisionMark = (root: string, revision: unknown): string =>
  `${root} revision ${String(revision)}`;
