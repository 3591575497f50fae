import { nameFromKey } from '../../api/object.js';
import { MOST_COMBINATIONS } from '../database/report-views.js';
import type { Classification, ReportFilter } from './model.js';

export const UNCLASSIFIED: Classification = { standards: [], categories: [], controls: [] };

/** One place in the report's outline. A part is empty where the policy gives none. */
export type ControlPath = readonly [standard: string, category: string, control: string];

/** Whether a name begins with these whole words, in any case. `AC-6` finds `AC-6 Least Privilege` and not `AC-60`. */
export function startsWithWords(name: string, words: string): boolean {
  const [whole, start] = [name.toLowerCase(), words.toLowerCase()];
  if (!whole.startsWith(start)) return false;
  return !/^[\p{L}\p{N}]{2}$/u.test(whole.slice(start.length - 1, start.length + 1));
}

export function isPolicyNamed(key: string, name: string): boolean {
  return name === key || name === nameFromKey(key).name;
}

export function hasTooManyCombinations({ standards, categories, controls }: Classification): boolean {
  return (
    [standards, categories, controls].reduce((product, list) => product * Math.max(list.length, 1), 1) >
    MOST_COMBINATIONS
  );
}

const orNone = (names: readonly string[]): string[] => (names.length > 0 ? [...new Set(names)] : ['']);

/**
 * The annotations do not say which control belongs to which category. A control such as `AC-6` goes under the
 * policy's categories whose first word is `AC`, and under all of them if there is none.
 */
function categoryControlPairs({ categories, controls }: Classification): (readonly [string, string])[] {
  const all = orNone(categories);
  const pairs = orNone(controls).flatMap((control) => {
    const own = all.filter((category) => category.split(' ', 1)[0] === control.split('-', 1)[0]);
    return (own.length > 0 ? own : all).map((category) => [category, control] as const);
  });
  const paired = new Set(pairs.map(([category]) => category));
  return [...pairs, ...all.flatMap((category) => (paired.has(category) ? [] : [[category, ''] as const]))];
}

/** The places under which a policy is counted, of those that the filter allows. */
export function pathsOf(classification: Classification, filter: ReportFilter): ControlPath[] {
  const lists = hasTooManyCombinations(classification) ? UNCLASSIFIED : classification;
  const allows = (wanted: readonly string[], name: string): boolean =>
    wanted.length === 0 || wanted.some((words) => startsWithWords(name, words));
  const pairs = categoryControlPairs(lists).filter(
    ([category, control]) => allows(filter.categories, category) && allows(filter.controls, control),
  );
  return orNone(lists.standards)
    .filter((standard) => allows(filter.standards, standard))
    .flatMap((standard) => pairs.map(([category, control]) => [standard, category, control] as const));
}
