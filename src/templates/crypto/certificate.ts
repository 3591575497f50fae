import type { Bytes } from '../go/values/bytes.js';
import { Dict, Struct, type Value } from '../go/values/value.js';
import { TemplateError } from '../template-error.js';

/** A certificate and its private key, both in PEM. */
export class Certificate extends Struct {
  readonly type = 'sprig.certificate';

  constructor(
    readonly cert: Bytes,
    readonly key: Bytes,
  ) {
    super();
  }

  toText(): Bytes {
    return `{${this.cert} ${this.key}}`;
  }

  toData(): Dict {
    return Dict.of([
      ['Cert', this.cert],
      ['Key', this.key],
    ]);
  }

  member(name: string, args: readonly Value[]): Value | undefined {
    if (name !== 'Cert' && name !== 'Key') return undefined;
    if (args.length > 0) throw new TemplateError(`${name} has arguments but cannot be invoked as function`);
    return name === 'Cert' ? this.cert : this.key;
  }
}
