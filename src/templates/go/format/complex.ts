import type { Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import type { Bytes } from '../values/bytes.js';
import { Struct } from '../values/value.js';
import { formatFloat } from './float.js';
import { formatReal, type Directive } from './scalar.js';

/** Only a literal such as `1+2i` makes one, and no function computes with it. */
export class Complex extends Struct {
  readonly type = 'complex128';

  constructor(
    readonly real: number,
    readonly imaginary: number,
  ) {
    super();
  }

  override get kind(): string {
    return this.type;
  }

  override get isEmpty(): boolean {
    return this.real === 0 && this.imaginary === 0;
  }

  toText(): Bytes {
    return `(${formatFloat(this.real, 'g')}${formatFloat(this.imaginary, 'g').replace(/^\d/, '+$&')}i)`;
  }

  toData(): Bytes {
    throw new TemplateError(`json: unsupported type: ${this.type}`);
  }

  member(): undefined {
    return undefined;
  }
}

/** The directive applies to each part. */
export function formatComplex(value: Complex, directive: Directive, budget: Budget): Bytes | undefined {
  const real = formatReal(value.real, directive, budget);
  const imaginary = formatReal(value.imaginary, directive, budget, true);
  return real === undefined || imaginary === undefined ? undefined : `(${real}${imaginary}i)`;
}
