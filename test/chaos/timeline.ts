import type { Model } from './model.js';

/** What a step did, if it left the model as it was. */
export type Act =
  | { readonly kind: 'restart' }
  | { readonly kind: 'key rotation' | 'key deletion'; readonly cluster: string }
  | {
      readonly kind: 'wave approval';
      readonly rollout: string;
      readonly uid: string;
      readonly revision: number;
    }
  | { readonly kind: 'removal approval'; readonly rollout: string; readonly clusters: readonly string[] };

interface Step {
  /** As the step left it. */
  readonly model: Model;
  readonly act?: Act;
  /** By `performance.now()`. */
  readonly at: number;
}

/** An act of one kind, with the number of its step. */
type ActAt<K extends Act['kind']> = Act & { readonly kind: K; readonly step: number };

/**
 * Every write of a seed, in order. A step is recorded before its request is sent, and the next only once that has
 * been answered. So whatever is seen during step n follows from steps up to n. Ranges include both of their ends.
 */
export class Timeline {
  readonly #steps: Step[] = [];

  get now(): number {
    return this.#steps.length - 1;
  }

  /** Returns the number of the step, as `act` does. */
  record(model: Model): number {
    return this.#steps.push({ model: model.copy(), at: performance.now() }) - 1;
  }

  act(act: Act): number {
    return this.#steps.push({ model: this.model(this.now), act, at: performance.now() }) - 1;
  }

  /** Makes the present step 0, for an operator that starts now and so cannot see an earlier one. */
  startOver(): void {
    this.#steps.splice(0, this.now);
  }

  model(step: number): Model {
    return this.#steps[step]!.model;
  }

  timeOf(step: number): number {
    return this.#steps[step]!.at;
  }

  models(from = 0, to = this.now): Model[] {
    return this.#steps.slice(from, to + 1).map(({ model }) => model);
  }

  acts<K extends Act['kind']>(kind: K, from: number, to: number): ActAt<K>[] {
    return this.#steps.flatMap(({ act }, step) =>
      act?.kind === kind && step >= from && step <= to ? [{ ...act, step } as ActAt<K>] : [],
    );
  }

  /** The steps in the range whose model passes the test. */
  where(from: number, to: number, test: (model: Model) => boolean): number[] {
    return this.models(from, to).flatMap((model, index) => (test(model) ? [from + index] : []));
  }

  /** The steps that made the change that the test looks for. */
  changes(test: (before: Model, after: Model) => boolean): number[] {
    return this.models(1).flatMap((after, index) => (test(this.model(index), after) ? [index + 1] : []));
  }
}
