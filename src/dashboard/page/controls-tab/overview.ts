import type { State } from '../../../history/report/model.js';
import type { PeriodAnswer, Summary } from '../../controls/wire.js';
import { el, glyph, type Child } from '../dom.js';
import { count, moment } from '../format.js';
import type { Loaded } from '../poller.js';
import { barOf, LOOKS } from './looks.js';
import type { Counts } from './present.js';
import { percentOf, STATES, totalOf } from './report-rules.js';

const UTC_MOMENT = new Intl.DateTimeFormat(undefined, {
  dateStyle: 'medium',
  timeStyle: 'short',
  timeZone: 'UTC',
});
const STILL_LIVE = 'The figures for now do not depend on it.';

function headline(figure: string, words: string, amounts: Counts, textOf: (state: State) => string): Child[] {
  const legend = STATES.map((state) =>
    el('li', {}, glyph(LOOKS[state]), `${LOOKS[state].label} `, el('b', {}, textOf(state))),
  );
  return [
    el('p', { class: 'headline' }, el('strong', {}, figure), ` ${words}`),
    barOf(amounts),
    el('ul', { class: 'legend' }, ...legend),
  ];
}

function absence(title: string, advice: string, role: 'status' | 'alert' = 'status'): Child[] {
  return [
    el('div', { class: `absence ${role}`, role }, el('h3', {}, title), el('p', { class: 'muted' }, advice)),
  ];
}

function presentOf(controls: Counts): Child[] {
  const all = totalOf(controls);
  if (all === 0)
    return absence('No control in scope', 'No policy shown here both names a control and has a cluster.');
  const figure = `${count(controls.compliant)} of ${count(all)}`;
  return headline(figure, 'on all of their clusters', controls, (state) => count(controls[state]));
}

function summaryOf({ since, until, generatedAt, total: { seconds }, notes }: Summary): Child[] {
  const span = `${UTC_MOMENT.format(new Date(since))} to ${UTC_MOMENT.format(new Date(until))} UTC`;
  const figures =
    totalOf(seconds) === 0
      ? []
      : headline(percentOf(seconds, 'compliant'), 'with all of these policies at once', seconds, (state) =>
          percentOf(seconds, state),
        );
  return [
    ...figures,
    el('p', { class: 'hint' }, `${span}. Read from the history on ${moment(generatedAt)}.`),
    el('ul', { class: 'notes', 'aria-label': 'Notes' }, ...notes.map((note) => el('li', {}, note))),
  ];
}

function periodOf({ value, problem, isInvalid }: Loaded<PeriodAnswer>): Child[] {
  switch (value?.kind) {
    case 'summary':
      return summaryOf(value);
    case 'no-database':
      return absence(
        'This operator has no history database',
        `Figures for a period and the report to download need one. ${STILL_LIVE}`,
      );
    case 'database-down':
      return absence('The history database is unavailable', `${STILL_LIVE} Trying again…`, 'alert');
    case undefined:
      if (problem === undefined) return absence('Reading the history…', 'A long one takes some seconds.');
      return isInvalid
        ? absence('Choose another period', problem, 'alert')
        : absence('The figures for the period cannot be loaded', `${problem} Trying again…`, 'alert');
  }
}

/** The totals above the list: of controls now, and of time in the period. */
export function overviewOf(controls: Counts, loaded: Loaded<PeriodAnswer>): HTMLElement[] {
  const section = (kind: string, title: string, content: readonly Child[]): HTMLElement =>
    el('section', { class: kind, 'aria-label': title }, el('h2', {}, title), ...content);
  return [
    section('now', 'Controls compliant now', presentOf(controls)),
    section('in-period', 'Time compliant', periodOf(loaded)),
  ];
}
