import { Decimal } from 'decimal.js';

const Exact = Decimal.clone({ precision: 100 });

const QUANTITY =
  /^([+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))(?:([eE][+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]))?$/;
const DECIMAL_UNITS = 'num kMGTPE';
const BINARY_UNITS = ' KMGTPE';

export function isQuantity(text: string): boolean {
  return QUANTITY.test(text);
}

/** A Kubernetes quantity such as `500m` or `16Gi`, or `undefined` for anything else. */
export function parseQuantity(text: string): Decimal | undefined {
  const [, digits, exponent = '', unit] = QUANTITY.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const number = new Exact(digits + exponent);
  if (unit === undefined) return number;
  return number.times(
    unit.endsWith('i')
      ? Exact.pow(1024, BINARY_UNITS.indexOf(unit.charAt(0)))
      : Exact.pow(1000, DECIMAL_UNITS.indexOf(unit) - DECIMAL_UNITS.indexOf(' ')),
  );
}
