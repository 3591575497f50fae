import type { Condition } from './outcome.js';

/** This many repairs of one object are made at once. */
const FREE_REPAIRS = 5;
/** A repair that lasts this long ends a series. */
const LASTING_MS = 60_000;
const FIRST_WAIT_MS = 10_000;
const LONGEST_WAIT_MS = 300_000;
/** An input may change this often in quick succession. More is taken for policies that feed each other. */
const FREE_CHANGES = 20;

interface Series {
  count: number;
  /** How many repairs in a row have followed a changed input, each soon after the last. */
  changes: number;
  lastAt: number;
  /** A digest of the definition that the last repair followed. */
  definition: string;
  hasComplied: boolean;
  /** The last repair did not last. */
  isUndone: boolean;
  /** What is reported while the next repair waits, and until that repair has lasted a little. */
  violation?: Condition;
}

/** One template's recent repairs, by object. It tells when they do not converge. */
export class RepairLog {
  readonly #series = new Map<string, Series>();

  /** Call it before each evaluation. */
  expire(now: number): void {
    for (const [key, { lastAt, isUndone }] of this.#series)
      if (now - lastAt >= LASTING_MS + (isUndone ? LONGEST_WAIT_MS : 0)) this.#series.delete(key);
  }

  /** Notes that the object needs repair, and returns whether that has to wait. */
  mustWait(key: string, definition: string, now: number): boolean {
    const series = this.#series.get(key);
    if (!series) return false;
    // Following an input that has changed is no repeat. A template that gives a new value each time never complies.
    if (series.hasComplied && series.definition !== definition && series.changes < FREE_CHANGES) {
      const changes = now - series.lastAt < FIRST_WAIT_MS ? series.changes + 1 : 0;
      this.#series.set(key, { ...series, count: 0, changes, definition, violation: undefined });
      return false;
    }
    series.isUndone = true;
    if (series.count < FREE_REPAIRS) return false;
    return (
      now < series.lastAt + Math.min(FIRST_WAIT_MS * 4 ** (series.count - FREE_REPAIRS), LONGEST_WAIT_MS)
    );
  }

  noteViolation(key: string, violation: Condition): void {
    const series = this.#series.get(key);
    if (series) series.violation = violation;
  }

  /** Returns the violation that stands all the same, if the object has been in a loop. */
  noteRepaired(key: string, definition: string, now: number): Condition | undefined {
    const { count = 0, changes = 0, violation } = this.#series.get(key) ?? {};
    this.#series.set(key, {
      count: count + 1,
      changes,
      lastAt: now,
      definition,
      hasComplied: false,
      isUndone: false,
      violation,
    });
    return violation;
  }

  /** Returns the violation that stands all the same, until a repair that had to wait has lasted a little. */
  noteComplies(key: string, now: number): Condition | undefined {
    const series = this.#series.get(key);
    if (!series) return undefined;
    series.hasComplied = true;
    series.isUndone = false;
    if (now - series.lastAt >= FIRST_WAIT_MS) series.violation = undefined;
    return series.violation;
  }
}
