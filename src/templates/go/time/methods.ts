import { checkArgumentCount, INT, type Parameter } from '../../functions/signature.js';
import { TemplateError } from '../../template-error.js';
import { typeOf, type Value } from '../values/value.js';

export type Method<Receiver> = (receiver: Receiver, args: readonly Value[], name: string) => Value;

/** Declares a method whose `count` arguments are all of one type. */
export function method<Receiver, T extends Value>(
  parameter: Parameter<T>,
  count: number,
  implementation: (receiver: Receiver, ...args: T[]) => Value,
): Method<Receiver> {
  const signature = { parameters: Array.from({ length: count }, () => parameter), call: () => null };
  return (receiver, args, name) => {
    checkArgumentCount(name, signature, args.length);
    const checked = args.map((value) => {
      if (parameter.accepts(value)) return value;
      throw new TemplateError(`wrong type for value; expected ${parameter.type}; got ${typeOf(value)}`);
    });
    return implementation(receiver, ...checked);
  };
}

/** Declares a method without arguments. */
export function getter<Receiver>(implementation: (receiver: Receiver) => Value): Method<Receiver> {
  return method<Receiver, bigint>(INT, 0, implementation);
}

/** `undefined` if there is none by that name. */
export function callMethod<Receiver>(
  methods: Readonly<Record<string, Method<Receiver>>>,
  receiver: Receiver,
  name: string,
  args: readonly Value[],
): Value | undefined {
  return Object.hasOwn(methods, name) ? methods[name]?.(receiver, args, name) : undefined;
}
