import type { PeriodAnswer } from '../../controls/wire.js';
import { byId, el, fill } from '../dom.js';
import type { PageFleet } from '../filter.js';
import { keyed, patchChildren } from '../patch.js';
import { placeholder } from '../placeholder.js';
import { Poller, type Loaded } from '../poller.js';
import { StaleNotice } from '../stale-notice.js';
import { onPlainClick, type Navigate, type TabContent } from '../tabs.js';
import { NO_FILTER, viewQuery, type View } from '../view.js';
import { namesIn, reportQuery } from './choice.js';
import { listOf, type ListParts } from './list.js';
import { countControls, outlineOf } from './outline.js';
import { overviewOf } from './overview.js';
import { periodSource } from './source.js';
import { Toolbar } from './toolbar.js';

/** Each query costs a reading of the history, so a changed one waits for the viewer's next keystroke. */
const TYPING_PAUSE_MS = 300;

function columnFor({ value, problem }: Loaded<PeriodAnswer>): ListParts['period'] {
  if (value?.kind === 'summary') return 'shown';
  return value === undefined && problem === undefined ? 'loading' : 'absent';
}

function emptyState({ standard, control }: View): HTMLElement {
  return namesIn(`${standard},${control}`).length > 0
    ? placeholder(
        'Nothing matches',
        'A search takes the first words of a name, and only whole ones: AC-6 finds AC-6 Least Privilege, and not AC-60. Separate several with commas.',
      )
    : placeholder('No policies to show', 'The hub has none, or your account may not read them.');
}

/** The tab that shows compliance by standard and control: now from the live matrix, and in a period from the history. */
export class ControlsTab implements TabContent {
  readonly #navigate: Navigate;
  readonly #poller = new Poller<PeriodAnswer>(() => this.#draw());
  readonly #toolbar: Toolbar;
  readonly #notice = new StaleNotice('The figures for the period');
  readonly #overview = el('div', { class: 'totals card' });
  readonly #list = el('div', { class: 'standards' });
  readonly #content = el('div', { class: 'results' }, this.#overview, this.#list);
  #shown: { readonly view: View; readonly fleet: PageFleet } | undefined;
  /** It outlasts the answer that told it, so that a new search does not seem to look for a database again. */
  #lacksDatabase = false;

  constructor(navigate: Navigate) {
    this.#navigate = navigate;
    this.#toolbar = new Toolbar(navigate);
    fill(byId('controls-tab'), this.#toolbar.node, this.#notice.node, this.#content);
  }

  show(view: View, fleet: PageFleet): void {
    const before = this.#shown;
    this.#shown = { view, fleet };
    if (view !== before?.view) this.#toolbar.show(view);
    const query = reportQuery(view);
    if (before === undefined) this.#poller.start(periodSource(query));
    else if (query !== reportQuery(before.view)) this.#poller.start(periodSource(query), TYPING_PAUSE_MS);
    this.#draw();
  }

  hide(): void {
    this.#shown = undefined;
    this.#poller.stop();
  }

  #draw(): void {
    if (this.#shown === undefined) return;
    const { view, fleet } = this.#shown;
    const { value } = this.#poller.loaded;
    if (value) this.#lacksDatabase = value.kind === 'no-database';
    const loaded: Loaded<PeriodAnswer> = this.#lacksDatabase
      ? { value: { kind: 'no-database' } }
      : this.#poller.loaded;
    this.#toolbar.offerHistory(!this.#lacksDatabase);
    this.#notice.show(loaded, this.#content);

    const standards = outlineOf(fleet, view, value?.kind === 'summary' ? value : undefined);
    const parts = { period: columnFor(loaded), linkTo: (policy: string) => this.#linkTo(policy, view) };
    patchChildren(this.#overview, overviewOf(countControls(standards), loaded));
    patchChildren(this.#list, standards.length > 0 ? listOf(standards, parts) : [emptyState(view)]);
  }

  #linkTo(policy: string, view: View): HTMLElement {
    const change = { ...NO_FILTER, tab: 'fleet', policy, cell: undefined } as const;
    const link = el('a', { href: location.pathname + viewQuery({ ...view, ...change }) }, policy);
    return keyed(
      policy,
      onPlainClick(link, () => this.#navigate(change)),
    );
  }
}
