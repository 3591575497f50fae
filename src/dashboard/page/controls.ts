import { byId, el, fill, glyph, setAttributes, setText, typed } from './dom.js';
import { count } from './format.js';
import { LETTERS, stateOf } from './states.js';
import { amount, type Tally } from './tally.js';
import { filterQuery, NO_FILTER, parseView, RANGES, viewQuery, type View } from './view.js';

const SEARCHES = ['q', 'policy', 'label'] as const;

/** Keeps the URL and the controls in step. */
export class Controls {
  view: View = parseView(new URLSearchParams(location.search));
  readonly #changed: () => void;
  readonly #sort = typed('sort', HTMLSelectElement);
  readonly #chips = LETTERS.map((letter) => {
    const total = el('b');
    const button = el(
      'button',
      { type: 'button' },
      glyph(stateOf(letter)),
      `${stateOf(letter).label} `,
      total,
    );
    button.addEventListener('click', () => {
      const state = LETTERS.filter((one) => this.view.state.includes(one) !== (one === letter));
      this.change({ state: state.join('') });
    });
    return { letter, button, total };
  });
  readonly #ranges = RANGES.map(({ hours, label, name }) => {
    const button = el('button', { type: 'button', title: name }, label);
    button.addEventListener('click', () => this.change({ hours }));
    return { hours, button };
  });
  #typingIn: string | undefined;

  constructor(changed: () => void) {
    this.#changed = changed;
    fill(byId('states'), ...this.#chips.map(({ button }) => button));
    fill(byId('ranges'), ...this.#ranges.map(({ button }) => button));
    for (const field of SEARCHES) {
      const input = typed(field, HTMLInputElement);
      input.addEventListener('input', () => this.change({ [field]: input.value }, field));
    }
    this.#sort.addEventListener('change', () =>
      this.change({ sort: this.#sort.value === 'name' ? 'name' : 'worst' }),
    );
    byId('clear').addEventListener('click', () => {
      this.change(NO_FILTER);
      byId('q').focus();
    });
    byId('close').addEventListener('click', () => this.change({ cell: undefined }));
    addEventListener('keydown', (event) => this.#press(event));
    addEventListener('popstate', () => {
      this.#typingIn = undefined;
      this.#adopt(parseView(new URLSearchParams(location.search)));
    });
    this.#adopt(this.view);
  }

  /** Each change is a step for the back button, but a run of typing in one field is a single step. */
  change(change: Partial<View>, typingIn?: string): void {
    const view = { ...this.view, ...change };
    if (viewQuery(view) === viewQuery(this.view)) return;
    const url = location.pathname + viewQuery(view);
    if (typingIn !== undefined && typingIn === this.#typingIn) history.replaceState(null, '', url);
    else history.pushState(null, '', url);
    this.#typingIn = typingIn;
    this.#adopt(view);
  }

  showTotals(counts: Tally): void {
    for (const { letter, total } of this.#chips) setText(total, count(amount(counts, letter)));
  }

  #adopt(view: View): void {
    this.view = view;
    for (const field of SEARCHES) {
      const input = typed(field, HTMLInputElement);
      if (input.value !== view[field]) input.value = view[field];
    }
    this.#sort.value = view.sort;
    for (const { letter, button } of this.#chips) button.ariaPressed = String(view.state.includes(letter));
    for (const { hours, button } of this.#ranges) button.ariaPressed = String(hours === view.hours);
    setAttributes(byId('export'), { href: `api/export.csv${filterQuery(view)}` });
    byId('clear').hidden = filterQuery(view) === '';
    this.#changed();
  }

  #press(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = event.target instanceof HTMLInputElement;
    if (event.key === '/' && !typing) byId('q').focus();
    else if (event.key === 'Escape' && this.view.cell) this.change({ cell: undefined });
    else if (event.key === 'Enter' && typing && !byId('board').hidden) byId('matrix').focus();
    else return;
    event.preventDefault();
  }
}
