import { objectAt, type JsonObject } from '../../api/json.js';

export const COMPUTED = '[computed]';

/** Hides the arguments of a lookup that a template may have made from the answer to an earlier one. */
export class ComputedNames {
  readonly #publicTexts: readonly string[];
  readonly #values = new Set<unknown>();
  #hasReadSecret = false;

  /** `publicTexts` is what the reader has anyway, such as the template's source. */
  constructor(publicTexts: readonly string[]) {
    this.#publicTexts = publicTexts;
  }

  noteRead(kind: string, objects: readonly JsonObject[]): void {
    this.#hasReadSecret ||= kind === 'Secret';
    for (const object of objects)
      for (const value of Object.values(objectAt(object, 'data') ?? {})) this.#values.add(value);
  }

  /** A template can transform a Secret's value, so once it has read one, only public text is shown. */
  shown(text: string): string {
    const isSuspect = this.#hasReadSecret || this.#values.has(text);
    return isSuspect && !this.#publicTexts.some((known) => known.includes(text)) ? COMPUTED : text;
  }
}
