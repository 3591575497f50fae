import { fill, type Child } from '../dom.js';

const FOCUSABLE = 'button, summary';

/** A part of the panel that can be drawn again without disturbing the viewer. */
export class Region {
  readonly #node: HTMLElement;
  #shown: string | undefined;

  constructor(node: HTMLElement) {
    this.#node = node;
  }

  /**
   * It does nothing while `data` is the same, so that selected text stays selected. Otherwise an element keeps its
   * `open` state by its `data-key`, and the focus stays on the same control, or on the one that took its place.
   */
  show(data: unknown, draw: () => readonly Child[]): void {
    const shown = JSON.stringify(data);
    if (shown === this.#shown) return;
    this.#shown = shown;
    const opened = new Set(this.#all('details[open]').map(({ dataset }) => dataset.key));
    const controls = this.#all(FOCUSABLE);
    const focused = controls.findIndex((control) => control === document.activeElement);
    fill(this.#node, ...draw());
    for (const details of this.#all('details'))
      details.toggleAttribute('open', opened.has(details.dataset.key));
    if (focused >= 0) this.#refocus(controls[focused]?.dataset.key, focused);
  }

  #refocus(key: string | undefined, index: number): void {
    const controls = this.#all(FOCUSABLE);
    const same = controls.find(({ dataset }) => key !== undefined && dataset.key === key);
    (same ?? controls[index] ?? this.#node.closest<HTMLElement>('[tabindex]'))?.focus({
      preventScroll: true,
    });
  }

  #all(selector: string): HTMLElement[] {
    return Array.from(this.#node.querySelectorAll<HTMLElement>(selector));
  }
}
