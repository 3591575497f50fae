/** Synchronous work that yields wherever it may be paused. */
export type Resumable<T> = Generator<void, T, void>;

/** Decides when one synchronous piece of work takes place. */
export type Schedule = <T>(run: () => T) => Promise<T>;

export function finish<T>(work: Resumable<T>): T {
  for (;;) {
    const piece = work.next();
    if (piece.done) return piece.value;
  }
}

/** Without a schedule, it never pauses. */
export async function finishInPieces<T>(work: Resumable<T>, schedule: Schedule | undefined): Promise<T> {
  if (!schedule) return finish(work);
  for (;;) {
    const piece = await schedule(() => work.next());
    if (piece.done) return piece.value;
  }
}
