import { nameFromKey } from '../../api/object.js';
import type { Placement } from '../../api/placement-spec.js';
import { MAX_RETRY_GAP_MS } from '../../hub/hub-context.js';
import { PlacementBudget, STEPS_PER_MS } from '../../placement/scheduler/budget.js';
import { deciding, type SchedulingDecision, type SchedulingInput } from '../../placement/scheduler/decide.js';
import { sleep } from '../../runtime/clock.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import { restMsAfter } from '../../runtime/duty-cycle.js';
import { finishInPieces } from '../../runtime/resumable.js';
import type { Runtime } from '../../runtime/runtime.js';
import { TimeSlicer } from '../../runtime/time-slicer.js';
import { Priority } from '../../runtime/work-queue.js';
import type { SchedulerPass } from './pass.js';
import { reconcilePlacement } from './reconcile-placement.js';

/** An ordinary Placement takes less, on thousands of clusters too. */
const COSTLY_STEPS = 150_000;
const COSTLY_NAMESPACES_AT_ONCE = 4;
/** A costly Placement rests for this many times its cost, for each costly one in its namespace. */
const REST_PER_COST = { scheduled: 1, misconfigured: 9 } as const;
const LONG_PIECE_MS = 10;
const MAX_REST_MS = 300_000;

class ProvedCostly extends Error {}

/** An edit ends it. */
interface Rest {
  readonly version: string;
  readonly since: number;
  readonly msPerPlacement: number;
}

/** The costly Placements of one namespace. */
interface CostlyQueue {
  readonly rests: Map<string, Rest>;
  /** In the order of their turns. */
  readonly due: Set<string>;
  running?: string;
}

function versionOf(placement: Placement | undefined): string {
  return placement ? `${placement.uid} ${placement.generation}` : '';
}

/**
 * Reconciles Placements. One whose decision proves costly moves to its namespace's queue of costly ones until it proves cheap
 * again, so that it holds up only the other costly ones of that namespace.
 */
export class PlacementRunner extends Component {
  readonly #context: Omit<SchedulerPass, 'signal'>;
  readonly #ordinary: Controller;
  /** Its keys are namespaces. */
  readonly #costly: Controller;
  readonly #costlyQueues = this.counted(new Map<string, CostlyQueue>());
  /** Each has its own, so that costly work cannot use up the slices of ordinary work. */
  readonly #slicers = { ordinary: new TimeSlicer(), costly: new TimeSlicer() };

