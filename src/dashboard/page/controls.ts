import { byId, el, fill, glyph, setAttributes, setText, typed } from './dom.js';
import { asksForMark } from './filter.js';
import { count } from './format.js';
import { MARKS } from './marks.js';
import { readSelector } from './selector.js';
import { LETTERS, MARK_LOOKS, stateOf, type Look } from './states.js';
import { amount, type Totals } from './tally.js';
import { filterQuery, NO_FILTER, parseView, RANGES, viewQuery, type View } from './view.js';

const SEARCHES = ['q', 'policy', 'label'] as const;

/** A filter's button, which is also its entry in the legend. */
function chip(look: Look, toggle: () => void): { button: HTMLElement; total: HTMLElement } {
  const total = el('b');
  const button = el('button', { type: 'button' }, glyph(look), `${look.label} `, total);
  button.addEventListener('click', toggle);
  return { button, total };
}

/** Keeps the URL and the controls in step. */
export class Controls {
  view: View = parseView(new URLSearchParams(location.search));
  readonly #changed: () => void;
  readonly #sort = typed('sort', HTMLSelectElement);
  readonly #states = LETTERS.map((letter) => ({
    letter,
    ...chip(stateOf(letter), () => {
      const state = LETTERS.filter((one) => this.view.state.includes(one) !== (one === letter));
      this.change({ state: state.join('') });
    }),
  }));
  readonly #marks = MARKS.map((mark) => ({
    mark,
    ...chip(MARK_LOOKS[mark], () => {
      const marks = MARKS.filter((one) => asksForMark(this.view, one) !== (one === mark));
      this.change({ mark: marks.join(',') });
    }),
  }));
  readonly #ranges = RANGES.map(({ hours, label, name }) => {
    const button = el('button', { type: 'button', title: name }, label);
    button.addEventListener('click', () => this.change({ hours }));
    return { hours, button };
  });
  #typingIn: string | undefined;

  constructor(changed: () => void) {
    this.#changed = changed;
    fill(byId('states'), ...this.#states.map(({ button }) => button));
    fill(byId('marks'), ...this.#marks.map(({ button }) => button));
    for (const { mark, button } of this.#marks) setAttributes(button, { 'data-mark': mark });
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

  showTotals({ states, marks }: Totals): void {
    for (const { letter, total } of this.#states) setText(total, count(amount(states, letter)));
    this.#marks.forEach(({ total }, place) => setText(total, count(marks[place] ?? 0)));
  }

  #adopt(view: View): void {
    this.view = view;
    for (const field of SEARCHES) {
      const input = typed(field, HTMLInputElement);
      if (input.value !== view[field]) input.value = view[field];
    }
    this.#sort.value = view.sort;
    for (const { letter, button } of this.#states) button.ariaPressed = String(view.state.includes(letter));
    for (const { mark, button } of this.#marks) button.ariaPressed = String(asksForMark(view, mark));
    for (const { hours, button } of this.#ranges) button.ariaPressed = String(hours === view.hours);
    const { problem } = readSelector(view.label);
    setText(byId('label-problem'), problem ?? '');
    byId('label').ariaInvalid = String(problem !== undefined);
    byId('export').ariaDisabled = String(problem !== undefined);
    if (problem === undefined) setAttributes(byId('export'), { href: `api/export.csv${filterQuery(view)}` });
    else byId('export').removeAttribute('href');
    byId('clear').hidden = filterQuery(view) === '';
    this.#changed();
  }

  #press(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = event.target instanceof HTMLInputElement;
    const showsMatrix = this.view.tab === 'fleet' && !byId('board').hidden;
    if (event.key === '/' && !typing && showsMatrix) byId('q').focus();
    else if (event.key === 'Escape' && this.view.cell) this.change({ cell: undefined });
    else if (event.key === 'Enter' && typing && showsMatrix) byId('matrix').focus();
    else return;
    event.preventDefault();
  }
}
