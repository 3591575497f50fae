import { parseQuantity } from '../../../api/quantity.js';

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

/** Exact arithmetic costs about as much as visiting this many values. */
export const STEPS_PER_QUANTITY = 20;

const hasUnit = (quantity: string): boolean => /[a-z]$/i.test(quantity);

/** Bare numbers are amounts only in a resource list: elsewhere `1.10` is a version, and is not `1.1`. */
export function isSameQuantity(left: string, right: string, path: readonly string[]): boolean {
  const [one, other] = [parseQuantity(left), parseQuantity(right)];
  if (!one || !other || !one.equals(other)) return false;
  if (RESOURCE_LISTS.has(path.at(-2) ?? '')) return true;
  return (hasUnit(left) || hasUnit(right)) && !path.some((key) => FREE_TEXT.has(key));
}
