import type { Bytes } from '../values/bytes.js';
import { Struct, type Value } from '../values/value.js';
import { callMethod, getter } from './methods.js';

/** An integer of a type that prints as text, such as a month. */
export class NamedInteger extends Struct {
  constructor(
    readonly type: string,
    readonly value: bigint,
    private readonly text: Bytes,
  ) {
    super();
  }

  toText(): Bytes {
    return this.text;
  }

  toData(): bigint {
    return this.value;
  }

  override get kind(): string {
    return this.type === 'time.Duration' ? 'int64' : 'int';
  }

  override get integer(): bigint {
    return this.value;
  }

  member(name: string, args: readonly Value[]): Value | undefined {
    return callMethod({ String: getter(() => this.text) }, this, name, args);
  }
}
