import type { Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import type { Bytes } from '../values/bytes.js';
import type { Value } from '../values/value.js';

/** `undefined` is a missing value. `null` is a nil that a list or map holds, which Go treats differently. */
export type Result = Value | undefined;

/** What dot or a variable stands for. */
export interface Binding {
  readonly value: Result;
  /** It is a member of a collection of any type, so that messages give its type as `interface {}`. */
  readonly boxed: boolean;
}

const NAMES_PER_STEP = 8;

export function bind(value: Result): Binding {
  return { value, boxed: false };
}

/** The variables of one run of one template, innermost last. */
export class Variables {
  readonly #budget: Budget;
  readonly #slots: { readonly name: Bytes; binding: Binding }[];

  constructor(root: Binding, budget: Budget) {
    this.#budget = budget;
    this.#slots = [{ name: '$', binding: root }];
  }

  get mark(): number {
    return this.#slots.length;
  }

  dropTo(mark: number): void {
    while (this.#slots.length > mark) this.#slots.pop();
  }

  declare(name: Bytes, binding: Binding): void {
    this.#slots.push({ name, binding });
  }

  assign(name: Bytes, binding: Binding): void {
    this.#find(name).binding = binding;
  }

  get(name: Bytes): Binding {
    return this.#find(name).binding;
  }

  #find(name: Bytes): { binding: Binding } {
    const slots = this.#slots;
    for (let index = slots.length - 1; index >= 0; index--) {
      const slot = slots[index];
      if (slot?.name !== name) continue;
      this.#budget.step(((slots.length - index) * (1 + name.length / 64)) / NAMES_PER_STEP);
      return slot;
    }
    throw new TemplateError(`undefined variable: ${name}`);
  }
}
