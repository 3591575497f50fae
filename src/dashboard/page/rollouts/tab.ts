import { byId, el, fill, setText } from '../dom.js';
import { moment } from '../format.js';
import { onPlainClick, type Navigate, type TabContent } from '../tabs.js';
import { viewQuery, type CellName, type View } from '../view.js';
import { listOf, placeholder } from './list.js';
import { patchChildren } from './patch.js';
import { Poller, type Loaded } from './poller.js';

function warningOf({ list, staleSince, problem }: Loaded): string {
  if (list === undefined || staleSince === undefined) return '';
  const age = `What you see is from ${moment(staleSince)}, and may be out of date.`;
  return problem === undefined
    ? `${age} Updating…`
    : `The rollouts cannot be loaded. ${problem} ${age} Trying again…`;
}

/** The tab that shows each rollout, and what it waits for. */
export class RolloutsTab implements TabContent {
  readonly #navigate: Navigate;
  readonly #poller = new Poller(() => this.#draw());
  readonly #warning = el('p', { class: 'warning', 'data-tone': 'warn', role: 'alert' });
  readonly #filterText = el('b');
  readonly #filter: HTMLElement;
  readonly #list = el('div', { class: 'rollouts', tabindex: -1 });
  #view: View | undefined;
  /** The link that opened the panel. */
  #opener: HTMLElement | undefined;

  constructor(navigate: Navigate) {
    this.#navigate = navigate;
    const clear = el('button', { type: 'button' }, 'Show all rollouts');
    clear.addEventListener('click', () => {
      navigate({ policy: '' });
      this.#list.focus();
    });
    this.#filter = el(
      'p',
      { class: 'filter' },
      el('span', {}, 'Only policies that match ', this.#filterText),
      clear,
    );
    fill(byId('rollouts-tab'), this.#warning, this.#filter, this.#list);
  }

  show(view: View): void {
    const before = this.#view;
    if (view === before) return;
    this.#view = view;
    this.#poller.start();
    this.#draw();
    if (before?.cell && !view.cell) this.#opener?.focus();
  }

  hide(): void {
    this.#poller.stop();
    this.#view = undefined;
  }

  #draw(): void {
    const [view, { loaded }] = [this.#view, this.#poller];
    if (view === undefined) return;
    const warning = warningOf(loaded);
    setText(this.#warning, warning);
    this.#list.classList.toggle('stale', warning !== '');
    setText(this.#filterText, view.policy);
    this.#filter.hidden = view.policy.trim() === '';

    const hadFocus = this.#list.contains(document.activeElement);
    const card = document.activeElement?.closest('article');
    patchChildren(this.#list, this.#contentOf(loaded, view));
    // What had the focus can go, as a command does once it has been run.
    if (hadFocus && !this.#list.contains(document.activeElement))
      (card?.isConnected ? card : this.#list).focus({ preventScroll: true });
  }

  #contentOf({ list, problem }: Loaded, view: View): HTMLElement[] {
    if (list) return listOf(list, view.policy, (cell) => this.#linkTo(cell, view), Date.now());
    if (problem === undefined) return [el('p', { class: 'centre muted', role: 'status' }, 'Loading…')];
    return [
      el('div', { role: 'alert' }, placeholder('The rollouts cannot be loaded', `${problem} Trying again…`)),
    ];
  }

  #linkTo(cell: CellName, view: View): HTMLElement {
    const link = el('a', { href: location.pathname + viewQuery({ ...view, cell }) }, cell.cluster);
    return onPlainClick(link, () => {
      this.#opener = link;
      this.#navigate({ cell });
    });
  }
}
