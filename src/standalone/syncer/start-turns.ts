import type { Clock } from '../../runtime/clock.js';

const REMEMBERED_STARTS = 15;
const TIMES_THE_USUAL = 3;

export interface Turn {
  /** Says that the work is done, even if the turn has run out. It may be called more than once. */
  readonly end: () => void;
}

/** It rejects if the signal aborts. A later abort gives up the turn. */
export type TakeTurn = (signal: AbortSignal) => Promise<Turn>;

interface TurnLimits {
  readonly atOnce: number;
  readonly limitMs: number;
  /** How far the limit may grow while all starts are slow. */
  readonly longestMs?: number;
}

/**
 * A member hangs only if it is slow beside the others. If all are slow, the hub or the operator is busy, and
 * letting more in would make that worse.
 */
function limitAfter(durations: readonly number[], { limitMs, longestMs = limitMs }: TurnLimits): number {
  const median = durations.toSorted((left, right) => left - right)[Math.floor(durations.length / 2)] ?? 0;
  return Math.min(Math.max(limitMs, median * TIMES_THE_USUAL), longestMs);
}

/**
 * Lets a few members at a time do the costly part of their start, in the order in which they asked. All at once,
 * they would make each other's probes time out. A turn runs out at its limit, while its work goes on, so a member
 * that hangs holds up the line no longer than that.
 */
export function startTurns(clock: Clock, limits: TurnLimits): TakeTurn {
  const waiting = new Set<() => void>();
  let durations: readonly number[] = [];
  let running = 0;
  const admit = (): void => {
    for (const begin of waiting) {
      if (running >= limits.atOnce) return;
      waiting.delete(begin);
      begin();
    }
  };
  const beginTurn = (signal: AbortSignal): Turn => {
    const beganAt = clock.monotonic();
    let [isHeld, isDone] = [true, false];
    const release = (): void => {
      if (!isHeld) return;
      isHeld = false;
      timer.cancel();
      signal.removeEventListener('abort', release);
      running--;
      admit();
    };
    const checkLimit = (): void => {
      const leftMs = beganAt + limitAfter(durations, limits) - clock.monotonic();
      if (leftMs > 0) timer = clock.after(Math.min(leftMs, limits.limitMs), checkLimit);
      else release();
    };
    let timer = clock.after(limits.limitMs, checkLimit);
    const end = (): void => {
      if (!isDone) durations = [...durations, clock.monotonic() - beganAt].slice(-REMEMBERED_STARTS);
      isDone = true;
      release();
    };
    signal.addEventListener('abort', release);
    running++;
    return { end };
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
