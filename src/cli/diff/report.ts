// The words that all of diff's formats share.
import { POLICIES } from '../../api/resources.js';
import type { Differences } from '../../inspect/preview/differences.js';
import { ACTIONS, type DiffAction, type Group } from '../../inspect/preview/groups.js';
import type { ObjectChange } from '../../inspect/preview/object-changes.js';
import type { Style } from '../terminal.js';

export interface Report extends Differences {
  /** What was compared with what. It holds none of a user's text. */
  readonly compared: string;
}

interface Words {
  readonly heading: string;
  readonly total: string;
  readonly style: Style;
}

export const WORDS: Readonly<Record<DiffAction, Words>> = {
  gain: { heading: 'would be added to', total: 'to add', style: 'green' },
  change: { heading: 'would change on', total: 'to change', style: 'yellow' },
  'may change': { heading: 'may change on', total: 'that may change', style: 'yellow' },
  lose: { heading: 'would be removed from', total: 'to remove', style: 'red' },
  keep: { heading: 'would be kept as it is on', total: 'to keep', style: 'magenta' },
  unknown: { heading: 'cannot be previewed for', total: 'unknown', style: 'magenta' },
};

export const OBJECT_WORDS: Readonly<Record<ObjectChange['action'], Words>> = {
  add: { heading: 'is added', total: 'added', style: 'green' },
  change: { heading: 'is changed', total: 'changed', style: 'yellow' },
  delete: { heading: 'is deleted', total: 'deleted', style: 'red' },
};

/** For a heading, such as ` (held until 2027-01-04T01:00:00Z)`. It holds none of a user's text. */
export function holdText({ rollout, window }: Pick<Group, 'rollout' | 'window'>): string {
  if (rollout?.holds.includes('rolled-back')) return ' (rolled back)';
  if (!window) return '';
  return window.nextOpening ? ` (held until ${window.nextOpening})` : ' (held by a maintenance window)';
}

export function totalOf(groups: readonly Group[], action: DiffAction): number {
  return groups.reduce((sum, group) => sum + (group.action === action ? group.clusters.length : 0), 0);
}

export function differs({ groups, objects = [] }: Differences): boolean {
  return groups.length + objects.length > 0;
}

/** A sentence for the objects and one for the replicas, where any differ. */
export function totalLines({ groups, objects = [] }: Differences): string[] {
  const line = (lead: string, totals: readonly (readonly [number, Words])[]): string[] => {
    const parts = totals.filter(([count]) => count > 0).map(([count, { total }]) => `${count} ${total}`);
    return parts.length > 0 ? [`${lead}: ${parts.join(', ')}.`] : [];
  };
  const countOf = (action: string): number => objects.filter((object) => object.action === action).length;
  return [
    ...line(
      'Objects',
      Object.entries(OBJECT_WORDS).map(([action, words]) => [countOf(action), words]),
    ),
    ...line(
      'Replicas',
      ACTIONS.map((action) => [totalOf(groups, action), WORDS[action]]),
    ),
  ];
}

/** What to show under an object's heading. A new policy is not shown twice where its replicas show all of it. */
export function bodyOf(
  { kind, name, action, diff }: ObjectChange,
  groups: readonly Group[],
): { notes: string[]; diff: readonly string[] } {
  if (
    kind === POLICIES.kind &&
    action === 'add' &&
    groups.some((group) => group.policy === name && group.action === 'gain')
  )
    return { notes: ['its replicas show its lines'], diff: [] };
  return { notes: diff.length === 0 ? ['only masked values change'] : [], diff };
}
