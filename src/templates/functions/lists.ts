import { toInteger } from '../go/values/convert.js';
import { deepEqual } from '../go/values/structure.js';
import { isTruthy, kindOf, List, type Value, type ValueContext } from '../go/values/value.js';
import { TemplateError } from '../template-error.js';
import { ANY, fixed, INT, variadic, withMustAliases, type FunctionFamily } from './signature.js';

function itemsOf(value: Value, action: string): readonly Value[] {
  if (value instanceof List) return value.items;
  throw new TemplateError(`Cannot ${action} type ${kindOf(value)}`);
}

/** The items of a list that is about to be copied, with `extra` more. */
function itemsToCopy(value: Value, action: string, { budget }: ValueContext, extra = 0): readonly Value[] {
  const items = itemsOf(value, action);
  budget.items(items.length + extra);
  return items;
}

function includes(items: readonly Value[], wanted: Value, context: ValueContext): boolean {
  return items.some((item) => deepEqual(item, wanted, context));
}

/** Strings, the usual case, go through a set. Anything else is compared with all that went before. */
function unique(items: readonly Value[], context: ValueContext): Value[] {
  const strings = new Set<string>();
  const others: Value[] = [];
  return items.filter((item) => {
    if (typeof item !== 'string') return !includes(others, item, context) && others.push(item) > 0;
    context.budget.read(item.length);
    return strings.size < strings.add(item).size;
  });
}

function slice(list: Value, bounds: readonly Value[], { budget }: ValueContext): Value {
  if (!(list instanceof List)) {
    throw new TemplateError(`list should be type of slice or array but ${kindOf(list)}`);
  }
  if (list.items.length === 0) return null;
  const [start = 0, end = list.items.length] = bounds.map((bound) => Number(toInteger(bound)));
  if (start < 0 || end < start || end > list.items.length) {
    throw new TemplateError('reflect.Value.Slice: slice index out of bounds');
  }
  budget.items(end - start);
  return new List(list.items.slice(start, end), list.element);
}

function chunk(size: number, items: readonly Value[]): List {
  if (size < 1) throw new TemplateError('the size of a chunk must be positive');
  const chunks = Array.from(
    { length: Math.ceil(items.length / size) },
    (_, index) => new List(items.slice(index * size, (index + 1) * size)),
  );
  return new List(chunks, '[]interface {}');
}

const list = variadic([], ANY, (_, items) => new List(items));
const append = fixed(
  [ANY, ANY],
  ([from, item], context) => new List([...itemsToCopy(from, 'push on', context, 1), item]),
);

export const lists: FunctionFamily = {
  list,
  tuple: list,
  concat: variadic([], ANY, (_, sources, { budget }) => {
    const parts = sources.map((source) => itemsOf(source, 'concat'));
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    budget.items(length);
    return length === 0 ? List.nil() : new List(parts.flat());
  }),
  ...withMustAliases({
    append,
    push: append,
    prepend: fixed(
      [ANY, ANY],
      ([from, item], context) => new List([item, ...itemsToCopy(from, 'prepend on', context, 1)]),
    ),
    first: fixed([ANY], ([from]) => itemsOf(from, 'find first on')[0] ?? null),
    last: fixed([ANY], ([from]) => itemsOf(from, 'find last on').at(-1) ?? null),
    rest: fixed([ANY], ([from], context) => {
      const items = itemsToCopy(from, 'find rest on', context);
      return items.length === 0 ? List.nil() : new List(items.slice(1));
    }),
    initial: fixed([ANY], ([from], context) => {
      const items = itemsToCopy(from, 'find initial on', context);
      return items.length === 0 ? List.nil() : new List(items.slice(0, -1));
    }),
    reverse: fixed(
      [ANY],
      ([from], context) => new List(itemsToCopy(from, 'find reverse on', context).toReversed()),
    ),
    compact: fixed(
      [ANY],
      ([from], context) => new List(itemsToCopy(from, 'compact on', context).filter(isTruthy)),
    ),
    uniq: fixed(
      [ANY],
      ([from], context) => new List(unique(itemsToCopy(from, 'find uniq on', context), context)),
    ),
    without: variadic([ANY], ANY, ([from], unwanted, context) => {
      const items = itemsToCopy(from, 'find without on', context);
      return new List(items.filter((item) => !includes(unwanted, item, context)));
    }),
    has: fixed(
      [ANY, ANY],
      ([item, from], context) => from !== null && includes(itemsOf(from, 'find has on'), item, context),
    ),
    slice: variadic([ANY], ANY, ([from], bounds, context) => slice(from, bounds, context)),
    chunk: fixed([INT, ANY], ([size, from], context) =>
      chunk(Number(size), itemsToCopy(from, 'chunk', context)),
    ),
  }),
};
