// How clusters stand with policies now, in the report's terms.
import type { State } from '../../../history/report/model.js';
import type { PolicyRow } from '../../fleet/wire.js';
import { bitsAt, hasMark } from '../marks.js';
import { STATES, worstOf } from './report-rules.js';

/** How many clusters, or controls, are in each state. */
export type Counts = Readonly<Record<State, number>>;

export const noCounts = (): Record<State, number> => ({
  compliant: 0,
  violating: 0,
  pending: 0,
  exempt: 0,
  unknown: 0,
});

const VERDICTS: Readonly<Partial<Record<string, State>>> = { c: 'compliant', n: 'violating', p: 'pending' };

/** It is `undefined` for a cluster that is not in scope. */
export function stateOfCell(letter: string, marks: number): State | undefined {
  if (hasMark(marks, 'exempt')) return 'exempt';
  if (letter === '.') return undefined;
  return hasMark(marks, 'unreachable') ? 'unknown' : (VERDICTS[letter] ?? 'unknown');
}

/** A set of states is the sum of their bits, so that a cluster's states with many policies fit in one byte. */
const bitOf = (state: State | undefined): number => (state ? 1 << STATES.indexOf(state) : 0);

const WORST_OF_SET = Array.from({ length: 1 << STATES.length }, (_, set) => {
  const states = noCounts();
  for (const state of STATES) states[state] = set & bitOf(state);
  return worstOf(states);
});

/** Counts clusters by the worst of their states with some policies. One counter serves one state of the fleet. */
export class ClusterCounter {
  readonly #clusters: number;
  readonly #bits = new Map<string, Uint8Array>();
  /** Many controls have the same policies. */
  readonly #counts = new Map<string, Counts>();

  constructor(clusters: number) {
    this.#clusters = clusters;
  }

  count(policies: readonly PolicyRow[]): Counts {
    const key = policies.map((policy) => policy.key).join();
    const counts = this.#counts.get(key) ?? this.#count(policies);
    this.#counts.set(key, counts);
    return counts;
  }

  #count(policies: readonly PolicyRow[]): Counts {
    const sets = new Uint8Array(this.#clusters);
    for (const policy of policies) {
      const bits = this.#bitsOf(policy);
      for (let cluster = 0; cluster < sets.length; cluster++)
        sets[cluster] = (sets[cluster] ?? 0) | (bits[cluster] ?? 0);
    }
    const counts = noCounts();
    for (const set of sets) {
      const worst = WORST_OF_SET[set];
      if (worst) counts[worst]++;
    }
    return counts;
  }

  #bitsOf({ key, cells, marks }: PolicyRow): Uint8Array {
    const bits =
      this.#bits.get(key) ??
      new Uint8Array(this.#clusters).map((_, cluster) =>
        bitOf(stateOfCell(cells[cluster] ?? '.', bitsAt(marks, cluster))),
      );
    this.#bits.set(key, bits);
    return bits;
  }
}
