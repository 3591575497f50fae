import { el } from './dom.js';

/** Stands where a tab has nothing to list. */
export function placeholder(title: string, advice: string): HTMLElement {
  return el('div', { class: 'centre card' }, el('h3', {}, title), el('p', { class: 'muted' }, advice));
}
