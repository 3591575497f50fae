import { setTimeout as delay } from 'node:timers/promises';

interface WaitOptions {
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

const POLL_INTERVAL_MS = 50;

/**
 * Polls until `probe` gives something other than `undefined` or `false`, and returns that.
 * An error from `probe` ends the wait. `what` completes the sentence "Timed out waiting for ...".
 */
export async function waitFor<T>(
  what: string,
  probe: () => T | undefined | false | Promise<T | undefined | false>,
  { timeoutMs = 60_000, signal }: WaitOptions = {},
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  while (true) {
    signal?.throwIfAborted();
    const result = await probe();
    if (result !== undefined && result !== false) return result;
    if (performance.now() >= deadline) throw new Error(`Timed out waiting for ${what}.`);
    await delay(POLL_INTERVAL_MS);
  }
}
