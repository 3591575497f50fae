import { RenderSuspended, type RenderEnvironment } from './environment.js';
import type { Bytes } from './go/values/bytes.js';
import { LIMITS } from './limits.js';
import { LimitError, TemplateError } from './template-error.js';

interface Offloaded {
  /** Names the function and all its arguments. */
  readonly key: string;
  /** About how many milliseconds it takes. It is a constant of the arguments, and never measured. */
  readonly cost: number;
  /** Runs off the event loop. It may reject with a `TemplateError`. */
  readonly work: () => Promise<Bytes>;
}

type Outcome = { readonly value: Bytes } | { readonly error: unknown };

/**
 * What makes every run of one render see the same world: one moment in time, the same random bytes in the
 * same order, and the results of the costly work that earlier runs had to stop for.
 */
export class Replay {
  readonly #environment: RenderEnvironment;
  readonly #draws: Uint8Array[] = [];
  readonly #outcomes = new Map<string, Outcome>();
  #now: number | undefined;
  #drawn = 0;
  #calls = 0;
  #cost = 0;

  constructor(environment: RenderEnvironment) {
    this.#environment = environment;
  }

  /** Of all the costly work so far. */
  get cost(): number {
    return this.#cost;
  }

  rewind(): void {
    this.#drawn = this.#calls = 0;
  }

  /** Milliseconds since the Unix epoch. */
  now(): number {
    this.#environment.onUnrepeatable?.();
    return (this.#now ??= this.#environment.now());
  }

  randomBytes(length: number): Uint8Array {
    this.#environment.onUnrepeatable?.();
    let draw = this.#draws[this.#drawn];
    if (draw?.length !== length) this.#draws[this.#drawn] = draw = this.#environment.randomBytes(length);
    this.#drawn++;
    return draw;
  }

  /** The first run to get here stops until the work is done. Two calls in one run are two pieces of work. */
  offload({ key, cost, work }: Offloaded): Bytes {
    this.#environment.onUnrepeatable?.();
    const call = `${this.#calls++}:${key}`;
    const outcome = this.#outcomes.get(call);
    if (outcome && 'value' in outcome) return outcome.value;
    if (outcome) throw outcome.error;

    this.#cost += cost;
    if (this.#cost > LIMITS.costlyWork) {
      throw new LimitError(
        `template limit exceeded: more than ${LIMITS.costlyWork} units of key generation and password hashing`,
      );
    }
    throw new RenderSuspended(this.#perform(call, work));
  }

  async #perform(call: string, work: Offloaded['work']): Promise<void> {
    try {
      this.#outcomes.set(call, { value: await work() });
    } catch (error) {
      this.#outcomes.set(call, {
        error: error instanceof TemplateError ? error : new TemplateError('the computation failed'),
      });
    }
  }
}
