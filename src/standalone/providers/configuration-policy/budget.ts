import { heapSizeOf, mebibytes } from '../../../api/json-size.js';
import { TimeSlicer } from '../../../runtime/time-slicer.js';
import type { Evaluation, MemberReader } from '../provider.js';
import { MemoryPool } from './memory-pool.js';
import type { Work } from './work.js';

const MIB = 2 ** 20;

/** For one evaluation. They are counted, not timed, so a policy has the same outcome on a busy machine. */
export const EVALUATION_LIMITS = {
  targets: 100_000,
  templateSteps: 300_000_000,
  comparisonSteps: 50_000_000,
  dryRuns: 100_000,
  /** Held at once, in rendered definitions, objects that were read by name, and findings. */
  bytes: 96 * MIB,
};

export type EvaluationLimits = Readonly<typeof EVALUATION_LIMITS>;
type Counter = Exclude<keyof EvaluationLimits, 'bytes'>;

/** What each counts, and about how many of them take a millisecond. */
export const COUNTERS: Readonly<Record<Counter, { readonly unit: string; readonly perMs: number }>> = {
  targets: { unit: 'objects or namespaces to check', perMs: 20 },
  templateSteps: { unit: 'template steps', perMs: 10_000 },
  comparisonSteps: { unit: 'comparison steps', perMs: 4000 },
  dryRuns: { unit: 'dry runs', perMs: 1 },
};

/** An evaluation within both of these is small, and waits for no other. */
const SMALL_BYTES = MIB;
const SMALL_COST_MS = 200;
const SHARED_BYTES = 32 * MIB;
const STEPS_PER_PIECE = 2000;
const ITEMS_PER_PIECE = 200;
/** A pass over a value costs one step for this many bytes of its size in memory. */
export const BYTES_PER_STEP = 128;

/** Ends the whole evaluation. Its message holds nothing but the limit. */
export class OverBudget extends Error {
  constructor(limit: string) {
    super(`evaluation limit exceeded: more than ${limit}`);
  }
}

/** What the evaluations of one process share. */
export class Capacity {
  readonly memory = new MemoryPool(SHARED_BYTES);
  readonly smallWork = new TimeSlicer();
  /** Apart from the small, so that each turn of the event loop has time for those. */
  readonly costlyWork = new TimeSlicer();

  constructor(readonly limits: EvaluationLimits = EVALUATION_LIMITS) {}
}

/** What one evaluation has used, and when its work may run. Past a limit, its methods throw `OverBudget`. */
export class EvaluationBudget {
  readonly #spent: Record<Counter, number> = { targets: 0, templateSteps: 0, comparisonSteps: 0, dryRuns: 0 };
  #costMs = 0;
  #heldBytes = 0;
  #keptBytes = 0;
  #isCostly = false;
  #overrun: OverBudget | undefined;

  constructor(
    private readonly capacity: Capacity,
    private readonly evaluation: Pick<Evaluation, 'signal' | 'onCostly'>,
  ) {}

  /** As counted from its work, and never measured. It is 0 for a small evaluation. */
  get costMs(): number {
    return this.#isCostly ? this.#costMs : 0;
  }

