import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Stoppable } from '../component.js';

export const DURATION_BUCKETS: readonly number[] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

interface MetricConfig<L> {
  readonly name: string;
  readonly help: string;
  readonly labelNames: readonly L[];
  readonly registers: Registry[];
  readonly collect: () => void;
}

/** Declares metrics. A name can be declared again, as by a controller that is started anew, and is then shared. */
export class MetricRegistry {
  readonly registry = new Registry();
  readonly #collectors = new Map<string, Set<() => void>>();

  counter<L extends string>(name: string, help: string, labelNames: readonly L[] = []): Counter<L> {
    const known = this.registry.getSingleMetric<L>(name);
    return known instanceof Counter ? known : new Counter(this.#configOf(name, help, labelNames));
  }

  histogram<L extends string>(
    name: string,
    help: string,
    labelNames: readonly L[] = [],
    buckets = DURATION_BUCKETS,
  ): Histogram<L> {
    const known = this.registry.getSingleMetric<L>(name);
    if (known instanceof Histogram) return known;
    return new Histogram({ ...this.#configOf(name, help, labelNames), buckets: [...buckets] });
  }

  /** Until it is stopped, `read` sets its series afresh at each scrape, so none outlives its subject. */
  gauge<L extends string>(
    name: string,
    help: string,
    labelNames: readonly L[],
    read: (gauge: Gauge<L>) => void,
  ): Stoppable {
    const known = this.registry.getSingleMetric<L>(name);
    const gauge = known instanceof Gauge ? known : new Gauge(this.#configOf(name, help, labelNames));
    return this.#collect(name, () => read(gauge));
  }

  /** As `gauge`, for a count that is kept elsewhere. */
  total<L extends string>(
    name: string,
    help: string,
    labelNames: readonly L[],
    read: (counter: Counter<L>) => void,
  ): Stoppable {
    const counter = this.counter(name, help, labelNames);
    return this.#collect(name, () => read(counter));
  }

  /** Prometheus text. Consumers filter it by line, and expect `le` as the last label. */
  async text(): Promise<string> {
    return (await this.registry.metrics()).replace(/^(\w+)\{(le="[^"]*"),(.*)\}/gm, '$1{$3,$2}');
  }

  #collect(name: string, collector: () => void): Stoppable {
    const collectors = this.#collectors.get(name) ?? new Set();
    this.#collectors.set(name, collectors.add(collector));
    return { stop: () => collectors.delete(collector) };
  }

  #configOf<L extends string>(name: string, help: string, labelNames: readonly L[]): MetricConfig<L> {
    const collect = (): void => {
      const collectors = this.#collectors.get(name);
      if (collectors) this.registry.getSingleMetric(name)?.reset();
      for (const collector of collectors ?? []) collector();
    };
    return { name, help, labelNames, registers: [this.registry], collect };
  }
}
