import type { CellDetail, PeriodPage } from '../../cell/wire.js';
import { has, recognised, request } from '../api.js';
import { messageOf } from '../format.js';
import type { CellName } from '../view.js';
import { historySection, showOpenDurations, type HistoryView, type TemplateHistory } from './history-view.js';
import { withPage } from './periods.js';
import { Region } from './region.js';

const isPage = (body: unknown): body is PeriodPage => has(body, 'periods');

async function fetchPage(
  { policy, cluster }: CellName,
  template: string,
  before: string,
  signal: AbortSignal,
): Promise<PeriodPage> {
  const query = new URLSearchParams({ policy, cluster, template, before }).toString();
  return recognised(await (await request(`api/cell/violations?${query}`, { signal })).json(), isPage);
}

/** The panel's history. It keeps the pages that the viewer has opened until it is cleared. */
export class CellHistory {
  readonly #node: HTMLElement;
  readonly #region: Region;
  #view: (HistoryView & { readonly cell: CellName }) | undefined;
  #requests = new AbortController();

  constructor(node: HTMLElement) {
    this.#node = node;
    this.#region = new Region(node);
  }

  clear(): void {
    this.#requests.abort();
    this.#requests = new AbortController();
    this.#view = undefined;
    this.#draw();
  }

  /** What was read outlasts an outage of the database, and not the loss of the right to read it. */
  accept(cell: CellName, { violations, history }: Pick<CellDetail, 'violations' | 'history'>): void {
    const held = this.#view?.templates ?? [];
    const refreshed = ({ template, periods }: PeriodPage): TemplateHistory => {
      const known = held.find((one) => one.template === template);
      return { ...known, template, periods: withPage(known?.periods ?? [], periods) };
    };
    this.#view =
      violations.kind === 'unavailable'
        ? { cell, violations, templates: held, events: this.#view?.events }
        : {
            cell,
            violations,
            templates: violations.kind === 'read' ? violations.templates.map(refreshed) : [],
            events: history,
          };
    this.#draw();
  }

  async #showEarlier(template: string, before: string): Promise<void> {
    const view = this.#view;
    if (!view || view.templates.some((one) => one.template === template && one.isLoading)) return;
    const { signal } = this.#requests;
    this.#change(template, ({ periods }) => ({ template, periods, isLoading: true }));
    try {
      const page = await fetchPage(view.cell, template, before, signal);
      this.#change(template, ({ periods }) => ({
        template,
        periods: withPage(periods, page.periods, before),
      }));
    } catch (error) {
      if (!signal.aborted)
        this.#change(template, ({ periods }) => ({ template, periods, problem: messageOf(error) }));
    }
  }

  #change(template: string, change: (history: TemplateHistory) => TemplateHistory): void {
    if (!this.#view) return;
    const templates = this.#view.templates.map((one) => (one.template === template ? change(one) : one));
    this.#view = { ...this.#view, templates };
    this.#draw();
  }

  #draw(): void {
    const view = this.#view;
    this.#region.show(view ?? null, () => [
      view && historySection(view, (template, before) => void this.#showEarlier(template, before)),
    ]);
    showOpenDurations(this.#node, Date.now());
  }
}
