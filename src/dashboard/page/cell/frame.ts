const TABBABLE = 'a[href], button, summary, [tabindex="0"]';

/** All that surrounds a node. Other screens and dialogs are left out, since they may have to take its place. */
function surroundingsOf(node: Element): Element[] {
  const parent = node.parentElement;
  if (!parent || node === document.body) return [];
  const siblings = Array.from(parent.children).filter(
    (other) => other !== node && !other.matches('main, dialog'),
  );
  return [...siblings, ...surroundingsOf(parent)];
}

/** Opens and closes the panel. It is a modal dialog for as long as the style sheet lays it over the page. */
export class PanelFrame {
  readonly #panel: HTMLElement;
  readonly #fallback: HTMLElement;
  #opener: Element | null = null;
  /** Present while the panel is modal. */
  #covered: readonly Element[] | undefined;

  /** `fallback` gets the focus back if whatever had it is gone. */
  constructor(panel: HTMLElement, fallback: HTMLElement, dismiss: () => void) {
    this.#panel = panel;
    this.#fallback = fallback;
    addEventListener('resize', () => this.#followLayout());
    panel.addEventListener('keydown', (event) => this.#keepTabInside(event));
    // A click passes through what is inert, and lands on one of the panel's ancestors.
    addEventListener('click', ({ target }) => {
      if (this.#covered && target instanceof Node && target !== panel && target.contains(panel)) dismiss();
    });
  }

  open(): void {
    if (!this.#panel.contains(document.activeElement)) this.#opener = document.activeElement;
    this.#panel.hidden = false;
    this.#followLayout();
  }

  close(): void {
    const hadFocus = this.#covered !== undefined || this.#panel.contains(document.activeElement);
    this.#panel.hidden = true;
    this.#followLayout();
    if (!hadFocus) return;
    const opener = this.#opener;
    const isThere = opener instanceof HTMLElement && opener !== document.body && opener.checkVisibility();
    (isThere ? opener : this.#fallback).focus();
  }

  #followLayout(): void {
    const panel = this.#panel;
    const isModal = !panel.hidden && getComputedStyle(panel).position === 'fixed';
    if (isModal === (this.#covered !== undefined)) return;
    panel.role = isModal ? 'dialog' : 'complementary';
    panel.ariaModal = isModal ? 'true' : null;
    if (isModal && !panel.contains(document.activeElement)) {
      this.#opener = document.activeElement;
      panel.focus();
    }
    const surroundings = this.#covered ?? surroundingsOf(panel);
    for (const node of surroundings) node.toggleAttribute('inert', isModal);
    this.#covered = isModal ? surroundings : undefined;
  }

  #keepTabInside(event: KeyboardEvent): void {
    if (event.key !== 'Tab' || !this.#covered) return;
    const stops = Array.from(this.#panel.querySelectorAll<HTMLElement>(TABBABLE)).filter((stop) =>
      stop.checkVisibility(),
    );
    const [first, last] = [stops[0], stops.at(-1)];
    const leaves = event.shiftKey
      ? event.target === first || event.target === this.#panel
      : event.target === last;
    if (!leaves) return;
    event.preventDefault();
    (event.shiftKey ? last : first)?.focus();
  }
}