  constructor(runtime: Runtime, context: Omit<SchedulerPass, 'signal'>) {
    super();
    this.#context = context;
    this.#ordinary = this.own(
      new Controller(runtime, {
        name: 'scheduler',
        // One at a time: two that balance against each other would otherwise swap clusters in step for ever.
        concurrency: 1,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        groupOf: (key) => nameFromKey(key).namespace,
        reconcile: (key, { signal }) => this.#reconcile(key, signal),
      }),
    );
    this.#costly = this.own(
      new Controller(runtime, {
        name: 'scheduler-costly',
        concurrency: COSTLY_NAMESPACES_AT_ONCE,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        reconcile: (namespace, { signal }) => this.#takeTurn(namespace, signal),
      }),
    );
  }

  add(key: string, priority?: number): void {
    this.#ordinary.queue.add(key, priority);
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const waiting = this.#costlyQueues.get(nameFromKey(key).namespace);
    const rest = waiting?.rests.get(key);
    if (waiting?.running === key) return this.#enlist(key);
    if (waiting && rest?.version === this.#versionAt(key)) {
      const restMs = restMsAfter(rest.msPerPlacement, {
        restPerCost: waiting.rests.size,
        maxRestMs: MAX_REST_MS,
      });
      const leftMs = rest.since + restMs - this.#context.clock.monotonic();
      return leftMs > 0 ? requeueAfter(leftMs) : this.#enlist(key);
    }
    // An edit may have made a costly one cheap, and then it need not wait for its turn.
    this.#dismiss(key);
    const decide = (input: SchedulingInput): Promise<SchedulingDecision> =>
      this.#decide(input, new PlacementBudget(), signal, 'ordinary');
    try {
      return await reconcilePlacement({ ...this.#context, signal, decide }, key);
    } catch (error) {
      if (error instanceof ProvedCostly) return this.#enlist(key);
      throw error;
    }
  }

  #enlist(key: string): Outcome {
    const { namespace } = nameFromKey(key);
    const waiting: CostlyQueue = this.#costlyQueues.get(namespace) ?? { rests: new Map(), due: new Set() };
    this.#costlyQueues.set(namespace, waiting);
    if (!waiting.rests.has(key))
      waiting.rests.set(key, { version: this.#versionAt(key), since: -Infinity, msPerPlacement: 0 });
    waiting.due.add(key);
    this.#costly.queue.add(namespace);
    return DONE;
  }

  #dismiss(key: string): void {
    const { namespace } = nameFromKey(key);
    const waiting = this.#costlyQueues.get(namespace);
    waiting?.rests.delete(key);
    waiting?.due.delete(key);
    if (waiting?.rests.size === 0) this.#costlyQueues.delete(namespace);
  }

  #versionAt(key: string): string {
    return versionOf(this.#context.cache.placements.store.get(key));
  }

  async #takeTurn(namespace: string, signal: AbortSignal): Promise<Outcome> {
    const waiting = this.#costlyQueues.get(namespace);
    const [key] = waiting?.due ?? [];
    if (!waiting || key === undefined) return DONE;
    waiting.due.delete(key);
    waiting.running = key;
    try {
      const [outcome, rest] = await this.#reconcileAtLength(key, signal);
      // Whatever came during the pass is judged anew: it may have to rest first, or be ordinary by now.
      if (waiting.due.delete(key)) this.add(key);
      if (outcome.kind === 'requeue') this.#ordinary.queue.add(key, Priority.change, outcome.afterMs);
      if (rest) waiting.rests.set(key, rest);
      else this.#dismiss(key);
    } catch (error) {
      waiting.due.add(key);
      throw error;
    } finally {
      waiting.running = undefined;
    }
    return waiting.due.size > 0 ? requeueAfter(0) : DONE;
  }

  /** There is no rest for one that has proved cheap. */
  async #reconcileAtLength(key: string, signal: AbortSignal): Promise<[Outcome, Rest | undefined]> {
    let rest: Omit<Rest, 'since'> | undefined;
    const decide = async (input: SchedulingInput): Promise<SchedulingDecision> => {
      const budget = new PlacementBudget();
      const decision = await this.#decide(input, budget, signal, 'costly');
      const msPerPlacement = (budget.effort / STEPS_PER_MS) * REST_PER_COST[decision.kind];
      if (budget.effort > COSTLY_STEPS) rest = { version: versionOf(input.placement), msPerPlacement };
      return decision;
    };
    const outcome = await reconcilePlacement({ ...this.#context, signal, decide }, key);
    return [outcome, rest && { ...rest, since: this.#context.clock.monotonic() }];
  }

  async #decide(
    input: SchedulingInput,
    budget: PlacementBudget,
    signal: AbortSignal,
    kind: 'ordinary' | 'costly',
  ): Promise<SchedulingDecision> {
    return finishInPieces(deciding(input, budget), async (run) => {
      signal.throwIfAborted();
      const before = budget.effort;
      const piece = await this.#slicers[kind].run(run);
      // One evaluation cannot be cut up, and without a pause every request of others would wait for one.
      const costMs = (budget.effort - before) / STEPS_PER_MS;
      if (kind === 'costly' && costMs > LONG_PIECE_MS) await sleep(this.#context.clock, costMs, signal);
      if (kind === 'ordinary' && budget.effort > COSTLY_STEPS) throw new ProvedCostly();
      return piece;
    });
  }
}
