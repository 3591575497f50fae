import { el, fill, setAttributes } from '../dom.js';
import { downloadOnClick } from '../download.js';
import type { Navigate } from '../tabs.js';
import { hasDates, lastDays, PERIOD_DAYS, reportQuery, type ControlsChoice } from './choice.js';

const FIELDS = ['standard', 'control', 'from', 'to'] as const;
const FORMATS = ['html', 'csv', 'json'] as const;

function input(type: 'search' | 'date', label: string, placeholder = ''): HTMLInputElement {
  const node = document.createElement('input');
  setAttributes(node, { type, placeholder, 'aria-label': label, autocomplete: 'off', spellcheck: 'false' });
  return node;
}

function button(label: string, title: string, action: () => void): HTMLElement {
  const node = el('button', { type: 'button', title }, label);
  node.addEventListener('click', action);
  return node;
}

function downloadLink(format: string): HTMLAnchorElement {
  const [link, name] = [document.createElement('a'), format.toUpperCase()];
  setAttributes(link, { class: 'button', 'aria-label': `Download the report as ${name}` });
  downloadOnClick(link);
  return fill(link, name);
}

/** The search, the period and the downloads. */
export class Toolbar {
  readonly node: HTMLElement;
  readonly #inputs = {
    standard: input('search', 'Search standards', 'Standard, as NIST'),
    control: input('search', 'Search controls', 'Controls, as AC-6, CM-2'),
    from: input('date', 'First day, in UTC'),
    to: input('date', 'Last day, in UTC'),
  };
  readonly #lengths: readonly { readonly days: number; readonly button: HTMLElement }[];
  readonly #byDates: HTMLElement;
  readonly #dates = el('div', { class: 'dates' }, this.#inputs.from, 'to', this.#inputs.to);
  readonly #downloads = FORMATS.map((format) => ({ format, link: downloadLink(format) }));
  readonly #forHistory: HTMLElement;
  #choice: ControlsChoice | undefined;

  constructor(navigate: Navigate) {
    for (const field of FIELDS) {
      const node = this.#inputs[field];
      node.addEventListener('input', () => {
        // A date has no value while a part of it is being typed.
        if (node.type !== 'date' || node.value !== '') navigate({ [field]: node.value }, field);
      });
    }
    for (const node of [this.#inputs.from, this.#inputs.to]) node.max = '9998-12-31';
    this.#lengths = PERIOD_DAYS.map((days) => ({
      days,
      button: button(`${days}d`, `Last ${days} days`, () => navigate({ days, from: '', to: '' })),
    }));
    this.#byDates = button('Dates', 'Choose the first and the last day', () => {
      if (this.#choice && !hasDates(this.#choice)) navigate(lastDays(this.#choice.days, Date.now()));
    });
    const periods = [...this.#lengths.map(({ button }) => button), this.#byDates];
    this.#forHistory = el(
      'div',
      { class: 'for-history' },
      el('div', { class: 'lengths', role: 'group', 'aria-label': 'Period' }, ...periods),
      this.#dates,
      el(
        'div',
        { class: 'downloads' },
        el('span', { class: 'muted' }, 'Download report'),
        ...this.#downloads.map(({ link }) => link),
      ),
    );
    const search = el('div', { role: 'search' }, this.#inputs.standard, this.#inputs.control);
    this.node = el('div', { class: 'choices' }, search, this.#forHistory);
  }

  show(choice: ControlsChoice): void {
    this.#choice = choice;
    for (const field of FIELDS) {
      if (this.#inputs[field].value !== choice[field]) this.#inputs[field].value = choice[field];
    }
    const isByDates = hasDates(choice);
    for (const { days, button } of this.#lengths)
      button.ariaPressed = String(!isByDates && days === choice.days);
    this.#byDates.ariaPressed = String(isByDates);
    this.#dates.hidden = !isByDates;
    for (const { format, link } of this.#downloads) link.href = `api/report.${format}?${reportQuery(choice)}`;
  }

  /** Without a history there is no period to choose, and nothing to download. */
  offerHistory(isOffered: boolean): void {
    this.#forHistory.hidden = !isOffered;
  }
}
