import { Decimal } from 'decimal.js';
import { formatFloat } from '../go/format/float.js';
import { toFloat } from '../go/values/convert.js';
import type { Value } from '../go/values/value.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { ANY, fixed, variadic, type FunctionFamily, type TemplateFunction } from './signature.js';

/** Never rounds: the budget bounds the digits instead. */
const Exact = Decimal.clone({ precision: 1e9 });

const QUOTIENT_PLACES = 16;
const STEPS_PER_OPERATION = 30;

type Operation = (left: Decimal, right: Decimal) => Decimal;

function decimalOf(value: Value): Decimal {
  const float = toFloat(value);
  if (Number.isFinite(float)) return new Exact(float);
  throw new TemplateError(`Cannot create a Decimal from ${formatFloat(float, 'g')}`);
}

/** One digit beyond the last place is enough to round half away from zero. */
function divide(left: Decimal, right: Decimal): Decimal {
  if (right.isZero()) throw new TemplateError('decimal division by 0');
  const shift = QUOTIENT_PLACES + 1;
  const truncated = left.times(`1e${shift}`).divToInt(right).times(`1e-${shift}`);
  return truncated.toDecimalPlaces(QUOTIENT_PLACES, Decimal.ROUND_HALF_UP);
}

function digitsOf(value: Decimal): number {
  return Math.abs(value.e) + value.precision();
}

function calculate(first: Value, rest: readonly Value[], operation: Operation, budget: Budget): number {
  budget.step(STEPS_PER_OPERATION);
  let result = decimalOf(first);
  for (const value of rest) {
    const operand = decimalOf(value);
    budget.step(STEPS_PER_OPERATION + digitsOf(result) + digitsOf(operand));
    result = operation(result, operand);
  }
  // A decimal has no negative zero.
  return result.isZero() ? 0 : result.toNumber();
}

function fold(operation: Operation): TemplateFunction {
  return variadic([ANY], ANY, ([first], rest, { budget }) => calculate(first, rest, operation, budget));
}

const add: Operation = (left, right) => left.plus(right);

export const decimals: FunctionFamily = {
  addf: variadic([], ANY, (_, terms, { budget }) => calculate(0, terms, add, budget)),
  add1f: fixed([ANY], ([value], { budget }) => calculate(value, [1], add, budget)),
  subf: fold((left, right) => left.minus(right)),
  mulf: fold((left, right) => left.times(right)),
  divf: fold(divide),
};
