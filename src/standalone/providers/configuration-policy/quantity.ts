import { Decimal } from 'decimal.js';

const Exact = Decimal.clone({ precision: 100 });

const QUANTITY =
  /^([+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))(?:([eE][+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]))?$/;
const DECIMAL_UNITS = 'num kMGTPE';
const BINARY_UNITS = ' KMGTPE';

/** Maps from the name of a resource to an amount of it. */
const RESOURCE_LISTS = new Set([
  'requests',
  'limits',
  'hard',
  'used',
  'capacity',
  'allocatable',
  'overhead',
  'podFixed',
  'min',
  'max',
  'default',
  'defaultRequest',
  'maxLimitRequestRatio',
]);

/** Fields whose content is free text, however much it looks like an amount. */
const FREE_TEXT = new Set([
  'labels',
  'annotations',
  'matchLabels',
  'selector',
  'nodeSelector',
  'data',
  'binaryData',
  'env',
  'parameters',
]);

function parseQuantity(text: string): { amount: Decimal; hasUnit: boolean } | undefined {
  const [, digits, exponent = '', unit] = QUANTITY.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const number = new Exact(digits + exponent);
  if (unit === undefined) return { amount: number, hasUnit: false };
  const scale = unit.endsWith('i')
    ? Exact.pow(1024, BINARY_UNITS.indexOf(unit.charAt(0)))
    : Exact.pow(1000, DECIMAL_UNITS.indexOf(unit) - DECIMAL_UNITS.indexOf(' '));
  return { amount: number.times(scale), hasUnit: true };
}

export function readsAsQuantity(text: string): boolean {
  return QUANTITY.test(text);
}

/** Bare numbers are amounts only in a resource list: elsewhere `1.10` is a version, and is not `1.1`. */
export function isSameQuantity(left: string, right: string, path: readonly string[]): boolean {
  const [one, other] = [parseQuantity(left), parseQuantity(right)];
  if (!one || !other || !one.amount.equals(other.amount)) return false;
  if (RESOURCE_LISTS.has(path.at(-2) ?? '')) return true;
  return (one.hasUnit || other.hasUnit) && !path.some((key) => FREE_TEXT.has(key));
}
