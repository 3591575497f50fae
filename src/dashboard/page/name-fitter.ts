import { shorten } from './shorten.js';

const RULER = document.createElement('canvas').getContext('2d');

/** The space that an element has for a name. */
export interface Room {
  readonly font: string;
  readonly width: number;
}

export function fontOf(node: Element): string {
  const { fontWeight, fontSize, fontFamily } = getComputedStyle(node);
  return `${fontWeight} ${fontSize} ${fontFamily}`;
}

export function widthOf(text: string, font: string): number {
  if (!RULER) return 0;
  RULER.font = font;
  // The page gives all digits one width, and a canvas does not.
  return RULER.measureText(text.replace(/\d/g, '0')).width;
}

/** Shortens each of a set of names so that it can still be told from the others. */
export class NameFitter {
  readonly longest: string;
  readonly #names: readonly string[];
  readonly #fitted = new Map<string, Room & { readonly text: string }>();

  constructor(names: readonly string[]) {
    this.#names = names;
    this.longest = names.reduce((longest, name) => (name.length > longest.length ? name : longest), '');
  }

  fit(name: string, { font, width }: Room): string {
    const known = this.#fitted.get(name);
    if (known?.font === font && known.width === width) return known.text;
    const text = shorten(name, this.#names, (candidate) => widthOf(candidate, font) <= width);
    this.#fitted.set(name, { font, width, text });
    return text;
  }
}
