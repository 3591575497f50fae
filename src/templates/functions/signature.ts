import type { RenderEnvironment } from '../environment.js';
import { stringOf } from '../go/format/print.js';
import type { Bytes } from '../go/values/bytes.js';
import { Dict, numberOf, typeOf, wholeNumberOf, type Value, type ValueContext } from '../go/values/value.js';
import type { Replay } from '../replay.js';
import type { Secrets } from '../secrets.js';
import { TemplateError } from '../template-error.js';

/** All that a function can reach. */
export interface CallContext extends ValueContext {
  readonly environment: RenderEnvironment;
  readonly secrets: Secrets;
  /** The only source of time, randomness and costly work. */
  readonly replay: Replay;
}

export interface Parameter<T extends Value = Value> {
  /** Go's name for the type. */
  readonly type: string;
  accepts(value: Value): value is T;
  /** For a dialect with loose typing: the equivalent of this type, or the value itself if it has none. */
  coerce(value: Value, context: ValueContext): Value;
}

export const ANY: Parameter = {
  type: 'interface {}',
  accepts: (_value): _value is Value => true,
  coerce: (value) => value,
};

export const STRING: Parameter<Bytes> = {
  type: 'string',
  accepts: (value) => typeof value === 'string',
  coerce: (value, context) =>
    typeof value === 'boolean' || numberOf(value) !== undefined ? stringOf(value, context) : value,
};

export const BOOL: Parameter<boolean> = {
  type: 'bool',
  accepts: (value) => typeof value === 'boolean',
  coerce: (value) => value ?? false,
};

export const INT: Parameter<bigint> = {
  type: 'int',
  accepts: (value) => typeof value === 'bigint',
  coerce: (value) => wholeNumberOf(value) ?? value,
};

export const FLOAT: Parameter<number> = {
  type: 'float64',
  accepts: (value) => typeof value === 'number',
  coerce: (value) => (numberOf(value) === undefined ? value : Number(numberOf(value))),
};

export const DICT: Parameter<Dict> = {
  type: 'map[string]interface {}',
  accepts: (value): value is Dict => value instanceof Dict && value.element === 'interface {}',
  coerce(value, { budget }) {
    if (value instanceof Dict && value.element === 'string') return Dict.of(value.entries(budget));
    return value ?? Dict.of();
  },
};

export interface TemplateFunction {
  readonly parameters: readonly Parameter[];
  /** The type of any further arguments, if it takes them. */
  readonly rest?: Parameter;
  /** A definition that calls it needs a key. */
  readonly encrypts?: boolean;
  /** No argument after one for which this holds is evaluated. */
  readonly stopsAt?: (argument: Value) => boolean;
  /** What the name means in `<<hub`, where that differs from `{{hub`. */
  readonly handlebars?: TemplateFunction;
  /** Checks the types strictly. The dialect has checked the count, and coerced what it may. */
  call(args: readonly Value[], context: CallContext): Value;
}

export type FunctionFamily = Readonly<Record<string, TemplateFunction>>;

type Arguments<P extends readonly Parameter[]> = readonly Value[] & {
  readonly [K in keyof P]: P[K] extends Parameter<infer T> ? T : never;
};

const STEPS_PER_CALL = 3;

/** Also pays for one pass over a string, so a function need only charge for work beyond that. */
function checkArgument<T extends Value>(parameter: Parameter<T>, value: Value, context: CallContext): T {
  if (typeof value === 'string') context.budget.read(value.length);
  if (parameter.accepts(value)) return value;
  throw new TemplateError(
    value === null
      ? `invalid value; expected ${parameter.type}`
      : `wrong type for value; expected ${parameter.type}; got ${typeOf(value)}`,
  );
}

function checkArguments<P extends readonly Parameter[]>(
  parameters: P,
  args: readonly Value[],
  context: CallContext,
): asserts args is Arguments<P> {
  context.budget.step(STEPS_PER_CALL);
  parameters.forEach((parameter, index) => checkArgument(parameter, args[index] ?? null, context));
}

/** Declares a function. The types of the implementation's arguments follow from `parameters`. */
export function fixed<const P extends readonly Parameter[]>(
  parameters: P,
  implementation: (args: Arguments<P>, context: CallContext) => Value,
): TemplateFunction {
  return {
    parameters,
    call(args, context) {
      checkArguments(parameters, args, context);
      return implementation(args, context);
    },
  };
}

/** Declares a function that takes any number of `rest` arguments after its `parameters`. */
export function variadic<const P extends readonly Parameter[], R extends Value>(
  parameters: P,
  rest: Parameter<R>,
  implementation: (args: Arguments<P>, rest: R[], context: CallContext) => Value,
): TemplateFunction {
  return {
    parameters,
    rest,
    call(args, context) {
      const further = args.slice(parameters.length).map((value) => checkArgument(rest, value, context));
      checkArguments(parameters, args, context);
      return implementation(args, further, context);
    },
  };
}

export function checkArgumentCount(
  name: string,
  { parameters, rest }: TemplateFunction,
  count: number,
): void {
  if (rest === undefined ? count === parameters.length : count >= parameters.length) return;
  const wanted = `${rest === undefined ? '' : 'at least '}${parameters.length}`;
  throw new TemplateError(`wrong number of args for ${name}: want ${wanted} got ${count}`);
}

/** Adds Sprig's `mustFirst` for `first`, and so on, for functions that fail alike under both names. */
export function withMustAliases(family: FunctionFamily): FunctionFamily {
  const aliases = Object.entries(family).map(
    ([name, declaration]) => [`must${name.charAt(0).toUpperCase()}${name.slice(1)}`, declaration] as const,
  );
  return { ...family, ...Object.fromEntries(aliases) };
}
