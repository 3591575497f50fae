import type { RolloutList } from '../../rollouts/wire.js';
import { has, recognised, Refused, request } from '../api.js';
import { messageOf } from '../format.js';

const MIN_REST_MS = 2000;
const MAX_REST_MS = 15_000;
/** An answer that took the hub many access reviews is asked for less often. */
const REST_PER_COST = 10;
const TIMEOUT_MS = 15_000;

/** What is known of the rollouts. It is empty before the first answer. */
export interface Loaded {
  readonly list?: RolloutList;
  /** When the list came, if it may have changed unseen since. */
  readonly staleSince?: number;
  /** Why the latest request failed. */
  readonly problem?: string;
}

const isList = (body: unknown): body is RolloutList => has(body, 'rollouts');

async function fetchRollouts(signal: AbortSignal): Promise<RolloutList> {
  const init = { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) };
  return recognised(await (await request('api/rollouts', init)).json(), isList);
}

/** Asks for the rollouts again and again, one request at a time, while it is started and the page is visible. */
export class Poller {
  loaded: Loaded = {};
  readonly #changed: () => void;
  #isStarted = false;
  #loadedAt: number | undefined;
  #request = new AbortController();
  #timer: number | undefined;

  constructor(changed: () => void) {
    this.#changed = changed;
    document.addEventListener('visibilitychange', () => {
      if (!this.#isStarted) return;
      this.#cancel();
      if (document.hidden) return;
      const staleSince = this.#loadedAt ?? Date.now();
      if (Date.now() - staleSince > MAX_REST_MS) this.#report({ ...this.loaded, staleSince });
      void this.#load();
    });
  }

  start(): void {
    if (this.#isStarted) return;
    this.#isStarted = true;
    void this.#load();
  }

  /** It forgets the list, which would be old by the next start. */
  stop(): void {
    if (!this.#isStarted) return;
    this.#isStarted = false;
    this.#cancel();
    this.#report({});
  }

  #cancel(): void {
    this.#request.abort();
    clearTimeout(this.#timer);
  }

  #report(loaded: Loaded): void {
    this.loaded = loaded;
    this.#changed();
  }

  async #load(): Promise<void> {
    const { signal } = (this.#request = new AbortController());
    const started = performance.now();
    const loaded = await fetchRollouts(signal).then(
      (list): Loaded => ({ list }),
      (error: unknown) => this.#afterFailure(error),
    );
    if (signal.aborted) return;
    if (loaded.problem === undefined) this.#loadedAt = Date.now();
    const restMs = Math.min(
      Math.max((performance.now() - started) * REST_PER_COST, MIN_REST_MS),
      MAX_REST_MS,
    );
    this.#timer = setTimeout(() => void this.#load(), restMs);
    this.#report(loaded);
  }

  /** A viewer whom the hub no longer accepts keeps nothing. */
  #afterFailure(error: unknown): Loaded {
    const problem = messageOf(error);
    if (error instanceof Refused && (error.status === 401 || error.status === 403)) return { problem };
    return { list: this.loaded.list, staleSince: this.#loadedAt, problem };
  }
}
