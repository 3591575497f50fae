import { Complex } from '../go/format/complex.js';
import { sprint, stringOf } from '../go/format/print.js';
import { sprintf } from '../go/format/printf.js';
import { escapeHtml, escapeJavaScript, escapeQuery } from '../go/format/web-escapes.js';
import { AnyMap } from '../go/values/any-map.js';
import type { Bytes } from '../go/values/bytes.js';
import { joinText } from '../go/values/text-builder.js';
import {
  Dict,
  integerOf,
  isTruthy,
  List,
  SizedInteger,
  typeOf,
  wholeNumberOf,
  type Value,
  type ValueContext,
} from '../go/values/value.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { ANY, fixed, STRING, variadic, type FunctionFamily, type TemplateFunction } from './signature.js';

/** What a condition makes of a value. A complex zero is the one false struct. */
export function isTrue(value: Value): boolean {
  return value instanceof Complex ? value.real !== 0 || value.imaginary !== 0 : isTruthy(value);
}

/** Gives the first operand that settles the question, or else the last. */
function shortCircuit(stopsAt: (operand: Value) => boolean): TemplateFunction {
  const declaration = variadic([ANY], ANY, ([first], rest) =>
    rest.reduce((result, operand) => (stopsAt(result) ? result : operand), first),
  );
  return { ...declaration, stopsAt };
}

function escaper(escape: (text: Bytes, budget: Budget) => Bytes): TemplateFunction {
  return variadic([], ANY, (_, values, context) => {
    const printable = values.map((value) => value ?? '<no value>');
    const escaped = escape(sprint(printable, context), context.budget);
    context.budget.text(escaped.length);
    return escaped;
  });
}

/** How the error of `call` starts. An evaluator may put the operand's source after it. */
export const NON_FUNCTION = 'non-function';
export const NIL_LENGTH = 'len of nil pointer';

function lengthOf(value: Value): number {
  if (typeof value === 'string') return value.length;
  if (value instanceof List) return value.items.length;
  if (value instanceof Dict || value instanceof AnyMap) return value.size;
  throw new TemplateError(value === null ? NIL_LENGTH : `len of type ${typeOf(value)}`);
}

function positionOf(key: Value, length: number, kind: 'slice' | 'string', { typing }: ValueContext): number {
  const position = typing === 'loose' ? wholeNumberOf(key) : integerOf(key);
  if (position === undefined) {
    throw new TemplateError(`cannot index slice/array with ${key === null ? 'nil' : `type ${typeOf(key)}`}`);
  }
  if (typing === 'go' && position === BigInt(length))
    throw new TemplateError(`reflect: ${kind} index out of range`);
  if (position < 0 || position >= length) throw new TemplateError(`index out of range: ${String(position)}`);
  return Number(position);
}

function memberOf(subject: Value, key: Value, context: ValueContext): Value {
  if (subject === null) throw new TemplateError('index of nil pointer');
  if (subject instanceof List)
    return subject.items[positionOf(key, subject.items.length, 'slice', context)] ?? null;
  if (typeof subject === 'string') {
    return new SizedInteger(
      'uint8',
      BigInt(subject.charCodeAt(positionOf(key, subject.length, 'string', context))),
    );
  }
  if (subject instanceof AnyMap) return subject.get(key) ?? null;
  if (!(subject instanceof Dict)) throw new TemplateError(`can't index item of type ${typeOf(subject)}`);
  const name = context.typing === 'loose' ? STRING.coerce(key, context) : key;
  if (name === null) throw new TemplateError('value is nil; should be of type string');
  if (typeof name !== 'string') throw new TemplateError(`value has type ${typeOf(name)}; should be string`);
  return subject.get(name) ?? (subject.element === 'string' ? '' : null);
}

export const builtIns: FunctionFamily = {
  and: shortCircuit((operand) => !isTrue(operand)),
  or: shortCircuit(isTrue),
  not: fixed([ANY], ([value]) => !isTrue(value)),
  len: fixed([ANY], ([value]) => BigInt(lengthOf(value))),
  index: variadic([ANY], ANY, ([subject], keys, context) => {
    if (subject === null) throw new TemplateError('index of untyped nil');
    return keys.reduce<Value>((current, key) => memberOf(current, key, context), subject);
  }),
  // No value is a function.
  call: variadic([ANY], ANY, ([callee]) => {
    throw new TemplateError(callee === null ? 'call of nil' : `${NON_FUNCTION} of type ${typeOf(callee)}`);
  }),
  html: escaper(escapeHtml),
  js: escaper(escapeJavaScript),
  urlquery: escaper(escapeQuery),
  print: variadic([], ANY, (_, values, context) => sprint(values, context)),
  printf: variadic([STRING], ANY, ([format], values, context) => sprintf(format, values, context)),
  println: variadic([], ANY, (_, values, context) => {
    const words = values.map((value) => stringOf(value, context));
    return `${joinText(words, ' ', context.budget)}\n`;
  }),
};
