import { compareText } from '../../api/object.js';
import { digestOf } from '../../hub/cached-policy.js';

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
    | 'paused'
    | 'approval'
    | 'removals'
    | 'template-error'
    | 'invalid'
    | 'rollout-required'
  )[];
}

/** What would happen to one policy on one cluster. It holds no secret. */
export interface DiffFinding {
  /** `namespace/name` of the root, or the bare name of a stray. */
  readonly policy: string;
  readonly action: DiffAction;
  readonly notes: readonly string[];
  /** The lines of a unified diff. */
  readonly diff: readonly string[];
  readonly rollout?: Gate;
}

/** Where the clusters differ in the unchanged lines of the diff, these are those of one of them. */
export interface Group extends DiffFinding {
  readonly clusters: readonly string[];
}

function keyOfFinding({ policy, action, notes, diff, rollout }: DiffFinding): string {
  return digestOf([policy, action, notes, rollout?.wave ?? '', diff.filter((line) => !line.startsWith(' '))]);
}

function mapText(finding: DiffFinding, change: (text: string) => string): DiffFinding {
  return { ...finding, notes: finding.notes.map(change), diff: finding.diff.map(change) };
}

/** Gathers the findings that are the same, or the same but for the cluster's name. It keeps each text once. */
export class Grouping {
  readonly #general = new Map<string, DiffFinding>();
  readonly #literal = new Map<string, { readonly general: DiffFinding; readonly clusters: string[] }>();

  add(cluster: string, finding: DiffFinding): void {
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
  groups(): Group[] {
    const merged = new Map<DiffFinding, string[]>();
    const groups: Group[] = [];
    const named = (general: DiffFinding, name: string): DiffFinding =>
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
        ACTIONS.indexOf(left.action) - ACTIONS.indexOf(right.action) ||
        (left.rollout?.position ?? 0) - (right.rollout?.position ?? 0) ||
        right.clusters.length - left.clusters.length ||
        compareText(left.clusters[0] ?? '', right.clusters[0] ?? ''),
    );
  }
}
