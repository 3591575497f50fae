import type { State } from './model.js';
import { noTime, type Micros, type Row } from './outline.js';
import type { Timeline } from './timeline.js';
import { STATES, totalOf } from './wording.js';

/** A cluster stands with a row as it does with the worst of the row's policies, leaving out those it is exempt from. */
export function worstOf(policies: Readonly<Record<State, number>>): State | undefined {
  if (policies.violating > 0) return 'violating';
  if (policies.unknown > 0) return 'unknown';
  if (policies.pending > 0) return 'pending';
  if (policies.compliant > 0) return 'compliant';
  return policies.exempt > 0 ? 'exempt' : undefined;
}

/** Measures how long one cluster is in each state for one row. */
export class RowClock {
  readonly micros: Micros = noTime();
  /** How many of the row's policies are in each state. */
  readonly #policies = noTime();
  readonly #timeline: Timeline | undefined;
  #time = 0;
  #wasExempt = false;

  constructor(timeline?: Timeline) {
    this.#timeline = timeline;
  }

  /** At this time, a policy enters a state (`1`) or leaves it (`-1`). */
  count(time: number, state: State, change: 1 | -1): void {
    const worst = time > this.#time ? worstOf(this.#policies) : undefined;
    if (worst) {
      this.micros[worst] += time - this.#time;
      this.#wasExempt ||= this.#policies.exempt > 0;
      this.#timeline?.add(worst, this.#time, time);
    }
    this.#time = time;
    this.#policies[state] += change;
  }

  addTo(row: Row): void {
    if (totalOf(this.micros) === 0) return;
    for (const state of STATES) row.micros[state] += this.micros[state];
    row.clusters++;
    row.violatingClusters += Number(this.micros.violating > 0);
    row.exemptClusters += Number(this.#wasExempt);
  }
}
