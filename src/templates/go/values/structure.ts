import { checkDepth, type Budget } from '../../limits.js';
import { Dict, List, numberOf, Struct, typeOf, type Value, type ValueContext } from './value.js';

/** Exact, even between a 64-bit integer and a float. `NaN` if either is. */
export function compareNumbers(left: bigint | number, right: bigint | number): number {
  if (left < right) return -1;
  if (left > right) return 1;
  return left >= right ? 0 : NaN;
}

export function deepEqual(left: Value, right: Value, context: ValueContext, depth = 0): boolean {
  checkDepth(depth);
  context.budget.step();
  if (typeof left === 'string') context.budget.read(left.length);
  if (left === right) return true;
  const strict = context.typing === 'go';
  if (strict && typeOf(left) !== typeOf(right)) return false;

  const equal = (member: Value, other: Value | undefined): boolean =>
    other !== undefined && deepEqual(member, other, context, depth + 1);
  if (left instanceof List && right instanceof List) {
    if (left.items.length !== right.items.length || (strict && left.isNil !== right.isNil)) return false;
    return left.items.every((item, index) => equal(item, right.items[index]));
  }
  if (left instanceof Dict && right instanceof Dict) {
    if (left.size !== right.size || (strict && left.isNil !== right.isNil)) return false;
    return left.entries(context.budget).every(([key, member]) => equal(member, right.get(key)));
  }
  if (left instanceof Struct && right instanceof Struct) return left.toText() === right.toText();
  const [first, second] = [numberOf(left), numberOf(right)];
  return first !== undefined && second !== undefined && compareNumbers(first, second) === 0;
}

export function deepCopy(value: Value, budget: Budget, depth = 0): Value {
  checkDepth(depth);
  if (value instanceof List && !value.isNil) {
    budget.items(value.items.length);
    const items = value.items.map((item) => deepCopy(item, budget, depth + 1));
    return new List(items, value.element);
  }
  if (value instanceof Dict && !value.isNil) {
    const copy = Dict.of([], value.element);
    for (const [key, member] of value.entries(budget)) copy.set(key, deepCopy(member, budget, depth + 1));
    return copy;
  }
  return value;
}
