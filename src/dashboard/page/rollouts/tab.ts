import type { RolloutList } from '../../rollouts/wire.js';
import { byId, el, fill, setText } from '../dom.js';
import { patchChildren } from '../patch.js';
import { placeholder } from '../placeholder.js';
import { Poller, type Loaded } from '../poller.js';
import { StaleNotice } from '../stale-notice.js';
import { onPlainClick, type Navigate, type TabContent } from '../tabs.js';
import { viewQuery, type CellName, type View } from '../view.js';
import { listOf } from './list.js';
import { ROLLOUTS } from './source.js';

/** The tab that shows each rollout, and what it waits for. */
export class RolloutsTab implements TabContent {
  readonly #navigate: Navigate;
  readonly #poller = new Poller<RolloutList>(() => this.#draw());
  readonly #notice = new StaleNotice('The rollouts');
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
    fill(byId('rollouts-tab'), this.#notice.node, this.#filter, this.#list);
  }

  show(view: View): void {
    const before = this.#view;
    if (view === before) return;
    this.#view = view;
    this.#poller.start(ROLLOUTS);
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
    this.#notice.show(loaded, this.#list);
    setText(this.#filterText, view.policy);
    this.#filter.hidden = view.policy.trim() === '';

    const hadFocus = this.#list.contains(document.activeElement);
    const card = document.activeElement?.closest('article');
    patchChildren(this.#list, this.#contentOf(loaded, view));
    // What had the focus can go, as a command does once it has been run.
    if (hadFocus && !this.#list.contains(document.activeElement))
      (card?.isConnected ? card : this.#list).focus({ preventScroll: true });
  }

  #contentOf({ value: list, problem }: Loaded<RolloutList>, view: View): HTMLElement[] {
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
