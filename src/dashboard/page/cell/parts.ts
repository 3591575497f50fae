// The pieces that the sections of the panel share.
import type { Right } from '../../../inspect/explain/explanation.js';
import { el, type Child } from '../dom.js';
import { exactMoment } from '../format.js';

export const spread = (...children: readonly Child[]): HTMLElement =>
  el('div', { class: 'spread' }, ...children);

export const muted = (...children: readonly Child[]): HTMLElement => el('p', { class: 'muted' }, ...children);

export function section(title: string, ...children: readonly Child[]): HTMLElement {
  return el('section', { class: 'stack' }, el('h3', {}, title), ...children);
}

/** Nothing, if there are no items. */
export function listSection(title: string, items: readonly HTMLElement[]): Child {
  return items.length > 0 ? section(title, el('ul', {}, ...items)) : undefined;
}

/** `key` lets a `Region` keep it open when it is drawn again. */
export function folded(key: string, summary: string, ...children: readonly Child[]): HTMLElement {
  return el(
    'details',
    { 'data-key': key },
    el('summary', { 'data-key': `${key} summary` }, summary),
    ...children,
  );
}

export function time(value: string | undefined): Child {
  return value && el('time', { datetime: value, title: value }, exactMoment(value));
}

export function right({ verb, resource, namespace, name }: Right): HTMLElement {
  return el(
    'span',
    { class: 'right' },
    el('code', {}, [verb, resource, name].filter(Boolean).join(' ')),
    namespace && ` in the namespace ${namespace}`,
  );
}
