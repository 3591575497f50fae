import { LimitError } from './template-error.js';

const MIB = 1024 * 1024;

/** Limits are counted, not timed, so a template has the same outcome on a busy machine. */
export const LIMITS = {
  /** A step stands for about a tenth of a microsecond of work. */
  steps: 1_000_000,
  /** For writing a `{{hub` definition as YAML, and again for reading its result. */
  documentSteps: 10_000_000,
  /** Over all the runs of a render that has to wait for its inputs. */
  stepsWithRestarts: 10_000_000,
  /** Of blocks, expressions and values. It also ends the walk of a value that contains itself. */
  depth: 100,
  stringBytes: 4 * MIB,
  collectionItems: 100_000,
  allocatedBytes: 32 * MIB,
  /** The API server accepts no larger request. */
  outputBytes: 3 * MIB,
  /** Distinct objects and lists, each of which holds a watch open. */
  lookups: 500,
  /** The same, over all the definitions of one replica. */
  policyLookups: 1000,
  /** Of key generation and password hashing, in units of about a millisecond on another thread. */
  costlyWork: 10_000,
  /** The one limit that is timed. A render that passes it is tried again later, and is no template error. */
  wallClockMs: 60_000,
  messageBytes: 1000,
} as const;

export const STEPS_PER_MS = 10_000;

const NATIVE_BYTES_PER_STEP = 64;
const STEPS_PER_ITEM = 2;

function exceeded(what: string): LimitError {
  return new LimitError(`template limit exceeded: ${what}`);
}

export function checkDepth(depth: number): void {
  if (depth > LIMITS.depth) {
    throw exceeded(`more than ${LIMITS.depth} levels of nesting, or a value that contains itself`);
  }
}

/** What one run of a template has used. Work is charged before it is done. */
export class Budget {
  #aside: Budget | undefined;
  readonly #maxSteps: number;
  #steps = 0;
  #spared = 0;
  #allocated = 0;
  #output = 0;
  #lookups: Set<string> | undefined;

  constructor(maxSteps: number = LIMITS.steps) {
    this.#maxSteps = maxSteps;
  }

  get steps(): number {
    return this.#steps;
  }

  /** With those of `aside`. */
  get allSteps(): number {
    return this.#steps + (this.#aside?.steps ?? 0);
  }

  /** With the steps that a cache has spared, so that it does not depend on earlier runs. */
  get nominalSteps(): number {
    return this.#steps + this.#spared + (this.#aside?.nominalSteps ?? 0);
  }

  /** With those of `aside`. */
  get allocatedBytes(): number {
    return this.#allocated + (this.#aside?.allocatedBytes ?? 0);
  }

  get outputBytes(): number {
    return this.#output;
  }

  spare(steps: number): void {
    this.#spared += steps;
  }

  /** For a part of the run that has a limit of its own. */
  aside(maxSteps: number): Budget {
    return (this.#aside = new Budget(maxSteps));
  }

  step(count = 1): void {
    this.#steps += count;
    if (this.#steps > this.#maxSteps) throw exceeded(`more than ${this.#maxSteps} steps`);
  }

  /** One pass of native code over a string. A pass in JavaScript costs `step(length)`. */
  read(length: number): void {
    this.step(length / NATIVE_BYTES_PER_STEP);
  }

  /** A new string of `length` bytes, or that many more on the end of one that is `existing` bytes long. */
  text(length: number, existing = 0): void {
    if (existing + length > LIMITS.stringBytes) {
      throw exceeded(`a string of more than ${LIMITS.stringBytes} bytes`);
    }
    this.#allocated += length;
    if (this.#allocated > LIMITS.allocatedBytes) {
      throw exceeded(`more than ${LIMITS.allocatedBytes} bytes of strings in all`);
    }
    this.read(length);
  }

  /** A new list or map. */
  items(count: number): void {
    if (count > LIMITS.collectionItems) {
      throw exceeded(`a list or map of more than ${LIMITS.collectionItems} items`);
    }
    this.step(count * STEPS_PER_ITEM);
  }

  sort(count: number): void {
    this.step(count * Math.log2(count + 1));
  }

  output(length: number): void {
    this.#output += length;
    if (this.#output > LIMITS.outputBytes) throw exceeded(`more than ${LIMITS.outputBytes} bytes of output`);
  }

  lookup(key: string): void {
    this.#lookups ??= new Set();
    if (this.#lookups.add(key).size > LIMITS.lookups) {
      throw exceeded(`more than ${LIMITS.lookups} different lookups`);
    }
  }
}
