import type { Clock } from '../../runtime/clock.js';

/** Resolves to the way to end the turn, which may be called more than once. It rejects if the signal aborts. */
export type TakeTurn = (signal: AbortSignal) => Promise<() => void>;

/**
 * Lets a few members at a time do the costly part of their start, in the order in which they asked. All at once,
 * they would make each other's probes time out. A turn ends by itself after `limitMs`, while its work goes on, so
 * a member that hangs holds up the line no longer than that.
 */
export function startTurns(clock: Clock, { atOnce, limitMs }: { atOnce: number; limitMs: number }): TakeTurn {
  const waiting = new Set<() => void>();
  let running = 0;
  const admit = (): void => {
    for (const begin of waiting) {
      if (running >= atOnce) return;
      waiting.delete(begin);
      begin();
    }
  };
  const beginTurn = (signal: AbortSignal): (() => void) => {
    let hasEnded = false;
    const end = (): void => {
      if (hasEnded) return;
      hasEnded = true;
      limit.cancel();
      signal.removeEventListener('abort', end);
      running--;
      admit();
    };
    const limit = clock.after(limitMs, end);
    signal.addEventListener('abort', end);
    running++;
    return end;
  };
  return async (signal) => {
    signal.throwIfAborted();
    const end = await new Promise<(() => void) | undefined>((resolve) => {
      const leave = (): void => {
        waiting.delete(begin);
        resolve(undefined);
      };
      const begin = (): void => {
        signal.removeEventListener('abort', leave);
        resolve(beginTurn(signal));
      };
      signal.addEventListener('abort', leave, { once: true });
      waiting.add(begin);
      admit();
    });
    if (!end) throw signal.reason;
    return end;
  };
}
