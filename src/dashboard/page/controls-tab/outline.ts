// Joins the live matrix and a period's summary into the lines that the tab shows.
import type { Seconds } from '../../../history/report/model.js';
import type { Summary } from '../../controls/wire.js';
import type { PolicyRow } from '../../fleet/wire.js';
import type { PageFleet } from '../filter.js';
import { namesIn, type ControlsChoice } from './choice.js';
import { ClusterCounter, noCounts, type Counts } from './present.js';
import { compareRowNames, NO_FILTER, pathsOf, STATES, UNCLASSIFIED, worstOf } from './report-rules.js';

export interface Line {
  /** It is empty where the policies give none. */
  readonly name: string;
  readonly now: Counts;
  /** It is `undefined` without a summary, and for a line that had no time in scope. */
  readonly period: Seconds | undefined;
}

export interface PolicyLine extends Line {
  /** It is `undefined` for a policy that was under the control in the period, and no longer is. */
  readonly row: PolicyRow | undefined;
}

export interface ControlLine extends Line {
  readonly policies: readonly PolicyLine[];
}

export interface CategoryLine extends Line {
  readonly controls: readonly ControlLine[];
}

export interface StandardLine extends Line {
  readonly categories: readonly CategoryLine[];
}

/** A standard, category or control while the outline is being gathered. */
class Entry {
  readonly policies = new Map<string, PolicyRow>();
  policiesInPeriod: readonly string[] = [];
  period: Seconds | undefined;
  readonly #children = new Map<string, Entry>();

  child(name: string): Entry {
    const child = this.#children.get(name) ?? new Entry();
    this.#children.set(name, child);
    return child;
  }

  children(): [name: string, entry: Entry][] {
    return [...this.#children].sort(([left], [right]) => compareRowNames(left, right));
  }
}

function addPresent(top: Entry, { policies }: PageFleet, { standard, control }: ControlsChoice): void {
  const filter = { ...NO_FILTER, standards: namesIn(standard), controls: namesIn(control) };
  for (const policy of policies) {
    for (const path of pathsOf(policy.classification ?? UNCLASSIFIED, filter)) {
      let entry = top;
      for (const name of path) {
        entry = entry.child(name);
        entry.policies.set(policy.key, policy);
      }
    }
  }
}

function addPeriod(top: Entry, { standards }: Summary): void {
  const add = (parent: Entry, name: string, seconds: Seconds): Entry => {
    const entry = parent.child(name);
    entry.period = seconds;
    return entry;
  };
  for (const { standard, seconds, categories } of standards) {
    const standardEntry = add(top, standard, seconds);
    for (const { category, seconds, controls } of categories) {
      const categoryEntry = add(standardEntry, category, seconds);
      for (const { control, seconds, policies } of controls)
        add(categoryEntry, control, seconds).policiesInPeriod = policies;
    }
  }
}

/** It has what matches the search now, and all of the summary, which must be for the same search. */
export function outlineOf(
  fleet: PageFleet,
  choice: ControlsChoice,
  summary: Summary | undefined,
): StandardLine[] {
  const top = new Entry();
  addPresent(top, fleet, choice);
  if (summary) addPeriod(top, summary);

  const counter = new ClusterCounter(fleet.clusters.length);
  const periods = new Map(summary?.policies.map(({ policy, seconds }) => [policy, seconds]));
  const lineOf = (name: string, { policies, period }: Entry): Line => ({
    name,
    now: counter.count([...policies.values()]),
    period,
  });
  const policiesOf = ({ policies, policiesInPeriod }: Entry): PolicyLine[] =>
    [...new Set([...policies.keys(), ...policiesInPeriod])].map((name) => {
      const row = policies.get(name);
      return { name, row, now: counter.count(row ? [row] : []), period: periods.get(name) };
    });
  return top.children().map(([name, standard]) => ({
    ...lineOf(name, standard),
    categories: standard.children().map(([name, category]) => ({
      ...lineOf(name, category),
      controls: category
        .children()
        .map(([name, control]) => ({ ...lineOf(name, control), policies: policiesOf(control) })),
    })),
  }));
}

/**
 * Counts the named controls that have clusters in scope, each by the worst state of its clusters. A control counts
 * once in each of its standards, however many categories it is under.
 */
export function countControls(standards: readonly StandardLine[]): Counts {
  const counts = noCounts();
  for (const { categories } of standards) {
    const clustersByControl = new Map<string, ReturnType<typeof noCounts>>();
    for (const { name, now } of categories.flatMap(({ controls }) => controls)) {
      const clusters = clustersByControl.get(name) ?? noCounts();
      for (const state of STATES) clusters[state] += now[state];
      if (name !== '') clustersByControl.set(name, clusters);
    }
    for (const clusters of clustersByControl.values()) {
      const worst = worstOf(clusters);
      if (worst) counts[worst]++;
    }
  }
  return counts;
}
