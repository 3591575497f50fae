import type { Seconds, State } from '../../../history/report/model.js';
import { el, glyph, type Child } from '../dom.js';
import { count, counted } from '../format.js';
import { keyed } from '../patch.js';
import { STATES as CELL_LOOKS } from '../states.js';
import { barOf, LOOKS } from './looks.js';
import type { CategoryLine, ControlLine, Line, PolicyLine, StandardLine } from './outline.js';
import type { Counts } from './present.js';
import { ANNOTATIONS, hasTooManyCombinations, percentOf, STATES, totalOf, worstOf } from './report-rules.js';

export interface ListParts {
  /** Whether the period's column has figures, waits for them, or is left out. */
  readonly period: 'shown' | 'loading' | 'absent';
  readonly linkTo: (policy: string) => HTMLElement;
}

const OTHER_STATES = STATES.filter((state) => state !== 'compliant');

/** A figure for compliance, its bar, and a few words for each other state that has any amount. */
function measure(
  kind: string,
  amounts: Counts,
  figure: readonly Child[],
  textOf: (state: State) => string,
): HTMLElement {
  const others = OTHER_STATES.filter((state) => amounts[state] > 0).map((state) =>
    el('span', { 'data-tone': LOOKS[state].tone }, `${textOf(state)} ${state} `),
  );
  return el(
    'span',
    { class: `measure ${kind}` },
    el('span', { class: 'figure' }, ...figure),
    barOf(amounts),
    el('span', { class: 'others' }, ...others),
  );
}

const unit = (words: string): HTMLElement => el('span', { class: 'unit' }, ` ${words} `);
const nothing = (kind: string, words: string): HTMLElement => el('span', { class: `nothing ${kind}` }, words);

function nowCell(now: Counts): HTMLElement {
  if (totalOf(now) === 0) return nothing('now', 'No cluster in scope');
  const figure = [el('b', {}, count(now.compliant)), ` of ${count(totalOf(now))}`, unit('compliant now')];
  return measure('now', now, figure, (state) => count(now[state]));
}

function periodCell(seconds: Seconds | undefined, { period }: ListParts): HTMLElement | undefined {
  if (period === 'absent') return undefined;
  if (period === 'loading') return nothing('in-period', '…');
  if (seconds === undefined) return nothing('in-period', 'No time in scope');
  const figure = [el('b', {}, percentOf(seconds, 'compliant')), unit('of the time')];
  return measure('in-period', seconds, figure, (state) => percentOf(seconds, state));
}

function lineOf(tag: string, title: HTMLElement, { now, period }: Line, parts: ListParts): HTMLElement {
  return el(tag, { class: 'line' }, title, nowCell(now), periodCell(period, parts));
}

function remarkOn({ row }: PolicyLine): string | undefined {
  if (row === undefined) return 'No longer under this control';
  if (row.classification && hasTooManyCombinations(row.classification))
    return 'Names too many combinations of standard, category and control';
  return row.disabled ? 'Disabled' : undefined;
}

function policyOf(policy: PolicyLine, parts: ListParts): HTMLElement {
  const [name, remark] = [policy.row ? parts.linkTo(policy.name) : policy.name, remarkOn(policy)];
  const title = el('span', { class: 'title' }, name, remark && el('small', {}, remark));
  return keyed(policy.name, lineOf('li', title, policy, parts));
}

function controlOf(control: ControlLine, parts: ListParts): HTMLElement {
  const worst = worstOf(control.now);
  const title = el(
    'span',
    { class: 'title' },
    glyph(worst ? LOOKS[worst] : CELL_LOOKS['.']),
    el(
      'span',
      {},
      el('span', { class: 'control-name' }, control.name || 'No control'),
      ' ',
      el('small', {}, counted(control.policies.length, 'policy', 'policies')),
    ),
  );
  const policies = el('ul', {}, ...control.policies.map((policy) => policyOf(policy, parts)));
  return keyed(control.name, el('details', {}, lineOf('summary', title, control, parts), policies));
}

function categoryOf(category: CategoryLine, isAlone: boolean, parts: ListParts): HTMLElement {
  const title = el('h3', { class: 'title' }, category.name || 'No category');
  const heading = isAlone && category.name === '' ? undefined : lineOf('div', title, category, parts);
  const controls = category.controls.map((control) => controlOf(control, parts));
  return keyed(category.name, el('div', { class: 'category' }, heading, ...controls));
}

function annotationHint(): HTMLElement {
  const code = (text: string): HTMLElement => el('code', {}, text);
  return el(
    'p',
    { class: 'hint' },
    'These policies name no standard. To list a policy under its controls, give it the annotations ',
    code(ANNOTATIONS.standards),
    ', ',
    code(ANNOTATIONS.categories),
    ' and ',
    code(ANNOTATIONS.controls),
    '. Each takes names separated by commas.',
  );
}

function standardOf(standard: StandardLine, parts: ListParts): HTMLElement {
  const { name, categories } = standard;
  const title = name || 'No standard';
  const card = el(
    'article',
    { class: 'card', 'aria-label': title },
    lineOf('header', el('h2', { class: 'title' }, title), standard, parts),
    name === '' ? annotationHint() : undefined,
    ...categories.map((category) => categoryOf(category, categories.length === 1, parts)),
  );
  return keyed(name, card);
}

/** The columns' headings, and a card for each standard. Each figure also names its unit, for a screen reader. */
export function listOf(standards: readonly StandardLine[], parts: ListParts): HTMLElement[] {
  const headings = el(
    'div',
    { class: 'line headings', 'aria-hidden': 'true' },
    el('span', {}, 'Standard and control'),
    el('span', {}, 'Clusters compliant now'),
    parts.period === 'absent' ? undefined : el('span', {}, 'Time compliant'),
  );
  return [headings, ...standards.map((standard) => standardOf(standard, parts))];
}
