import type { Explanation, Reason, TemplateRead } from '../../inspect/explain/explanation.js';
import type { CellDetail } from '../cell/wire.js';
import { badge, el, glyph, type Child } from './dom.js';
import { moment } from './format.js';
import { lookOfCompliance, stateOfOutcome, type Look } from './states.js';

const EFFECTS: Readonly<Record<Reason['effect'], Look>> = {
  places: { label: 'Places', glyph: '+', tone: 'good' },
  withholds: { label: 'Withholds', glyph: '−', tone: 'warn' },
  modifies: { label: 'Modifies', glyph: '~', tone: 'wait' },
  none: { label: 'No effect', glyph: '·', tone: 'none' },
};
const FOUND: Look = { label: 'Found', glyph: '✓', tone: 'good' };
const MISSING: Look = { label: 'Not found', glyph: '?', tone: 'warn' };

function section(title: string, items: readonly HTMLElement[], whenEmpty?: string): Child {
  if (items.length > 0) return el('section', {}, el('h3', {}, title), el('ul', {}, ...items));
  return whenEmpty && el('section', {}, el('h3', {}, title), el('p', { class: 'muted' }, whenEmpty));
}

function time(value: string | undefined): Child {
  return value && el('time', { datetime: value, title: value }, moment(value));
}

const spread = (...children: readonly Child[]): HTMLElement => el('div', { class: 'spread' }, ...children);

function reason({ effect, topic, text }: Reason): HTMLElement {
  const note = el('small', {}, `${EFFECTS[effect].label} · ${topic}`);
  return el('li', { class: 'reason' }, glyph(EFFECTS[effect]), el('div', {}, el('p', {}, text), note));
}

function template({ name, compliance, error, messages }: Explanation['templates'][number]): HTMLElement {
  return el(
    'li',
    { class: 'template' },
    spread(
      el('h4', {}, name),
      badge(error ? { label: 'Error', glyph: '!', tone: 'fault' } : lookOfCompliance(compliance)),
    ),
    error && el('p', { class: 'message error' }, error),
    ...messages.map((message) =>
      el('div', { class: 'report' }, el('p', { class: 'message' }, message.text), time(message.time)),
    ),
  );
}

function read({ template, kind, namespace, name, selector, key, found }: TemplateRead): HTMLElement {
  const object = [namespace, name || '*'].filter(Boolean).join('/');
  const notes = [key && `key ${key}`, selector && `matching ${selector}`, `for ${template}`].filter(Boolean);
  return el(
    'li',
    {},
    spread(el('span', {}, `${kind} `, el('code', {}, object)), badge(found ? FOUND : MISSING)),
    el('small', {}, notes.join(' · ')),
  );
}

function event(entry: NonNullable<CellDetail['history']>[number]): HTMLElement {
  return el(
    'li',
    {},
    spread(badge(lookOfCompliance(entry.compliance)), time(entry.time)),
    el('p', { class: 'message' }, entry.message),
    el('small', {}, entry.template),
  );
}

export function detailOf({ explanation, history }: CellDetail): Child[] {
  const state = stateOfOutcome(explanation.outcome);
  return [
    el('div', { class: 'outcome', 'data-tone': state.tone }, badge(state), el('p', {}, explanation.summary)),
    section('Templates', explanation.templates.map(template)),
    section('Why', explanation.reasons.map(reason)),
    section('What the templates read', explanation.reads.map(read)),
    section(
      'History',
      history?.map(event) ?? [],
      history ? 'Nothing is recorded yet.' : 'No history database is available.',
    ),
  ];
}
