import { LRUCache } from 'lru-cache';
import { messageOf } from '../../api/errors.js';
import type { Discovery, ServedResource } from '../../kube/discovery.js';
import type { Clock } from '../../runtime/clock.js';
import { LookupError, RenderSuspended } from '../environment.js';
import { Deadline } from './deadline.js';
import { notServed } from './failures.js';

const FAILURE_TTL_MS = 2000;

/** Discovery as a render needs it: an answer at once, or a suspension. It holds no tenant's data. */
export class Kinds {
  readonly #discovery: Discovery;
  readonly #clock: Clock;
  readonly #asking = new Map<string, Deadline>();
  readonly #failures = new LRUCache<string, { readonly message: string; readonly at: number }>({ max: 1000 });

  constructor(discovery: Discovery, clock: Clock) {
    this.#discovery = discovery;
    this.#clock = clock;
  }

  resourceOf(apiVersion: string, kind: string): ServedResource {
    const known = this.#discovery.peek(apiVersion, kind);
    if (known === 'not-served') throw notServed();
    if (known !== 'unknown') return known;

    let asking = this.#asking.get(apiVersion);
    const failure = this.#failures.get(apiVersion);
    if (failure && (asking?.waiting === false || this.#clock.monotonic() - failure.at < FAILURE_TTL_MS)) {
      throw new LookupError('transient', `cannot discover ${apiVersion}: ${failure.message}`);
    }
    if (!asking) this.#asking.set(apiVersion, (asking = this.#ask(apiVersion, kind)));
    throw new RenderSuspended(asking.ended);
  }

  forget(apiVersion: string): void {
    this.#discovery.forget(apiVersion);
  }

  stop(): void {
    for (const deadline of this.#asking.values()) deadline.end();
  }

  #ask(apiVersion: string, kind: string): Deadline {
    const fail = (error: unknown): void => {
      this.#failures.set(apiVersion, { message: messageOf(error), at: this.#clock.monotonic() });
    };
    const deadline = new Deadline(this.#clock, fail);
    void this.#discovery
      .find(apiVersion, kind)
      .catch(fail)
      .finally(() => {
        this.#asking.delete(apiVersion);
        deadline.end();
      });
    return deadline;
  }
}
