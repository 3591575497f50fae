import type { Clock, Timer } from '../../runtime/clock.js';

/** Most builds cost a fraction of a millisecond. */
const COSTLY_MS = 10;
/** A first build that is slow without being costly is waiting for its own cluster, and must not hold up others. */
const TRIAL_MS = 100;
/** Costly builds get a tenth of the time while other work is waiting, and else nearly all of it. */
const REST_PER_COST = { contended: 9, idle: 0.2 };
const LONGEST_TICK_MS = 50;
/** This many costly builds at once leave the other workers free, and bound the memory that builds hold. */
const MAX_COSTLY_BUILDS = 2;

/** Stands for one version of one root. */
type RootVersion = object;

interface RootQueue {
  /** Replica keys that wait for their turn, with their priority. */
  readonly parked: Map<string, number>;
  /** The one key that may build. */
  admitted: string | undefined;
  trial?: Timer;
  readonly isCostly?: boolean;
}

/** Ends a build that has proved costly while others run. Its key is queued again when its turn comes. */
export class BuildPostponed extends Error {}

function park({ parked }: RootQueue, key: string, priority: number): void {
  parked.set(key, Math.max(priority, parked.get(key) ?? priority));
}

/** The permission to build one replica. */
export interface RenderPermit {
  readonly charge: (costMs: number) => void;
  /** For a build whose write is costly, however cheap its render. */
  readonly markCostly: () => void;
  /** To be called before each piece of work, and before the write. Throws `BuildPostponed`. */
  readonly proceed: () => void;
  /** Ends a cheap permit. A costly one lasts until `end`, so that large writes do not take every worker. */
  readonly finishBuild: () => void;
  /** The build is over, or was not needed. Only the first call counts. */
  readonly end: (built: boolean) => void;
}

interface RenderThrottleOptions {
  readonly clock: Clock;
  readonly requeue: (key: string, priority: number) => void;
  /** Whether any key is waiting for a worker. */
  readonly isContended: () => boolean;
}

/**
 * Keeps a costly template that is bound to thousands of clusters from holding up everyone else. A root builds
 * one replica at a time until a build has proved cheap, and costly roots take turns, with a rest after each.
 */
export class RenderThrottle {
  readonly #options: RenderThrottleOptions;
  readonly #cheap = new WeakSet<RootVersion>();
  /** In the order of their turns. */
  readonly #queues = new Map<RootVersion, RootQueue>();
  /** The cost of builds that has yet to be rested off. */
  #owedMs = 0;
  #rest: Timer | undefined;
  #costlyBuilds = 0;

  constructor(options: RenderThrottleOptions) {
    this.#options = options;
  }

  get footprint(): number {
    return this.#queues.size;
  }

  /** A key that gets no permit is queued again when its turn comes. */
  admit(version: RootVersion, key: string, priority: number): RenderPermit | undefined {
    const queue = this.#queues.get(version);
    if (queue?.isCostly && queue.admitted === key && this.#isFull) queue.admitted = undefined;
    if (queue && queue.admitted !== key) {
      park(queue, key, priority);
      return undefined;
    }
    if (!queue && !this.#cheap.has(version)) {
      const trial = this.#options.clock.after(TRIAL_MS, () => this.release(version));
      this.#queues.set(version, { parked: new Map(), admitted: key, trial });
    }
    return this.#permitFor(version, key, priority, queue?.isCostly === true);
  }

  /** For a key that may have been given its turn, and has no use for it. */
  pass(version: RootVersion, key: string): void {
    this.#end(version, key, undefined);
  }

  /** Lets all of a root version's keys go: it has proved cheap, or has been replaced or removed. */
  release(version: RootVersion): void {
    const queue = this.#queues.get(version);
    queue?.trial?.cancel();
    this.#cheap.add(version);
    this.#queues.delete(version);
    for (const [key, priority] of queue?.parked ?? []) this.#options.requeue(key, priority);
  }

  stop(): void {
    this.#rest?.cancel();
    for (const { trial } of this.#queues.values()) trial?.cancel();
  }

  get #isFull(): boolean {
    return this.#costlyBuilds >= MAX_COSTLY_BUILDS;
  }

  #permitFor(version: RootVersion, key: string, priority: number, isKnownCostly: boolean): RenderPermit {
    let [costMs, ended, isBuilt, isCounted] = [0, false, false, isKnownCostly];
    if (isCounted) this.#costlyBuilds++;
    const end = (built: boolean): void => {
      if (ended) return;
      ended = true;
      if (isCounted) this.#costlyBuilds--;
      this.#end(version, key, built || isBuilt ? costMs : undefined);
      if (isCounted) this.#restIfNeeded();
    };
    const charge = (moreMs: number): void => {
      if ((costMs += moreMs) > COSTLY_MS) this.#queues.get(version)?.trial?.cancel();
    };
    return {
      charge,
      markCostly: () => charge(2 * COSTLY_MS),
      proceed: () => {
        if (isCounted || costMs <= COSTLY_MS) return;
        if (this.#isFull) {
          end(true);
          const queue = this.#queues.get(version);
          if (queue) park(queue, key, priority);
          throw new BuildPostponed();
        }
        isCounted = true;
        this.#costlyBuilds++;
      },
      finishBuild: () => {
        if (ended) return;
        isBuilt = true;
        if (costMs <= COSTLY_MS) end(true);
      },
      end,
    };
  }

  #end(version: RootVersion, key: string, costMs: number | undefined): void {
    const queue = this.#queues.get(version);
    if (costMs !== undefined && costMs > COSTLY_MS) {
      this.#cheap.delete(version);
      this.#queues.delete(version);
      const admitted = queue?.admitted === key ? undefined : queue?.admitted;
      this.#queues.set(version, {
        parked: queue?.parked ?? new Map<string, number>(),
        admitted,
        isCostly: true,
      });
      this.#owedMs += costMs;
      this.#restIfNeeded();
    } else if (queue?.admitted === key) {
      if (costMs === undefined) this.#advance(version, queue);
      else this.release(version);
    }
  }

  #advance(version: RootVersion, queue: RootQueue): void {
    const [next] = queue.parked;
    queue.admitted = next?.[0];
    if (next) {
      queue.parked.delete(next[0]);
      this.#options.requeue(...next);
    } else {
      queue.trial?.cancel();
      this.#queues.delete(version);
    }
  }

  #restIfNeeded(): void {
    if (this.#rest) return;
    const ratio = this.#options.isContended() ? REST_PER_COST.contended : REST_PER_COST.idle;
    const restedOffMs = Math.min(this.#owedMs, LONGEST_TICK_MS / ratio);
    this.#rest = this.#options.clock.after(restedOffMs * ratio, () => {
      this.#rest = undefined;
      this.#owedMs -= restedOffMs;
      const waiting = this.#isFull ? [] : [...this.#queues];
      const [next, another] = waiting.filter(([, queue]) => queue.admitted === undefined);
      if (next && this.#owedMs <= 0) this.#advance(...next);
      if (this.#owedMs > 0 || another) this.#restIfNeeded();
    });
  }
}
