import type { CellDetail, Period, Violations } from '../../cell/wire.js';
import { badge, el, setText, type Child } from '../dom.js';
import { counted, duration } from '../format.js';
import { lookOfCompliance, type Look } from '../states.js';
import { folded, muted, right, section, spread, time } from './parts.js';
import { hasGapAfter } from './periods.js';

const OPEN: Look = { label: 'Still open', glyph: '✕', tone: 'bad' };

/** One template's periods as far as the viewer has opened them. */
export interface TemplateHistory {
  readonly template: string;
  readonly periods: readonly Period[];
  readonly isLoading?: boolean;
  /** Why the last page that was asked for did not come. */
  readonly problem?: string;
}

export interface HistoryView {
  readonly violations: Violations;
  readonly templates: readonly TemplateHistory[];
  readonly events: CellDetail['history'];
}

type ShowEarlier = (template: string, before: string) => void;

function period({ startedAt, end, message }: Period): HTMLElement {
  const length = end
    ? el('span', { class: 'duration' }, duration(Date.parse(end.time) - Date.parse(startedAt)))
    : el('span', { class: 'duration', 'data-since': startedAt });
  return el(
    'li',
    { class: 'period', 'data-tone': end ? 'none' : 'bad' },
    spread(length, end ? el('small', {}, `then ${lookOfCompliance(end.compliance).label}`) : badge(OPEN)),
    el(
      'small',
      { class: 'ends' },
      ...(end ? ['From ', time(startedAt), 'to ', time(end.time)] : ['Since ', time(startedAt)]),
    ),
    el('p', { class: 'message' }, message),
  );
}

function templateHistory(history: TemplateHistory, showEarlier: ShowEarlier): HTMLElement {
  const { template, periods, isLoading = false, problem } = history;
  const earlier = (before: string): HTMLElement => {
    const button = el(
      'button',
      { type: 'button', 'data-key': `earlier ${template} ${before}`, 'aria-disabled': String(isLoading) },
      'Show earlier violations',
    );
    button.addEventListener('click', () => showEarlier(template, before));
    return el('li', { class: 'earlier' }, button);
  };
  const items = periods.flatMap((one, index) => [
    period(one),
    hasGapAfter(periods, index) ? earlier(one.id) : undefined,
  ]);
  return el(
    'li',
    { class: 'template stack' },
    el('h4', {}, template),
    periods.length > 0
      ? el('ul', { class: 'periods', 'aria-label': `Violations of ${template}` }, ...items)
      : muted('No violation is recorded.'),
    problem && el('p', { class: 'problem', role: 'alert' }, problem),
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

function note({ violations, templates }: HistoryView): Child {
  switch (violations.kind) {
    case 'read':
      if (violations.omittedTemplates > 0)
        return muted(`This leaves out ${counted(violations.omittedTemplates, 'template')}.`);
      return templates.length === 0 ? muted('Nothing is recorded yet.') : undefined;
    case 'not-configured':
      return muted('No history database is configured.');
    case 'unavailable':
      return muted(
        `The history database is unavailable.${templates.length > 0 ? ' This may be out of date.' : ''}`,
      );
    case 'forbidden':
      return muted('You may not read this history. You need the right ', right(violations.right), '.');
  }
}

export function historySection(view: HistoryView, showEarlier: ShowEarlier): HTMLElement {
  const { templates, events = [] } = view;
  return section(
    'History',
    note(view),
    templates.length > 0
      ? el('ul', {}, ...templates.map((one) => templateHistory(one, showEarlier)))
      : undefined,
    events.length > 0
      ? folded('events', `The last ${counted(events.length, 'event')}`, el('ul', {}, ...events.map(event)))
      : undefined,
  );
}

/** Brings the durations of the open periods up to date, and leaves the rest of the text alone. */
export function showOpenDurations(within: HTMLElement, now: number): void {
  within
    .querySelectorAll<HTMLElement>('[data-since]')
    .forEach((node) => setText(node, duration(now - Date.parse(node.dataset.since ?? ''))));
}
