import type { CallContext } from '../functions/signature.js';
import { stringOf } from '../format/print.js';
import { TemplateError } from '../template-error.js';
import type { Bytes } from '../values/bytes.js';
import type { Dict } from '../values/dict.js';
import { Struct, type Value } from '../values/value.js';

const FIELDS: readonly string[] = ['ManagedClusterName', 'ManagedClusterLabels', 'PolicyMetadata'];

/** What `.` is at the start. It is a struct, so a misspelt field is an error and not a missing value. */
export class HubContextValue extends Struct {
  readonly type = 'propagator.templateCtx';
  readonly #fields: Dict;
  readonly #context: CallContext;

  constructor(fields: Dict, context: CallContext) {
    super();
    this.#fields = fields;
    this.#context = context;
  }

  toText(): Bytes {
    return `{${FIELDS.map((field) => stringOf(this.#fields.get(field) ?? null, this.#context)).join(' ')}}`;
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
