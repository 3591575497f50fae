import * as comparing from '../../src/standalone/providers/configuration-policy/compare.js';
import * as merging from '../../src/standalone/providers/configuration-policy/merge.js';
import * as objects from '../../src/standalone/providers/configuration-policy/wanted-object.js';
import type { Work } from '../../src/standalone/providers/configuration-policy/work.js';

/** Runs the work to its end, or until it has taken more than `maxSteps`. */
export function finish<T>(work: Work<T>, maxSteps = Infinity): { value: T; steps: number } {
  for (let steps = 0; steps <= maxSteps;) {
    const next = work.next();
    if (next.done) return { value: next.value, steps };
    steps += next.value;
  }
  throw new Error(`more than ${maxSteps} steps`);
}

const atOnce =
  <A extends unknown[], T>(start: (...args: A) => Work<T>) =>
  (...args: A): T =>
    finish(start(...args)).value;

export const matches = atOnce(comparing.matches);
export const merge = atOnce(merging.merge);
export const compareObject = atOnce(objects.compareObject);
export const matchesContent = atOnce(objects.matchesContent);
