import type { RolloutList, RolloutView } from '../../rollouts/wire.js';
import { el } from '../dom.js';
import { contains } from '../filter.js';
import { count } from '../format.js';
import { keyed } from '../patch.js';
import { placeholder } from '../placeholder.js';
import { cardOf } from './card.js';
import type { CellLink } from './failures.js';

const GROUPS: readonly (readonly [RolloutView['standing'], title: string])[] = [
  ['needs-person', 'Needs a person'],
  ['under-way', 'Under way'],
  ['complete', 'Complete'],
];
const POLICIES_NAMED = 8;

function forbiddenNote(policies: readonly string[]): HTMLElement {
  const rest = policies.length - POLICIES_NAMED;
  const names = policies.slice(0, POLICIES_NAMED).join(', ') + (rest > 0 ? ` and ${count(rest)} more` : '');
  return el(
    'div',
    { class: 'forbidden card' },
    el('h3', {}, `You may not read the rollout${policies.length > 1 ? 's' : ''} of ${names}`),
    el(
      'p',
      { class: 'muted' },
      'Ask for ',
      el('code', {}, 'get'),
      ' on ',
      el('code', {}, 'policyrollouts.policy-propagator.io'),
      " in the policy's namespace.",
    ),
  );
}

function emptyState(isFiltered: boolean): HTMLElement {
  return isFiltered
    ? placeholder(
        'Nothing matches',
        'No rollout governs a policy with such a name, among those that you may read.',
      )
    : placeholder(
        'No rollouts to show',
        'No policy that you may read has one, so their changes are not staged. Create a PolicyRollout beside a policy to send its changes through waves of clusters, and to stop them where they fail.',
      );
}

/**
 * `policy` is a part of a policy's `namespace/name`. The headings and the cards are siblings, so that a card stays the
 * same node when it changes group.
 */
export function listOf(list: RolloutList, policy: string, linkTo: CellLink, now: number): HTMLElement[] {
  const isFiltered = policy.trim() !== '';
  const matches = (key: string): boolean => contains(key, policy);
  const rollouts = list.rollouts.filter(({ policies }) => !isFiltered || policies.some(matches));
  const forbidden = list.forbidden.filter(matches);
  if (rollouts.length + forbidden.length === 0) return [emptyState(isFiltered)];
  const groups = GROUPS.flatMap(([standing, title]) => {
    const members = rollouts.filter((rollout) => rollout.standing === standing);
    const heading = keyed(standing, el('h2', {}, `${title} `, el('span', {}, count(members.length))));
    return members.length > 0 ? [heading, ...members.map((rollout) => cardOf(rollout, linkTo, now))] : [];
  });
  return forbidden.length > 0 ? [forbiddenNote(forbidden), ...groups] : groups;
}