  /** Never throws, so it serves where a throw would be taken for a template's error. Call `check` afterwards. */
  note(counter: Counter, count: number): void {
    const { unit, perMs } = COUNTERS[counter];
    const limit = this.capacity.limits[counter];
    this.#spent[counter] += count;
    this.#costMs += count / perMs;
    if (this.#spent[counter] > limit) this.#overrun ??= new OverBudget(`${limit} ${unit}`);
  }

  check(): void {
    if (this.#overrun) throw this.#overrun;
  }

  spend(counter: Counter, count: number): void {
    this.note(counter, count);
    this.check();
  }

  /** Runs a short piece of synchronous work in its turn, also past a limit. */
  async run<T>(work: () => T): Promise<T> {
    if (this.#costMs > SMALL_COST_MS) await this.#turnCostly();
    return (this.#isCostly ? this.capacity.costlyWork : this.capacity.smallWork).run(work);
  }

  /** As `items.map`, in pieces, for reporting on work that has been counted. It also runs past a limit. */
  async map<T, R>(items: readonly T[], change: (item: T) => R, perPiece = ITEMS_PER_PIECE): Promise<R[]> {
    const pieces: R[][] = [];
    for (let start = 0; start < items.length; start += perPiece)
      pieces.push(await this.run(() => items.slice(start, start + perPiece).map(change)));
    return pieces.flat();
  }

  /** Runs work of any length in pieces, and counts its steps. */
  async complete<T>(work: Work<T>): Promise<T> {
    for (;;) {
      let steps = 0;
      const result = await this.run(() => {
        let next = work.next();
        while (!next.done && (steps += next.value) < STEPS_PER_PIECE) next = work.next();
        return next;
      });
      this.spend('comparisonSteps', steps);
      if (result.done) return result.value;
      this.evaluation.signal.throwIfAborted();
    }
  }

  /**
   * Counts what `make` gives until the enclosing `scope` ends. A value that has to wait for memory is dropped, and
   * made again afterwards, or else many waiting evaluations would fill the heap.
   */
  async hold<T>(make: () => Promise<T>): Promise<T> {
    const first = await this.#holdAtOnce(make);
    if (typeof first !== 'number') return first.value;
    await this.#reserve(first);
    const value = await make();
    const bytes = await this.run(() => heapSizeOf(value));
    await this.#reserve(bytes);
    this.#heldBytes += bytes;
    return value;
  }

  /** Counts bytes until the evaluation ends. */
  async keep(bytes: number): Promise<void> {
    await this.#reserve(bytes);
    this.#keptBytes += bytes;
  }

  /** The same reader, which holds each object that it gets by name. */
  holding(reader: MemberReader): MemberReader {
    return {
      get: (resource, name) => this.hold(() => reader.get(resource, name)),
      list: (resource, namespace) => reader.list(resource, namespace),
    };
  }

  /** What `work` holds no longer counts once it ends. */
  async scope<T>(work: () => Promise<T>): Promise<T> {
    const before = this.#heldBytes;
    try {
      return await work();
    } finally {
      this.#heldBytes = before;
      this.capacity.memory.trySet(this, this.#pooledWith(0));
    }
  }

  /** Call it on every path. */
  close(): void {
    this.capacity.memory.trySet(this, 0);
  }

  /** Resolves to the value's size if it has to wait. */
  async #holdAtOnce<T>(make: () => Promise<T>): Promise<{ readonly value: T } | number> {
    const value = await make();
    const bytes = await this.run(() => heapSizeOf(value));
    this.spend('comparisonSteps', bytes / BYTES_PER_STEP);
    const pooled = this.#pooledWithin(bytes);
    if (pooled > 0 && !(this.#isCostly && this.capacity.memory.trySet(this, pooled))) return bytes;
    this.#heldBytes += bytes;
    return { value };
  }

  async #reserve(bytes: number): Promise<void> {
    const pooled = this.#pooledWithin(bytes);
    if (pooled === 0) return;
    // In this order, no evaluation holds shared memory while it waits for its turn on the member.
    await this.#turnCostly();
    await this.capacity.memory.set(this, pooled, this.evaluation.signal);
  }

  /** What the evaluation would need of the shared memory with this much more. */
  #pooledWith(bytes: number): number {
    return Math.max(this.#heldBytes + this.#keptBytes + bytes - SMALL_BYTES, 0);
  }

  #pooledWithin(bytes: number): number {
    const limit = this.capacity.limits.bytes;
    if (this.#heldBytes + this.#keptBytes + bytes > limit)
      this.#overrun ??= new OverBudget(`${mebibytes(limit)} of rendered definitions, objects and findings`);
    this.check();
    return this.#pooledWith(bytes);
  }

  async #turnCostly(): Promise<void> {
    if (this.#isCostly) return;
    this.#isCostly = true;
    await this.evaluation.onCostly?.();
  }
}
