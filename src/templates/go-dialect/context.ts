import type { CallContext } from '../functions/signature.js';
import { stringOf } from '../go/format/print.js';
import type { Bytes } from '../go/values/bytes.js';
import { Struct, type Dict, type Value } from '../go/values/value.js';
import { TemplateError } from '../template-error.js';

interface ContextShape {
  /** Go's name for it. */
  readonly type: string;
  /** In the order in which they print. */
  readonly names: readonly string[];
}

export const HUB_CONTEXT: ContextShape = {
  type: 'propagator.templateCtx',
  names: ['ManagedClusterName', 'ManagedClusterLabels', 'PolicyMetadata'],
};

/** What `.` is at the start. It is a struct, so a misspelt field is an error and not a missing value. */
export class ContextValue extends Struct {
  readonly type: string;
  readonly #names: readonly string[];
  readonly #fields: Dict;
  readonly #context: CallContext;

  constructor({ type, names }: ContextShape, fields: Dict, context: CallContext) {
    super();
    this.type = type;
    this.#names = names;
    this.#fields = fields;
    this.#context = context;
  }

  toText(): Bytes {
    return `{${this.#names.map((field) => stringOf(this.#fields.get(field) ?? null, this.#context)).join(' ')}}`;
  }

  toData(): Dict {
    return this.#fields;
  }

  member(name: string, args: readonly Value[]): Value | undefined {
    const value = this.#fields.get(name);
    if (value !== undefined && args.length > 0)
      throw new TemplateError(`${name} has arguments but cannot be invoked as function`);
    return value;
  }
}
