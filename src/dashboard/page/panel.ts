import { fetchDetail, Refused } from './api.js';
import { PanelFrame } from './cell/frame.js';
import { CellHistory } from './cell/history.js';
import { muted } from './cell/parts.js';
import { Region } from './cell/region.js';
import { detailOf } from './detail.js';
import { byId, el, setText } from './dom.js';
import type { PageFleet } from './filter.js';
import { messageOf } from './format.js';
import { bitsAt } from './marks.js';
import type { CellName } from './view.js';

/** A cluster can send a new message and keep its state, which the subscription does not announce. */
const REFRESH_MS = 15_000;
/** A verdict's plan and its place in the history come a moment after the verdict itself. */
const FOLLOW_UP_MS = 2000;

export class Panel {
  readonly #frame = new PanelFrame(byId('panel'), byId('matrix'), () => byId('close').click());
  readonly #explanation = new Region(byId('panel-explanation'));
  readonly #history = new CellHistory(byId('panel-history'));
  readonly #labels = new Region(byId('panel-labels'));
  #cell: CellName | undefined;
  #state: string | undefined;
  #request = new AbortController();
  #refresh: number | undefined;

  show(cell: CellName | undefined, fleet: PageFleet): void {
    const index = fleet.clusters.findIndex(({ name }) => name === cell?.cluster);
    const policy = fleet.policies.find(({ key }) => key === cell?.policy);
    const labels = Object.entries(fleet.clusters[index]?.labels ?? {});
    // Labels decide placements, overrides, waves and windows, so a change to them may change the explanation.
    const state = JSON.stringify([
      policy?.cells[index],
      bitsAt(policy?.marks, index),
      policy?.rollout,
      policy?.remediationAction,
      labels,
    ]);
    const moved = cell?.cluster !== this.#cell?.cluster || cell?.policy !== this.#cell?.policy;
    if (!moved && state === this.#state) return;
    [this.#cell, this.#state] = [cell, state];
    if (moved) this.#turnTo(cell);
    byId('panel-labels-section').hidden = labels.length === 0;
    this.#labels.show(labels, () => labels.map(([key, value]) => el('li', {}, `${key}=${value}`)));
    void this.#load(moved ? REFRESH_MS : FOLLOW_UP_MS);
  }

  #turnTo(cell: CellName | undefined): void {
    if (cell) this.#frame.open();
    else this.#frame.close();
    setText(byId('panel-policy'), cell?.policy ?? '');
    setText(byId('panel-cluster'), cell?.cluster ?? '');
    this.#explanation.show('loading', () => [muted('Loading…')]);
    this.#history.clear();
  }

  /** The next load is timed from the end of this one, so that a slow answer is never given up for a refresh. */
  async #load(againInMs: number): Promise<void> {
    this.#request.abort();
    clearTimeout(this.#refresh);
    const cell = this.#cell;
    if (cell === undefined) return;
    const { signal } = (this.#request = new AbortController());
    try {
      const { violations, history, ...present } = await fetchDetail(cell, signal);
      this.#explanation.show(present, () => detailOf(present));
      this.#history.accept(cell, { violations, history });
    } catch (error) {
      if (signal.aborted) return;
      const problem = messageOf(error);
      this.#explanation.show({ problem }, () => [el('p', { class: 'problem', role: 'alert' }, problem)]);
      if (error instanceof Refused && error.status < 500) this.#history.clear();
    }
    this.#refreshIn(againInMs);
  }

  #refreshIn(ms: number): void {
    this.#refresh = setTimeout(() => {
      if (document.hidden) this.#refreshIn(FOLLOW_UP_MS);
      else void this.#load(REFRESH_MS);
    }, ms);
  }
}
