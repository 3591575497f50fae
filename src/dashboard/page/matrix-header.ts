import { el, fill, setAttributes, setText } from './dom.js';
import type { PageFleet } from './filter.js';
import { bar } from './matrix-parts.js';
import { fontOf, NameFitter } from './name-fitter.js';
import { lookOfRollout } from './rollout.js';
import type { Column } from './table.js';
import { onPlainClick, type Navigate } from './tabs.js';
import { describe, failing } from './tally.js';
import { viewQuery, type View } from './view.js';

function partsOf(key: string): { readonly namespace: string; readonly name: string } {
  const [namespace = '', name = ''] = key.split('/');
  return { namespace, name };
}

function tagOf({ disabled, remediationAction }: Column): string | undefined {
  if (disabled) return 'disabled';
  return remediationAction.toLowerCase() === 'enforce' ? 'enforce' : undefined;
}

/** One policy's heading. It is repainted in place, so that its link keeps the focus and a click outlasts an update. */
class PolicyHeader {
  readonly node: HTMLElement;
  readonly namespace = el('span', { class: 'namespace' });
  readonly name = el('span', { class: 'name' });
  readonly #tag = el('span', { class: 'tag' });
  readonly #brief = el('span', { class: 'brief' });
  readonly #full = el('span', { class: 'full' });
  readonly #badge = el('a', { class: 'rollout' }, this.#brief, this.#full);
  readonly #total = el('span');
  readonly #rollouts: Partial<View>;
  #bar = bar([]);

  constructor(key: string, navigate: Navigate) {
    this.#rollouts = { tab: 'rollouts', policy: key, cell: undefined };
    onPlainClick(this.#badge, () => navigate(this.#rollouts));
    const heading = el('span', { class: 'heading' }, this.namespace, this.name, this.#tag, this.#badge);
    this.node = el('div', { role: 'columnheader', class: 'policy' }, heading, this.#total, this.#bar);
  }

  paint(column: Column, position: number, view: View): void {
    const [tag, rollout, failures] = [tagOf(column), lookOfRollout(column.rollout), failing(column.tally)];
    const label = `${[column.key, tag, rollout?.label].filter(Boolean).join(', ')}. ${describe(column.tally)}`;
    setAttributes(this.node, { 'aria-colindex': position + 2, 'aria-label': label, title: label });
    this.#tag.hidden = tag === undefined;
    setText(this.#tag, tag ?? '');
    this.#badge.hidden = rollout === undefined;
    setText(this.#brief, rollout?.brief ?? '');
    setText(this.#full, rollout?.label ?? '');
    if (rollout) {
      setAttributes(this.#badge, {
        href: location.pathname + viewQuery({ ...view, ...this.#rollouts }),
        'data-tone': rollout.tone,
        'aria-label': `${rollout.label}. Show the rollout of ${column.key}`,
        title: `${rollout.label}. Show the rollout`,
      });
    }
    setAttributes(this.#total, { class: failures > 0 ? 'total failing' : 'total' });
    setText(this.#total, failures > 999 ? `${Math.floor(failures / 1000)}k` : String(failures));
    const next = bar(column.tally);
    this.#bar.replaceWith(next);
    this.#bar = next;
  }
}

/** The matrix's first row. */
export class MatrixHeader {
  readonly corner = el(
    'div',
    { role: 'columnheader', class: 'corner', 'aria-colindex': 1 },
    el('span', {}, 'Cluster'),
    el('span', {}, 'Failing'),
  );
  readonly node = el('div', { role: 'row', class: 'head', 'aria-rowindex': 1 }, this.corner);
  readonly #navigate: Navigate;
  #headers = new Map<string, PolicyHeader>();
  #keys: readonly string[] = [];
  /** All that the room for the names depends on, apart from the columns' width. */
  #contents = '';
  #fittedTo: string | undefined;

  constructor(navigate: Navigate) {
    this.#navigate = navigate;
  }

  paint(columns: readonly Column[], view: View, fleet: PageFleet): void {
    const keys = columns.map(({ key }) => key);
    if (keys.join() !== [...this.#headers.keys()].join()) {
      const headerOf = (key: string): PolicyHeader =>
        this.#headers.get(key) ?? new PolicyHeader(key, this.#navigate);
      this.#headers = new Map(keys.map((key) => [key, headerOf(key)]));
      fill(this.node, this.corner, ...[...this.#headers.values()].map(({ node }) => node));
    }
    columns.forEach((column, position) => this.#headers.get(column.key)?.paint(column, position, view));
    this.#keys = fleet.policies.map(({ key }) => key);
    this.#contents = JSON.stringify([this.#keys, columns.map((one) => [one.key, tagOf(one), one.rollout])]);
  }

  /** Lays the names out whole, and then shortens those that are cut off. `layout` stands for the columns' shape. */
  fitNames(layout: string): void {
    if (this.#fittedTo === layout + this.#contents) return;
    this.#fittedTo = layout + this.#contents;
    const all = this.#keys.map(partsOf);
    const names = new NameFitter(all.map(({ name }) => name));
    const namespaces = new NameFitter([...new Set(all.map(({ namespace }) => `${namespace}/`))]);
    const texts = [...this.#headers].flatMap(([key, header]) => {
      const { namespace, name } = partsOf(key);
      header.namespace.classList.toggle('needed', all.filter((other) => other.name === name).length > 1);
      return [
        { node: header.namespace, text: `${namespace}/`, fitter: namespaces },
        { node: header.name, text: name, fitter: names },
      ];
    });
    for (const { node, text } of texts) setText(node, text);
    // All are measured before any is changed, so that the browser lays the row out once.
    const cut = texts
      .filter(({ node }) => node.scrollWidth > node.clientWidth)
      .map((one) => ({ ...one, room: { font: fontOf(one.node), width: one.node.clientWidth - 1 } }));
    for (const { node, text, fitter, room } of cut) setText(node, fitter.fit(text, room));
  }
}
