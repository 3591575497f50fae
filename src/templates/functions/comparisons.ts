import { TemplateError } from '../template-error.js';
import { compareBytes } from '../values/bytes.js';
import { Dict } from '../values/dict.js';
import { compareNumbers, deepEqual } from '../values/structure.js';
import { List, numberOf, typeOf, type Value, type ValueContext } from '../values/value.js';
import { ANY, fixed, variadic, type FunctionFamily } from './signature.js';

/** Values compare only within a class. Integers of all widths are one. */
function classOf(value: Value, { typing }: ValueContext): 'number' | 'float' | 'string' | 'bool' | 'other' {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'number' && typing === 'go') return 'float';
  return numberOf(value) === undefined ? 'other' : 'number';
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

function equal(left: Value, right: Value, context: ValueContext): boolean {
  if (left !== null && right !== null) checkCompatible(left, right, context);
  if (isNil(left) || isNil(right)) return isNil(left) && isNil(right);
  if (isCollection(right)) throw new TemplateError(`non-comparable type ${typeOf(right)}`);
  return deepEqual(left, right, { budget: context.budget, typing: 'loose' });
}

function order(left: Value, right: Value, context: ValueContext): number {
  if (classOf(left, context) !== 'other' && classOf(right, context) !== 'other') {
    checkCompatible(left, right, context);
  }
  if (typeof left === 'string' && typeof right === 'string') return compareBytes(left, right);
  const [first, second] = [numberOf(left), numberOf(right)];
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
