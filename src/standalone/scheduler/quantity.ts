import { Decimal } from 'decimal.js';

const Exact = Decimal.clone({ precision: 40 });
const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|([eE][+-]?\d{1,3}))?$/;
const MAX_LENGTH = 64;

/** A Kubernetes quantity such as `500m` or `16Gi`, or `undefined` for anything else. */
export function parseQuantity(text: string): Decimal | undefined {
  const [, digits, binary, decimal, exponent = ''] =
    (text.length <= MAX_LENGTH ? QUANTITY.exec(text) : null) ?? [];
  if (digits === undefined) return undefined;
  const number = new Exact(`${digits}${exponent}`);
  if (binary) return number.times(Exact.pow(1024, 'KMGTPE'.indexOf(binary) + 1));
  return decimal ? number.times(Exact.pow(1000, 'num kMGTPE'.indexOf(decimal) - 3)) : number;
}
