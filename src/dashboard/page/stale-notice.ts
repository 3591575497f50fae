import { el, setText } from './dom.js';
import { moment } from './format.js';
import type { Loaded } from './poller.js';

/** Says how old polled data is, whenever it may be out of date. */
export class StaleNotice {
  readonly node: HTMLElement = el('p', { class: 'stale-notice', 'data-tone': 'warn', role: 'alert' });
  readonly #subject: string;

  /** The subject is a plural that begins a sentence, such as `The rollouts`. */
  constructor(subject: string) {
    this.#subject = subject;
  }

  /** `content` shows the data, and has the class `stale` for as long as the notice stands. */
  show(loaded: Loaded<unknown>, content: HTMLElement): void {
    const text = this.#textOf(loaded);
    setText(this.node, text);
    content.classList.toggle('stale', text !== '');
  }

  #textOf({ value, staleSince, problem }: Loaded<unknown>): string {
    if (value === undefined || staleSince === undefined) return '';
    const age = `What you see is from ${moment(staleSince)}, and may be out of date.`;
    return problem === undefined
      ? `${age} Updating…`
      : `${this.#subject} cannot be loaded. ${problem} ${age} Trying again…`;
  }
}
