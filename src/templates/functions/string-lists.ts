import { stringOf } from '../go/format/print.js';
import { compareBytes, type Bytes } from '../go/values/bytes.js';
import { joinText } from '../go/values/text-builder.js';
import { Dict, List, type Value, type ValueContext } from '../go/values/value.js';
import type { Budget } from '../limits.js';
import { ANY, fixed, INT, STRING, type FunctionFamily } from './signature.js';
import { splitText } from './text.js';

/** Skips nils, and takes any other value for a list of one. */
function toStrings(value: Value, context: ValueContext): Bytes[] {
  const items = value instanceof List ? value.items : [value];
  context.budget.items(items.length);
  return items.filter((item) => item !== null).map((item) => stringOf(item, context));
}

function numbered(parts: readonly Bytes[], budget: Budget): Dict {
  budget.items(parts.length);
  budget.step(parts.length * 2);
  const entries = parts.map((part, index) => [`_${index}`, part] as const);
  return Dict.of(entries, 'string');
}

/** As in Sprig, a list of strings is sorted in place. */
function sortAlpha(value: Value, context: ValueContext): List {
  if (!(value instanceof List)) return new List([stringOf(value, context)], 'string');
  const sorted = toStrings(value, context).sort((left, right) => {
    context.budget.step();
    context.budget.read(Math.min(left.length, right.length));
    return compareBytes(left, right);
  });
  if (value.element !== 'string') return new List(sorted, 'string');
  sorted.forEach((item, index) => (value.items[index] = item));
  return value;
}

export const stringLists: FunctionFamily = {
  splitList: fixed([STRING, STRING], ([separator, text], { budget }) => {
    const parts = splitText(text, separator, budget);
    budget.items(parts.length);
    return new List(parts, 'string');
  }),
  split: fixed([STRING, STRING], ([separator, text], { budget }) =>
    numbered(splitText(text, separator, budget), budget),
  ),
  splitn: fixed([STRING, INT, STRING], ([separator, count, text], { budget }) =>
    numbered(splitText(text, separator, budget, count < 0n ? Infinity : Number(count)), budget),
  ),
  join: fixed([STRING, ANY], ([separator, list], context) =>
    joinText(toStrings(list, context), separator, context.budget),
  ),
  toStrings: fixed([ANY], ([list], context) =>
    list instanceof List && list.element === 'string' ? list : new List(toStrings(list, context), 'string'),
  ),
  sortAlpha: fixed([ANY], ([list], context) => sortAlpha(list, context)),
};
