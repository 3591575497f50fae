import { stringOf } from '../go/format/print.js';
import type { Bytes } from '../go/values/bytes.js';
import { toFloat, toInteger } from '../go/values/convert.js';
import { joinText } from '../go/values/text-builder.js';
import { fitsInt64, int64, List, type Value } from '../go/values/value.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { ANY, fixed, FLOAT, INT, variadic, type FunctionFamily, type TemplateFunction } from './signature.js';

function fold(combine: (left: bigint, right: bigint) => bigint): TemplateFunction {
  return variadic([ANY], ANY, ([first], rest) =>
    rest.map(toInteger).reduce((result, next) => int64(combine(result.value, next)), int64(toInteger(first))),
  );
}

/** `extreme` wins even over `NaN`. */
function foldFloats(combine: (left: number, right: number) => number, extreme: number): TemplateFunction {
  return variadic([ANY], ANY, ([first], rest) =>
    rest
      .map(toFloat)
      .reduce(
        (result, next) => (result === extreme || next === extreme ? extreme : combine(result, next)),
        toFloat(first),
      ),
  );
}

function divisor(value: Value): bigint {
  const integer = toInteger(value);
  if (integer === 0n) throw new TemplateError('runtime error: integer divide by zero');
  return integer;
}

/** From `start` up to or down to `stop`, without it. Empty if `step` does not lead there. */
function range(start: bigint, stop: bigint, step: bigint, budget: Budget): bigint[] {
  if ((stop - start) * step <= 0n) return [];
  const count = Number((stop - start + step - (step > 0n ? 1n : -1n)) / step);
  budget.items(count);
  return Array.from({ length: count }, (_, index) => start + BigInt(index) * step);
}

/** Like the shell's: `end`, `start end` or `start step end`, with the end included. */
function sequence(bounds: readonly bigint[], budget: Budget): bigint[] {
  const end = bounds.at(-1);
  if (end === undefined || bounds.length > 3) return [];
  const [start = 1n, step] = bounds.slice(0, -1);
  const direction = end < start ? -1n : 1n;
  return range(start, end + direction, step ?? direction, budget);
}

/** By squaring, which gives the last bit that Go gives. `10 ** -5` does not. */
function powerOfTen(exponent: number): number {
  let power = 1;
  for (let rest = Math.abs(exponent), square = 10; rest > 0; rest = Math.floor(rest / 2), square *= square) {
    if (rest % 2 === 1) power *= square;
  }
  return exponent < 0 ? 1 / power : power;
}

function round(value: number, places: number, threshold: number): number {
  const scale = powerOfTen(places);
  const scaled = value * scale;
  return (scaled % 1 >= threshold ? Math.ceil(scaled) : Math.floor(scaled)) / scale;
}

/** Zero if malformed or out of range. */
function parseOctal(text: Bytes, budget: Budget): bigint {
  budget.step(text.length);
  const [, sign, digits] = /^([+-]?)0*([0-7]{1,22})$/.exec(text) ?? [];
  const value = BigInt(`0o${digits ?? 0}`) * (sign === '-' ? -1n : 1n);
  return fitsInt64(value) ? value : 0n;
}

const max = fold((left, right) => (right > left ? right : left));

export const numbers: FunctionFamily = {
  add: variadic([], ANY, (_, terms) => int64(terms.map(toInteger).reduce((sum, term) => sum + term, 0n))),
  add1: fixed([ANY], ([value]) => int64(toInteger(value) + 1n)),
  sub: fixed([ANY, ANY], ([left, right]) => int64(toInteger(left) - toInteger(right))),
  mul: fold((left, right) => left * right),
  div: fixed([ANY, ANY], ([left, right]) => int64(toInteger(left) / divisor(right))),
  mod: fixed([ANY, ANY], ([left, right]) => int64(toInteger(left) % divisor(right))),
  max,
  biggest: max,
  min: fold((left, right) => (right < left ? right : left)),
  maxf: foldFloats(Math.max, Infinity),
  minf: foldFloats(Math.min, -Infinity),
  floor: fixed([ANY], ([value]) => Math.floor(toFloat(value))),
  ceil: fixed([ANY], ([value]) => Math.ceil(toFloat(value))),
  round: variadic([ANY, INT], FLOAT, ([value, places], [threshold = 0.5]) =>
    round(toFloat(value), Number(places), threshold),
  ),
  toDecimal: fixed([ANY], ([value], context) => int64(parseOctal(stringOf(value, context), context.budget))),
  until: fixed([INT], ([stop], { budget }) => new List(range(0n, stop, stop < 0n ? -1n : 1n, budget), 'int')),
  untilStep: fixed(
    [INT, INT, INT],
    ([start, stop, step], { budget }) => new List(range(start, stop, step, budget), 'int'),
  ),
  seq: variadic([], INT, (_, bounds, { budget }) =>
    joinText(sequence(bounds, budget).map(String), ' ', budget),
  ),
};
