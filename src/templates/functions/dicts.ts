import { stringOf } from '../go/format/print.js';
import { deepCopy } from '../go/values/structure.js';
import { Dict, isTruthy, List, typeOf, type Value, type ValueContext } from '../go/values/value.js';
import { checkDepth } from '../limits.js';
import { TemplateError } from '../template-error.js';
import {
  ANY,
  DICT,
  fixed,
  STRING,
  variadic,
  withMustAliases,
  type FunctionFamily,
  type TemplateFunction,
} from './signature.js';

const STEPS_PER_DICT = 5;

function dictOf(pairs: readonly Value[], context: ValueContext): Dict {
  context.budget.step(STEPS_PER_DICT);
  const dict = Dict.of();
  for (let index = 0; index < pairs.length; index += 2) {
    const [key = null, value = ''] = pairs.slice(index, index + 2);
    dict.set(stringOf(key, context), value);
  }
  return dict;
}

function mismatch(value: Value, expected: string): TemplateError {
  return new TemplateError(`interface conversion: interface {} is ${typeOf(value)}, not ${expected}`);
}

/** The arguments are keys, a default, and last the dict. */
function dig(args: readonly Value[], { typing }: ValueContext): Value {
  if (args.length < 3) throw new TemplateError('dig needs at least three arguments');
  const [fallback = null, subject = null] = args.slice(-2);
  let current = subject;
  for (const key of args.slice(0, -2)) {
    if (typeof key !== 'string') throw mismatch(key, STRING.type);
    if (typing === 'loose' && current === null) return fallback;
    if (!(current instanceof Dict) || (typing === 'go' && current.element === 'string')) {
      throw mismatch(current, DICT.type);
    }
    const next = current.get(key);
    if (next === undefined) return fallback;
    current = next;
  }
  return current;
}

function mergeInto(
  target: Dict,
  source: Dict,
  overwrite: boolean,
  context: ValueContext,
  depth: number,
): void {
  checkDepth(depth);
  for (const [key, incoming] of source.entries(context.budget)) {
    const existing = target.get(key) ?? null;
    if (existing instanceof Dict && incoming instanceof Dict && !existing.isNil) {
      mergeInto(existing, incoming, overwrite, context, depth + 1);
      // A dict that is still empty is replaced, which keeps the nils that merging skips.
      if (existing.size === 0) target.set(key, incoming);
    } else if (overwrite || (incoming !== null && !isTruthy(existing))) {
      if (context.typing === 'go' && target.element === 'string' && source.element !== 'string') {
        throw new TemplateError('value of type interface {} is not assignable to type string');
      }
      target.set(key, incoming);
    }
  }
}

/** Changes the first dict in place. Lists are replaced, never joined. */
function merger({ overwrite }: { readonly overwrite: boolean }): TemplateFunction {
  return variadic([DICT], DICT, ([first], sources, context) => {
    const target = first.isNil && sources.length > 0 ? Dict.of() : first;
    for (const source of sources) mergeInto(target, source, overwrite, context, 0);
    return target;
  });
}

export const dicts: FunctionFamily = {
  dict: variadic([], ANY, (_, pairs, context) => dictOf(pairs, context)),
  get: fixed([DICT, STRING], ([dict, key]) => (dict.has(key) ? (dict.get(key) ?? null) : '')),
  hasKey: fixed([DICT, STRING], ([dict, key]) => dict.has(key)),
  set: fixed([DICT, STRING, ANY], ([dict, key, value]) => {
    dict.set(key, value);
    return dict;
  }),
  unset: fixed([DICT, STRING], ([dict, key]) => {
    dict.delete(key);
    return dict;
  }),
  dig: variadic([], ANY, (_, args, context) => dig(args, context)),
  keys: variadic([], DICT, (_, sources, { budget }) => {
    const keys = sources.flatMap((dict) => dict.entries(budget).map(([key]) => key));
    return new List(keys, 'string');
  }),
  values: fixed([DICT], ([dict], { budget }) => new List(dict.entries(budget).map(([, value]) => value))),
  pluck: variadic(
    [STRING],
    DICT,
    ([key], sources) => new List(sources.map((dict) => dict.get(key)).filter((value) => value !== undefined)),
  ),
  pick: variadic([DICT], STRING, ([dict], keys, { budget }) => {
    budget.step(STEPS_PER_DICT);
    return Dict.of(keys.filter((key) => dict.has(key)).map((key) => [key, dict.get(key) ?? null]));
  }),
  omit: variadic([DICT], STRING, ([dict], keys, { budget }) => {
    const omitted = new Set(keys);
    return Dict.of(dict.entries(budget).filter(([key]) => !omitted.has(key)));
  }),
  ...withMustAliases({
    deepCopy: fixed([ANY], ([value], { budget, typing }) => {
      if (value !== null || typing === 'loose') return deepCopy(value, budget);
      throw new TemplateError('reflect: call of reflect.Value.Type on zero Value');
    }),
    merge: merger({ overwrite: false }),
    mergeOverwrite: merger({ overwrite: true }),
  }),
};
