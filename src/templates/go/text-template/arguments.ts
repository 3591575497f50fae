import { ANY, checkArgumentCount, type Parameter } from '../../functions/signature.js';
import { TemplateError } from '../../template-error.js';
import { Dict, List, typeOf, type Value } from '../values/value.js';
import type { FunctionName, Literal } from './tree.js';
import type { Result } from './variables.js';

const LITERAL_KINDS: ReadonlyMap<string, string> = new Map([
  ['string', 'string'],
  ['bool', 'bool'],
  ['int', 'integer'],
  ['float64', 'float'],
]);

export function checkCount({ name, declaration }: FunctionName, written: number, piped: boolean): void {
  const count = piped ? written + 1 : written;
  const tooFew = declaration.rest !== undefined && count < declaration.parameters.length;
  // Go leaves the piped value out of this one message.
  checkArgumentCount(name, declaration, tooFew ? written : count);
}

/** The value of a constant where nothing asks for a type. */
export function literalValue({ value, text }: Literal): Value {
  if (value === undefined) throw new TemplateError(`${text} overflows int`);
  return value;
}

/** A number adapts to its parameter if it fits. */
export function literalArgument(literal: Literal, parameter: Parameter): Value {
  const { type } = parameter;
  if (type === ANY.type) return literalValue(literal);
  let value = literal.value;
  if (type === 'int') value = literal.asInt;
  else if (type === 'float64') value = literal.asFloat;
  if (value !== undefined && parameter.accepts(value)) return value;
  const kind = LITERAL_KINDS.get(type);
  throw new TemplateError(
    kind === undefined
      ? `can't handle ${literal.text} for arg of type ${type}`
      : `expected ${kind}; found ${literal.text}`,
  );
}

/** `undefined` for a type that has no nil. */
function nilOf(parameter: Parameter): Result {
  if (parameter.accepts(null)) return null;
  return [Dict.nil(), List.nil()].find((nil) => parameter.accepts(nil));
}

export function nilArgument(parameter: Parameter): Value {
  const nil = nilOf(parameter);
  if (nil === undefined) throw new TemplateError(`cannot assign nil to ${parameter.type}`);
  return nil;
}

/** A computed value must have the very type. */
export function computedArgument(result: Result, parameter: Parameter): Value {
  const value = result === undefined ? nilOf(parameter) : result;
  if (value === undefined) throw new TemplateError(`invalid value; expected ${parameter.type}`);
  const given: Value = value;
  if (parameter.accepts(value)) return value;
  const type = given === null ? ANY.type : typeOf(given);
  throw new TemplateError(`wrong type for value; expected ${parameter.type}; got ${type}`);
}
