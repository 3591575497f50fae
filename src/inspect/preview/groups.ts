import { compareText } from '../../api/object.js';
import { digestOf } from '../../hub/cached-policy.js';
import type { ShutWindow } from '../../placement/windows/timetable.js';

export const ACTIONS = ['gain', 'change', 'may change', 'lose', 'keep', 'unknown'] as const;
export type DiffAction = (typeof ACTIONS)[number];

const PLACEHOLDER = '<cluster>';

/** What a PolicyRollout would do about a finding. */
export interface Gate {
  /** `namespace/name`. Absent where a rollout is required and there is none. */
  readonly name?: string;
  readonly wave?: string;
  /** The wave's place in the order, from 1. */
  readonly position?: number;
  readonly holds: readonly (
    | 'staged'
    | 'halted'
    | 'rolled-back'
    | 'paused'
    | 'approval'
    | 'removals'
    | 'template-error'
    | 'invalid'
    | 'rollout-required'
  )[];
}

/** The shut maintenance windows that hold a finding. */
export interface WindowGate {
  readonly cause: ShutWindow['cause'];
  readonly names: readonly string[];
  /** Absent where none is in sight. */
  readonly nextOpening?: string;
}

/** What would happen to one policy on one cluster. It holds no secret. */
export interface DiffFinding<Action extends string = DiffAction> {
  /** `namespace/name` of the root, or the bare name of a stray. */
  readonly policy: string;
  readonly action: Action;
  /** In a plan, the policy's template and the object on the cluster. */
  readonly template?: string;
  readonly object?: string;
  readonly notes: readonly string[];
  /** The lines of a unified diff. */
  readonly diff: readonly string[];
  readonly rollout?: Gate;
  readonly window?: WindowGate;
}

/** Where the clusters differ in the unchanged lines of the diff, these are those of one of them. */
export interface Group<Action extends string = DiffAction> extends DiffFinding<Action> {
  readonly clusters: readonly string[];
}

function keyOfFinding({
  policy,
  action,
  template = '',
  object = '',
  notes,
  diff,
  rollout,
  window,
}: DiffFinding<string>): string {
  const changed = diff.filter((line) => !line.startsWith(' '));
  return digestOf([
    policy,
    action,
    template,
    object,
    notes,
    rollout?.wave ?? '',
    window?.names ?? [],
    changed,
  ]);
}

function mapText<A extends string>(
  finding: DiffFinding<A>,
  change: (text: string) => string,
): DiffFinding<A> {
  const { object, notes, diff } = finding;
  return {
    ...finding,
    ...(object && { object: change(object) }),
    notes: notes.map(change),
    diff: diff.map(change),
  };
}

/** Gathers the findings that are the same, or the same but for the cluster's name. It keeps each text once. */
export class Grouping<A extends string = DiffAction> {
  readonly #order: readonly string[];
  readonly #general = new Map<string, DiffFinding<A>>();
  readonly #literal = new Map<string, { readonly general: DiffFinding<A>; readonly clusters: string[] }>();

  /** `order` lists the actions, if they are not those of a diff. */
  constructor(order?: readonly A[]) {
    this.#order = order ?? ACTIONS;
  }

  add(cluster: string, finding: DiffFinding<A>): void {
    const key = keyOfFinding(finding);
    const same = this.#literal.get(key);
    if (same) {
      same.clusters.push(cluster);
      return;
    }
    const name = new RegExp(`(?<![A-Za-z\\d])${cluster.replace(/\W/g, '\\$&')}(?![A-Za-z\\d])`, 'g');
    const own = mapText(finding, (text) => (text.startsWith('@@') ? text : text.replace(name, '\0')));
    const generalKey = keyOfFinding(own);
    const general = this.#general.get(generalKey) ?? own;
    this.#general.set(generalKey, general);
    this.#literal.set(key, { general, clusters: [cluster] });
  }

  /** By policy, then action, then wave, then size. */
  groups(): Group<A>[] {
    const merged = new Map<DiffFinding<A>, string[]>();
    const groups: Group<A>[] = [];
    const named = (general: DiffFinding<A>, name: string): DiffFinding<A> =>
      mapText(general, (text) => text.replaceAll('\0', name));
    for (const { general, clusters } of this.#literal.values()) {
      const [first = ''] = clusters;
      if (clusters.length > 1) groups.push({ ...named(general, first), clusters: clusters.toSorted() });
      else if (merged.has(general)) merged.get(general)?.push(first);
      else merged.set(general, [first]);
    }
    for (const [general, clusters] of merged) {
      const name = clusters.length > 1 ? PLACEHOLDER : clusters.join();
      groups.push({ ...named(general, name), clusters: clusters.sort() });
    }
    return groups.sort(
      (left, right) =>
        compareText(left.policy, right.policy) ||
        this.#order.indexOf(left.action) - this.#order.indexOf(right.action) ||
        (left.rollout?.position ?? 0) - (right.rollout?.position ?? 0) ||
        right.clusters.length - left.clusters.length ||
        compareText(left.clusters[0] ?? '', right.clusters[0] ?? ''),
    );
  }
}
