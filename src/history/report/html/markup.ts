import { printable } from '../../../api/printable.js';

/** Only `markup` makes one, and the private field keeps any other object from passing for one. */
class Markup {
  readonly #source: string;

  constructor(source: string) {
    this.#source = source;
  }

  toString(): string {
    return this.#source;
  }
}
export type { Markup };

/** A string is always text. `false` stands for nothing, so that a part can depend on a condition. */
export type Content = Markup | string | number | false | readonly Content[];

function sourceOf(content: Content): string {
  if (content === false) return '';
  if (content instanceof Markup) return content.toString();
  if (typeof content === 'object') return content.map(sourceOf).join('');
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/**
 * Escapes each value for use as text or inside a quoted attribute, and drops the template's indentation. It is not
 * named `html`, because Prettier would then add white space to the templates.
 */
export function markup(parts: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return new Markup(
    parts.map((part, index) => part.replace(/\n\s+/g, '\n') + sourceOf(values[index] ?? false)).join(''),
  );
}
