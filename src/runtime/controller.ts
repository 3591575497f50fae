import { messageOf } from '../api/errors.js';
import { isConflict } from '../kube/errors.js';
import { Component, type EventSource, type SubscribeOptions } from './component.js';
import type { Logger } from './logger.js';
import type { Fairness } from './ready-keys.js';
import type { Runtime } from './runtime.js';
import { sharedAbortController } from './signals.js';
import { Tasks } from './tasks.js';
import { WorkQueue, type WorkItem } from './work-queue.js';

/** Reconciles that never wait for I/O run back to back for this long, and then let the event loop turn. */
const SLICE_MS = 10;
/** When every worker is taken, this many more are kept for tenants that have none, since a pass may wait for long. */
const SPARE_WORKERS = 4;

export type Outcome =
  | { readonly kind: 'done' }
  | { readonly kind: 'requeue'; readonly afterMs: number }
  /** Trying again cannot help. The next change to an input queues the key anew. */
  | { readonly kind: 'stalled'; readonly reason: string };

export const DONE: Outcome = { kind: 'done' };

export function requeueAfter(afterMs: number): Outcome {
  return { kind: 'requeue', afterMs };
}

export interface ReconcileContext {
  readonly signal: AbortSignal;
  /** To be handed on to any work that this pass queues. */
  readonly priority: number;
  /** Lets a long pass go on without taking up a worker. The caller must bound the work of such passes. */
  readonly freeWorker: () => void;
}

/** Gets a key and never the event, so lost and repeated events are harmless. A throw means retry. */
export type Reconcile = (key: string, context: ReconcileContext) => Outcome | Promise<Outcome>;

/** A controller that must never exceed its `concurrency` names no tenants. */
interface ControllerOptions extends Fairness {
  readonly name: string;
  readonly reconcile: Reconcile;
  readonly concurrency: number;
  readonly maxBackoffMs?: number;
}

/** Runs the keys of a queue, from its construction until `stop`. */
export class Controller extends Component {
  readonly queue: WorkQueue;
  readonly #runtime: Runtime;
  readonly #options: ControllerOptions;
  readonly #log: Logger;
  readonly #passes: Tasks;
  readonly #abort = sharedAbortController();
  /** Since when each key has been ready, and each pass has been running. */
  readonly #readySince = new Map<string, number>();
  readonly #runningSince = new Map<string, number>();
  /** The running keys that take up no worker. */
  readonly #withoutWorker = new Set<string>();
  readonly #unlist: () => void;
  #adds = 0;
  #retries = 0;
  #scheduled: NodeJS.Immediate | undefined;
  #sliceEnd = 0;
  #lastStall: string | undefined;

  constructor(runtime: Runtime, options: ControllerOptions) {
    super();
    const { name, maxBackoffMs, tenantOf, groupOf } = options;
    this.#runtime = runtime;
    this.#options = options;
    this.#log = runtime.log.child({ controller: name });
    this.#passes = new Tasks(this.#log);
    this.queue = this.counted(
      new WorkQueue({
        clock: runtime.clock,
        maxBackoffMs,
        tenantOf,
        groupOf,
        onReady: (key) => this.#onReady(key),
      }),
    );
    this.#unlist = runtime.metrics.queues.add(name, () => ({
      depth: this.queue.depth,
      adds: this.#adds,
      retries: this.#retries,
      concurrency: options.concurrency,
      runningSeconds: [...this.#runningSince.values()].map(
        (since) => (runtime.clock.monotonic() - since) / 1000,
      ),
    }));
  }

  /** Queues the keys that each event maps to, with the event's priority if it has one, until `stop`. */
  watch<E extends object>(
    source: EventSource<E & { readonly priority?: number }>,
    toKeys: (event: E) => Iterable<string>,
    options?: SubscribeOptions,
  ): void {
    this.listen(
      source,
      (event) => {
        for (const key of toKeys(event)) this.queue.add(key, event.priority);
      },
      options,
    );
  }

  /** Takes no new key, signals the running passes and waits for them. */
  override async stop(): Promise<void> {
    this.queue.close();
    this.#abort.abort();
    await Promise.all([super.stop(), this.#passes.settled()]);
    clearImmediate(this.#scheduled);
    this.#unlist();
  }

  #onReady(key: string): void {
    if (!this.#readySince.has(key)) {
      this.#readySince.set(key, this.#runtime.clock.monotonic());
      this.#adds++;
    }
    this.#schedule();
  }

  #schedule(): void {
    this.#scheduled ??= setImmediate(() => {
      this.#scheduled = undefined;
      this.#sliceEnd = performance.now() + SLICE_MS;
      this.#fillWorkers();
    });
  }

  #fillWorkers(): void {
    while (this.queue.depth > 0) {
      if (performance.now() > this.#sliceEnd) {
        this.#schedule();
        return;
      }
      const item = this.#takeNext();
      if (!item) return;
      this.#passes.add(this.#pass(item));
    }
  }

  #takeNext(): WorkItem | undefined {
    const { concurrency, tenantOf } = this.#options;
    const workers = this.#runningSince.size - this.#withoutWorker.size;
    if (workers < concurrency) return this.queue.take();
    if (!tenantOf || workers >= concurrency + SPARE_WORKERS) return undefined;
    const served = new Set([...this.#runningSince.keys()].map(tenantOf));
    return this.queue.take((tenant) => served.has(tenant));
  }

  async #pass(item: WorkItem): Promise<void> {
    const { clock, metrics } = this.#runtime;
    const { name: controller, reconcile } = this.#options;
    const start = clock.monotonic();
    const waitedMs = start - (this.#readySince.get(item.key) ?? start);
    this.#readySince.delete(item.key);
    this.#runningSince.set(item.key, start);
    let result = 'error';
    try {
      const freeWorker = (): void => {
        this.#withoutWorker.add(item.key);
        this.#schedule();
      };
      const context = { signal: this.#abort.signal, priority: item.priority, freeWorker };
      result = this.#settle(item, await reconcile(item.key, context));
    } catch (error) {
      this.#fail(item, error);
    } finally {
      this.queue.done(item.key);
      this.#runningSince.delete(item.key);
      this.#withoutWorker.delete(item.key);
      metrics.queues.countPass(controller, result, waitedMs, clock.monotonic() - start);
      queueMicrotask(() => this.#fillWorkers());
    }
  }

  #settle({ key, priority }: WorkItem, outcome: Outcome): string {
    this.queue.forget(key);
    switch (outcome.kind) {
      case 'done':
        return 'success';
      case 'requeue':
        this.queue.add(key, priority, outcome.afterMs);
        return 'requeue_after';
      case 'stalled':
        // One cause often stalls thousands of keys in a row.
        this.#log[outcome.reason === this.#lastStall ? 'debug' : 'error'](
          { key, reason: outcome.reason },
          'Cannot go on until something changes',
        );
        this.#lastStall = outcome.reason;
        return 'error';
    }
  }

  #fail(item: WorkItem, error: unknown): void {
    if (this.#abort.signal.aborted) return;
    this.#retries++;
    const failures = this.queue.retry(item);
    // A conflict is routine, and a lasting error is logged ever more rarely.
    const notable = Number.isInteger(Math.log2(failures)) && (failures >= 8 || !isConflict(error));
    this.#log[notable ? 'warn' : 'debug'](
      { key: item.key, failures, error: messageOf(error) },
      'Reconcile failed and will be retried',
    );
  }
}
