import { TemplateError } from '../../template-error.js';
import { stringOf } from '../format/print.js';
import { AnyMap } from '../values/any-map.js';
import { Dict, integerOf, List, SizedInteger, type ValueContext } from '../values/value.js';
import type { Result } from './variables.js';

/** What a `range` visits. */
interface Rounds {
  readonly count: number;
  /** See `Binding`. */
  readonly boxed: boolean;
  key(index: number): Result;
  item(index: number): Result;
}

export function roundsOf(subject: Result, variableCount: number, context: ValueContext): Rounds {
  if (subject === undefined || subject === null) return { count: 0, boxed: false, key: BigInt, item: BigInt };
  if (subject instanceof List) {
    const { items, element } = subject;
    return { count: items.length, boxed: element === 'interface {}', key: BigInt, item: (at) => items[at] };
  }
  if (subject instanceof Dict || subject instanceof AnyMap) {
    if (subject instanceof AnyMap) context.budget.items(subject.size);
    const entries = subject.entries(context.budget);
    return {
      count: entries.length,
      boxed: subject instanceof AnyMap || subject.element === 'interface {}',
      key: (at) => entries[at]?.[0],
      item: (at) => entries[at]?.[1],
    };
  }
  const count = integerOf(subject);
  if (count === undefined) throw new TemplateError(`range can't iterate over ${stringOf(subject, context)}`);
  if (variableCount > 1) {
    throw new TemplateError(`can't use ${String(count)} to iterate over more than one variable`);
  }
  const item = (at: number): Result =>
    subject instanceof SizedInteger ? new SizedInteger(subject.type, BigInt(at)) : BigInt(at);
  return { count: Number(count), boxed: false, key: BigInt, item };
}
