// Brings nodes up to date in place, so that focus, selected text and open details outlast a refresh.
import { setAttributes } from './dom.js';

/** Tells an element from its siblings. One that has a listener needs a key that covers all that the listener uses. */
const KEY = 'data-key';
/** Marks an element whose content follows from its key, and may have state of its own. */
const FIXED = 'data-fixed';
/** The viewer sets this attribute, and the data does not. */
const OPEN = 'open';

export function keyed(key: string, node: HTMLElement): HTMLElement {
  node.setAttribute(KEY, key);
  return node;
}

export function fixed(key: string, node: HTMLElement): HTMLElement {
  node.setAttribute(FIXED, '');
  return keyed(key, node);
}

function identityOf(node: Node): string {
  const detail = node instanceof Element ? (node.getAttribute(KEY) ?? node.getAttribute('class')) : '';
  return `${node.nodeName} ${detail ?? ''}`;
}

function isInUse(node: Node): boolean {
  const selection = getSelection();
  return (
    node.contains(document.activeElement) ||
    (selection?.type === 'Range' && node.contains(selection.anchorNode))
  );
}

function patchNode(node: Node, wanted: Node): void {
  if (!(node instanceof Element && wanted instanceof Element)) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  if (node.hasAttribute(FIXED)) return;
  for (const name of node.getAttributeNames()) {
    if (name !== OPEN && name !== 'style' && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  const names = wanted.getAttributeNames().filter((name) => name !== 'style');
  setAttributes(node, Object.fromEntries(names.map((name) => [name, wanted.getAttribute(name) ?? ''])));
  // The content security policy forbids setting a style as an attribute.
  if (
    node instanceof HTMLElement &&
    wanted instanceof HTMLElement &&
    node.style.cssText !== wanted.style.cssText
  )
    node.style.cssText = wanted.style.cssText;
  patchChildren(node, Array.from(wanted.childNodes));
}

/** Makes the parent's children look like `wanted`, and keeps each present node that has a counterpart there. */
export function patchChildren(parent: Element, wanted: readonly Node[]): void {
  const present = new Map<string, ChildNode[]>();
  for (const node of Array.from(parent.childNodes))
    present.set(identityOf(node), [...(present.get(identityOf(node)) ?? []), node]);
  const nodes = wanted.map((one) => {
    const node = present.get(identityOf(one))?.shift();
    if (node) patchNode(node, one);
    return node ?? one;
  });
  for (const node of [...present.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const node of nodes) {
    // A node loses its focus and selection when it is moved, so the others move around one that is in use.
    if (node === next || (node.parentNode === parent && isInUse(node))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
