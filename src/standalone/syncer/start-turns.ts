import type { Clock } from '../../runtime/clock.js';

export interface Turn {
  /** Says that the work has come a step further, so that it is slow and does not hang. */
  readonly noteProgress: () => void;
  /** It may be called more than once. */
  readonly end: () => void;
}

/** It rejects if the signal aborts. */
export type TakeTurn = (signal: AbortSignal) => Promise<Turn>;

interface TurnLimits {
  readonly atOnce: number;
  readonly limitMs: number;
  /** How long a turn lasts without progress. */
  readonly idleMs?: number;
}

/**
 * Lets a few members at a time do the costly part of their start, in the order in which they asked. All at once,
 * they would make each other's probes time out. A turn ends by itself at its limits, while its work goes on, so
 * a member that hangs holds up the line no longer than that.
 */
export function startTurns(clock: Clock, { atOnce, limitMs, idleMs = limitMs }: TurnLimits): TakeTurn {
  const waiting = new Set<() => void>();
  let running = 0;
  const admit = (): void => {
    for (const begin of waiting) {
      if (running >= atOnce) return;
      waiting.delete(begin);
      begin();
    }
  };
  const beginTurn = (signal: AbortSignal): Turn => {
    const endsAt = clock.monotonic() + limitMs;
    let hasEnded = false;
    const end = (): void => {
      if (hasEnded) return;
      hasEnded = true;
      limit.cancel();
      signal.removeEventListener('abort', end);
      running--;
      admit();
    };
    let limit = clock.after(idleMs, end);
    const noteProgress = (): void => {
      if (hasEnded) return;
      limit.cancel();
      limit = clock.after(Math.min(idleMs, endsAt - clock.monotonic()), end);
    };
    signal.addEventListener('abort', end);
    running++;
    return { noteProgress, end };
  };
  return async (signal) => {
    signal.throwIfAborted();
    const turn = await new Promise<Turn | undefined>((resolve) => {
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
    if (!turn) throw signal.reason;
    return turn;
  };
}
