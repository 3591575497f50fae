import type { KubeClient } from '../kube/client.js';
import { isRefused } from '../kube/errors.js';
import { sleep, type Clock } from './clock.js';
import { withChildAbort } from './signals.js';

const PROBE_INTERVAL_MS = 500;
const PROBE_TIMEOUT_MS = 5000;

/**
 * Tells those who are backing off that the API server is back. One probe serves all of them, so watches
 * resume promptly after an outage without each one polling through it.
 */
export class OutageMonitor {
  readonly #client: KubeClient;
  readonly #clock: Clock;
  readonly #listeners = new Set<() => void>();
  readonly #abort = new AbortController();
  #probing: Promise<void> | undefined;

  constructor(client: KubeClient, clock: Clock) {
    this.#client = client;
    this.#clock = clock;
  }

  /** Calls the listener if the server is seen unready and then ready. Returns the way to stop listening. */
  onRecovery(listener: () => void): () => void {
    this.#listeners.add(listener);
    this.#probing ??= this.#probe().finally(() => (this.#probing = undefined));
    return () => this.#listeners.delete(listener);
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#probing;
  }

  async #probe(): Promise<void> {
    const { signal } = this.#abort;
    let wasReady = true;
    while (this.#listeners.size > 0 && !signal.aborted) {
      const ready = await this.#isReady();
      if (ready && !wasReady) for (const listener of [...this.#listeners]) listener();
      wasReady = ready;
      await sleep(this.#clock, ready ? 4 * PROBE_INTERVAL_MS : PROBE_INTERVAL_MS, signal);
    }
  }

  #isReady(): Promise<boolean> {
    return withChildAbort(this.#abort.signal, async (probe) => {
      const timer = this.#clock.after(PROBE_TIMEOUT_MS, () => probe.abort());
      try {
        await this.#client.text('/readyz', { signal: probe.signal });
        return true;
      } catch (error) {
        return isRefused(error);
      } finally {
        timer.cancel();
      }
    });
  }
}
