import { byId, el, fill, setAttributes } from './dom.js';
import type { PageFleet } from './filter.js';
import { TABS, viewQuery, type View } from './view.js';

/** Changes what the viewer has chosen, as one step for the back button. So is a run of typing in one field. */
export type Navigate = (change: Partial<View>, typingIn?: string) => void;

/** The content of a tab other than the fleet's. */
export interface TabContent {
  /** It is called for each change to the view or the fleet while the tab is open. */
  show(view: View, fleet: PageFleet): void;
  /** It is called for each such change while another tab is open. */
  hide(): void;
}

/** Makes a link change the view in place, unless the viewer asks for a new tab or window. */
export function onPlainClick(link: HTMLElement, action: () => void): HTMLElement {
  link.addEventListener('click', (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  return link;
}

export class Tabs {
  readonly #links: readonly { readonly tab: View['tab']; readonly link: HTMLElement }[];
  readonly #contents: Partial<Record<View['tab'], TabContent>>;

  constructor(navigate: Navigate, contents: Partial<Record<View['tab'], TabContent>>) {
    this.#contents = contents;
    this.#links = TABS.map(({ tab, label }) => ({
      tab,
      link: onPlainClick(el('a', {}, label), () => navigate({ tab, cell: undefined })),
    }));
    fill(byId('tabs'), ...this.#links.map(({ link }) => link));
  }

  show(view: View, fleet: PageFleet): void {
    for (const { tab, link } of this.#links) {
      const isOpen = tab === view.tab;
      setAttributes(link, { href: location.pathname + viewQuery({ ...view, tab, cell: undefined }) });
      link.ariaCurrent = isOpen ? 'page' : null;
      byId(`${tab}-tab`).hidden = !isOpen;
      if (isOpen) this.#contents[tab]?.show(view, fleet);
      else this.#contents[tab]?.hide();
    }
  }
}
