// Strings become text nodes. Nothing on the page is ever parsed as HTML.
import type { Look } from './states.js';

export type Child = Node | string | undefined;
type Attributes = Readonly<Record<string, string | number>>;

export function setAttributes(node: Element, attributes: Attributes): void {
  for (const [name, value] of Object.entries(attributes)) {
    if (node.getAttribute(name) !== String(value)) node.setAttribute(name, String(value));
  }
}

export function setText(node: Element, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

export function fill<T extends Element>(node: T, ...children: readonly Child[]): T {
  node.replaceChildren(...children.filter((child) => child !== undefined));
  return node;
}

export function el(tag: string, attributes: Attributes = {}, ...children: readonly Child[]): HTMLElement {
  const node = document.createElement(tag);
  setAttributes(node, attributes);
  return fill(node, ...children);
}

export function svg(tag: string, attributes: Attributes, ...children: readonly Child[]): SVGElement {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  setAttributes(node, attributes);
  return fill(node, ...children);
}

export function typed<T extends HTMLElement>(id: string, type: new () => T): T {
  const node = document.getElementById(id);
  if (!(node instanceof type)) throw new Error(`The page has no ${type.name} #${id}.`);
  return node;
}

export function byId(id: string): HTMLElement {
  return typed(id, HTMLElement);
}

export function glyph(look: Pick<Look, 'glyph' | 'tone'>): HTMLElement {
  return el('span', { class: 'glyph', 'data-tone': look.tone, 'aria-hidden': 'true' }, look.glyph);
}

export function badge(look: Look): HTMLElement {
  return el('span', { class: 'badge', 'data-tone': look.tone }, glyph(look), look.label);
}

/** However often the result is called, `draw` runs once before the next frame. */
export function oncePerFrame(draw: () => void): () => void {
  let due = false;
  return () => {
    if (due) return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      draw();
    });
  };
}
