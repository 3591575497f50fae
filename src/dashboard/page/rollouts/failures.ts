import type { FailureView, RolloutView } from '../../rollouts/wire.js';
import { el } from '../dom.js';
import { count, counted } from '../format.js';
import type { CellName } from '../view.js';
import { keyed } from '../patch.js';

/** Makes a link that opens the cell's panel. */
export type CellLink = (cell: CellName) => HTMLElement;

const REASONS: Readonly<Record<FailureView['reason'], string>> = {
  NonCompliant: 'Does not comply',
  DeadlineExceeded: 'Missed its deadline',
  TemplateError: 'Template error',
  Unreachable: 'Unreachable',
};
/** The rest are folded away, so that one rollout does not fill the screen. */
const SHOWN_AT_FIRST = 5;

function failureItem(failure: FailureView, isOfSet: boolean, linkTo: CellLink): HTMLElement {
  const { cluster, policy, reason, message } = failure;
  return keyed(
    `${cluster}/${policy}`,
    el(
      'li',
      {},
      el(
        'div',
        {},
        linkTo({ cluster, policy }),
        el('small', {}, REASONS[reason], isOfSet ? ` · ${policy}` : ''),
      ),
      message === undefined
        ? el('p', { class: 'hint' }, 'To see the message, you need get on the replica.')
        : el('p', { class: 'message' }, message),
    ),
  );
}

export function failuresOf(rollout: RolloutView, linkTo: CellLink): HTMLElement | undefined {
  const { failed, failures, hiddenFailures, policySet, rollback, waves } = rollout;
  if (failed === 0) return undefined;
  const items = failures.map((failure) => failureItem(failure, policySet !== undefined, linkTo));
  const [first, folded] = [items.slice(0, SHOWN_AT_FIRST), items.slice(SHOWN_AT_FIRST)];
  const unlisted = failed - failures.length - hiddenFailures;
  const notes = [
    hiddenFailures > 0 &&
      `${count(hiddenFailures)} not shown, because you may not read the cluster or the policy.`,
    unlisted > 0 && `The rollout's status does not list the other ${count(unlisted)}.`,
  ].filter((note) => note !== false);
  // An undo that goes through the waves has failures of its own. Any other keeps those of the revision.
  const title = rollback && waves.length === 0 ? 'The revision had failed on' : 'Failed on';
  return el(
    'div',
    { class: 'failures' },
    el('h4', {}, `${title} ${counted(failed, 'cluster')}`),
    first.length > 0 ? el('ul', {}, ...first) : undefined,
    folded.length > 0
      ? el('details', {}, el('summary', {}, `${count(folded.length)} more`), el('ul', {}, ...folded))
      : undefined,
    notes.length > 0 ? el('p', { class: 'hint' }, notes.join(' ')) : undefined,
  );
}
