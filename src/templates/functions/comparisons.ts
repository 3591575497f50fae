import { Complex } from '../go/format/complex.js';
import { formatValue, stringOf } from '../go/format/print.js';
import { compareBytes } from '../go/values/bytes.js';
import { compareNumbers, deepEqual } from '../go/values/structure.js';
import {
  Dict,
  kindOf,
  List,
  numberOf,
  Struct,
  typeOf,
  type Value,
  type ValueContext,
} from '../go/values/value.js';
import { TemplateError } from '../template-error.js';
import { ANY, fixed, variadic, type FunctionFamily } from './signature.js';

/** A month or a duration compares as the integer that it is. */
function plain(value: Value): Value {
  return value instanceof Struct ? (value.integer ?? value) : value;
}

/** Values compare only within a class. Integers of all widths are one. */
function classOf(
  value: Value,
  { typing }: ValueContext,
): 'number' | 'float' | 'string' | 'bool' | 'complex' | 'other' {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'number' && typing === 'go') return 'float';
  if (value instanceof Complex) return 'complex';
  return numberOf(plain(value)) === undefined ? 'other' : 'number';
}

function checkCompatible(left: Value, right: Value, context: ValueContext): void {
  if (classOf(left, context) === classOf(right, context)) return;
  throw new TemplateError(`incompatible types for comparison: ${typeOf(left)} and ${typeOf(right)}`);
}

function isCollection(value: Value): value is List | Dict {
  return value instanceof List || value instanceof Dict;
}

function isNil(value: Value): boolean {
  return value === null || (isCollection(value) && value.isNil);
}

function nonComparable(left: Value, right: Value, context: ValueContext): string {
  if (context.typing === 'loose') return `non-comparable type ${typeOf(right)}`;
  const show = (value: Value): string =>
    `${formatValue(value, { verb: 's', flags: '' }, context)}: ${typeOf(value)}`;
  if (kindOf(left) === kindOf(right)) return `non-comparable type ${show(right)}`;
  return `non-comparable types ${show(left)}, ${typeOf(right)}: ${stringOf(right, context)}`;
}

function equal(left: Value, right: Value, context: ValueContext): boolean {
  if (left !== null && right !== null) checkCompatible(left, right, context);
  if (isNil(left) || isNil(right)) return isNil(left) && isNil(right);
  if (isCollection(right)) throw new TemplateError(nonComparable(left, right, context));
  return deepEqual(plain(left), plain(right), { budget: context.budget, typing: 'loose' });
}

function order(left: Value, right: Value, context: ValueContext): number {
  if (classOf(left, context) !== 'other' && classOf(right, context) !== 'other') {
    checkCompatible(left, right, context);
  }
  if (typeof left === 'string' && typeof right === 'string') return compareBytes(left, right);
  const [first, second] = [numberOf(plain(left)), numberOf(plain(right))];
  if (first === undefined || second === undefined) throw new TemplateError('invalid type for comparison');
  return compareNumbers(first, second);
}

export const comparisons: FunctionFamily = {
  eq: variadic([ANY], ANY, ([subject], candidates, context) => {
    if (candidates.length === 0) throw new TemplateError('missing argument for comparison');
    return candidates.some((candidate) => equal(subject, candidate, context));
  }),
  ne: fixed([ANY, ANY], ([left, right], context) => !equal(left, right, context)),
  lt: fixed([ANY, ANY], ([left, right], context) => order(left, right, context) < 0),
  le: fixed([ANY, ANY], ([left, right], context) => order(left, right, context) <= 0),
  // Go defines these two by negation, which makes them true of NaN.
  gt: fixed([ANY, ANY], ([left, right], context) => !(order(left, right, context) <= 0)),
  ge: fixed([ANY, ANY], ([left, right], context) => !(order(left, right, context) < 0)),
};
