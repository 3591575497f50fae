import { fetchDetail } from './api.js';
import { detailOf } from './detail.js';
import { byId, el, fill, setText } from './dom.js';
import type { PageFleet } from './filter.js';
import { messageOf } from './format.js';
import type { CellName } from './view.js';

/** A cluster can send a new message and keep its state, which the subscription does not announce. */
const REFRESH_MS = 15_000;

export class Panel {
  readonly #panel = byId('panel');
  readonly #body = byId('detail');
  #cell: CellName | undefined;
  #state: string | undefined;
  #shown = '';
  #request = new AbortController();

  constructor() {
    setInterval(() => {
      if (!document.hidden) void this.#load();
    }, REFRESH_MS);
  }

  show(cell: CellName | undefined, fleet: PageFleet): void {
    const index = fleet.clusters.findIndex(({ name }) => name === cell?.cluster);
    const policy = fleet.policies.find(({ key }) => key === cell?.policy);
    const state = JSON.stringify([policy?.cells[index], policy?.rollout]);
    const moved = cell?.cluster !== this.#cell?.cluster || cell?.policy !== this.#cell?.policy;
    if (!moved && state === this.#state) return;
    [this.#cell, this.#state] = [cell, state];
    if (moved) this.#turnTo(cell, fleet.clusters[index]?.labels ?? {});
    void this.#load();
  }

  #turnTo(cell: CellName | undefined, labels: Readonly<Record<string, string>>): void {
    const hadFocus = this.#panel.contains(document.activeElement);
    this.#panel.hidden = cell === undefined;
    this.#shown = '';
    setText(byId('panel-policy'), cell?.policy ?? '');
    setText(byId('panel-cluster'), cell?.cluster ?? '');
    fill(
      byId('panel-labels'),
      ...Object.entries(labels).map(([key, value]) => el('li', {}, `${key}=${value}`)),
    );
    fill(this.#body, el('p', { class: 'muted' }, 'Loading…'));
    // On a narrow screen the panel covers the matrix.
    if (cell && getComputedStyle(this.#panel).position === 'fixed') this.#panel.focus();
    else if (!cell && hadFocus) byId('matrix').focus();
  }

  async #load(): Promise<void> {
    this.#request.abort();
    if (this.#cell === undefined) return;
    const { signal } = (this.#request = new AbortController());
    try {
      const detail = await fetchDetail(this.#cell, signal);
      // Left alone when nothing is new, so that selected text stays selected.
      if (JSON.stringify(detail) !== this.#shown) fill(this.#body, ...detailOf(detail));
      this.#shown = JSON.stringify(detail);
    } catch (error) {
      if (signal.aborted) return;
      this.#shown = '';
      fill(this.#body, el('p', { class: 'problem', role: 'alert' }, messageOf(error)));
    }
  }
}
