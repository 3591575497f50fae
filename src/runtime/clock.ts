/** `setTimeout` fires at once beyond this, which is under 25 days. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export interface Timer {
  cancel(): void;
}

export interface Clock {
  /** Milliseconds since the Unix epoch. It can jump. */
  now(): number;
  /** Milliseconds from an arbitrary start. It never goes back. */
  monotonic(): number;
  /** Takes a delay of any length. */
  after(delayMs: number, callback: () => void): Timer;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(delayMs, callback) {
    let timeout: NodeJS.Timeout;
    const arm = (remainingMs: number): void => {
      timeout =
        remainingMs > LONGEST_TIMEOUT_MS
          ? setTimeout(arm, LONGEST_TIMEOUT_MS, remainingMs - LONGEST_TIMEOUT_MS)
          : setTimeout(callback, Math.ceil(remainingMs));
    };
    arm(Math.max(delayMs, 0));
    return { cancel: () => clearTimeout(timeout) };
  },
};

/** Resolves after the delay, or as soon as the signal aborts. The caller checks which. */
export function sleep(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      timer.cancel();
      signal.removeEventListener('abort', finish);
      resolve();
    };
    const timer = clock.after(delayMs, finish);
    signal.addEventListener('abort', finish);
  });
}
