import { deepEqual } from '../go/values/structure.js';
import { isTruthy, kindOf, typeOf } from '../go/values/value.js';
import { TemplateError } from '../template-error.js';
import { ANY, BOOL, fixed, STRING, variadic, type FunctionFamily } from './signature.js';

export const logic: FunctionFamily = {
  default: variadic([ANY], ANY, ([fallback], [given = null]) => (isTruthy(given) ? given : fallback)),
  empty: fixed([ANY], ([value]) => !isTruthy(value)),
  coalesce: variadic([], ANY, (_, values) => values.find(isTruthy) ?? null),
  all: variadic([], ANY, (_, values) => values.every(isTruthy)),
  any: variadic([], ANY, (_, values) => values.some(isTruthy)),
  ternary: fixed([ANY, ANY, BOOL], ([ifTrue, ifFalse, condition]) => (condition ? ifTrue : ifFalse)),
  deepEqual: fixed([ANY, ANY], ([left, right], context) => deepEqual(left, right, context)),
  fail: fixed([STRING], ([message]) => {
    throw new TemplateError(message);
  }),
  typeOf: fixed([ANY], ([value]) => typeOf(value)),
  typeIs: fixed([STRING, ANY], ([type, value]) => typeOf(value) === type),
  typeIsLike: fixed([STRING, ANY], ([type, value]) => [type, `*${type}`].includes(typeOf(value))),
  kindOf: fixed([ANY], ([value]) => kindOf(value)),
  kindIs: fixed([STRING, ANY], ([kind, value]) => kindOf(value) === kind),
};
