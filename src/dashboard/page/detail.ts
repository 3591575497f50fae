import type { Explanation, NextStep, Reason, TemplateRead } from '../../inspect/explain/explanation.js';
import type { CellDetail } from '../cell/wire.js';
import { differencesSection } from './cell/differences.js';
import { folded, listSection, right, section, spread, time } from './cell/parts.js';
import { commandToCopy } from './command.js';
import { badge, el, glyph, type Child } from './dom.js';
import { counted } from './format.js';
import { LETTERS, lookOfCell, lookOfCompliance, MARK_LOOKS, stateOf, type Look } from './states.js';

type PresentState = Omit<CellDetail, 'violations' | 'history'>;

const EFFECTS: Readonly<Record<Reason['effect'], Look>> = {
  places: { label: 'Places', glyph: '+', tone: 'good' },
  withholds: { label: 'Withholds', glyph: '−', tone: 'warn' },
  modifies: { label: 'Modifies', glyph: '~', tone: 'wait' },
  none: { label: 'No effect', glyph: '·', tone: 'none' },
};
const FOUND: Look = { label: 'Found', glyph: '✓', tone: 'good' };
const MISSING: Look = { label: 'Not found', glyph: '?', tone: 'warn' };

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

function nextStep({ text, commands }: NextStep): Child {
  if (commands.length === 0) return undefined;
  return section(
    'Next step',
    el('p', {}, text),
    ...commands.map(({ purpose, line }) =>
      el('div', { class: 'captioned' }, el('small', {}, purpose), commandToCopy(line)),
    ),
  );
}

/** The right that hides the cause is named at once. The whole list can be long, and is folded. */
function rights({ explanation: { cause }, missingRights }: PresentState): Child {
  if (missingRights.length === 0) return undefined;
  return section(
    'Rights that you lack',
    cause.kind === 'hidden' ? el('p', {}, 'To see the cause, you need ', right(cause.right), '.') : undefined,
    folded(
      'rights',
      `The hub refused ${counted(missingRights.length, 'read')}, so this may be incomplete`,
      el('ul', {}, ...missingRights.map((one) => el('li', {}, right(one)))),
    ),
  );
}

/** It is headed as the cell is drawn, and has a sentence for each of the cell's marks. */
function outcome({ headline, marks, doubt }: PresentState): HTMLElement {
  const letter = LETTERS.find((one) => stateOf(one).outcome === headline.outcome) ?? 'w';
  const look = lookOfCell(
    letter,
    marks.map(({ mark }) => mark),
  );
  return el(
    'div',
    { class: 'outcome', 'data-tone': look.tone },
    badge(look),
    el('p', {}, headline.summary),
    ...marks.map(({ mark, text }) =>
      el('p', { class: 'mark-note' }, el('strong', {}, `${MARK_LOOKS[mark].label}. `), text),
    ),
    doubt && el('p', { class: 'mark-note' }, doubt),
  );
}

export function detailOf(detail: PresentState): Child[] {
  const { explanation } = detail;
  return [
    outcome(detail),
    rights(detail),
    differencesSection(detail.differences),
    nextStep(detail.nextStep),
    listSection('Templates', explanation.templates.map(template)),
    listSection('Why', explanation.reasons.map(reason)),
    listSection('What the templates read', explanation.reads.map(read)),
  ];
}
