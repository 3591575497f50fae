import { checkDepth } from '../../limits.js';
import type { Bytes } from '../values/bytes.js';
import { joinText, TextBuilder } from '../values/text-builder.js';
import {
  Dict,
  List,
  SizedInteger,
  Struct,
  typeOf,
  wholeNumberOf,
  type Value,
  type ValueContext,
} from '../values/value.js';
import { Complex, formatComplex } from './complex.js';
import { formatInteger, formatReal, formatString, pad, type Directive } from './scalar.js';

const DEFAULT: Directive = { verb: 'v', flags: '' };

function isGoSyntax({ verb, flags }: Directive): boolean {
  return verb === 'v' && flags.includes('#');
}

/** With loose typing, a number takes whichever type the verb wants. */
function formatNumber(
  value: bigint | number,
  directive: Directive,
  context: ValueContext,
): Bytes | undefined {
  const { budget, typing } = context;
  const whole = typing === 'loose' || typeof value === 'bigint' ? wholeNumberOf(value) : undefined;
  const asInteger = whole === undefined ? undefined : formatInteger(whole, directive, budget);
  if (asInteger !== undefined || (typing === 'go' && typeof value === 'bigint')) return asInteger;
  if (typing === 'loose' && directive.verb === 'v' && directive.precision === undefined) {
    return pad(String(value), directive, budget);
  }
  return formatReal(Number(value), directive, budget);
}

function formatCollection(
  value: List | Dict,
  directive: Directive,
  context: ValueContext,
  depth: number,
): Bytes {
  const goSyntax = isGoSyntax(directive);
  if (goSyntax && value.isNil) return `${typeOf(value)}(nil)`;
  const member = (item: Value): Bytes => {
    if (item === null) return goSyntax ? 'interface {}(nil)' : '<nil>';
    return formatValue(item, directive, context, depth + 1);
  };
  const members =
    value instanceof List
      ? value.items.map(member)
      : value.entries(context.budget).map(([key, item]) => `${member(key)}:${member(item)}`);
  const body = joinText(members, goSyntax ? ', ' : ' ', context.budget);
  if (goSyntax) return `${typeOf(value)}{${body}}`;
  return value instanceof List ? `[${body}]` : `map[${body}]`;
}

function formatIfSuited(
  value: Value,
  directive: Directive,
  context: ValueContext,
  depth: number,
): Bytes | undefined {
  const { budget } = context;
  const { verb } = directive;
  if (value === null) return verb === 'v' ? pad('<nil>', directive, budget) : undefined;
  if (typeof value === 'string') return formatString(value, directive, budget);
  if (typeof value === 'boolean') {
    return verb === 'v' || verb === 't' ? pad(String(value), directive, budget) : undefined;
  }
  if (value instanceof Complex) return formatComplex(value, directive, budget);
  if (value instanceof Struct) {
    const { integer } = value;
    const asText = integer === undefined || 'vsqxX'.includes(verb);
    return asText
      ? formatString(value.toText(), directive, budget)
      : formatInteger(integer, directive, budget);
  }
  if (value instanceof SizedInteger) {
    const inHex = value.type.startsWith('u') && isGoSyntax(directive);
    return formatNumber(value.value, inHex ? { ...directive, verb: 'x' } : directive, context);
  }
  if (typeof value === 'object') return formatCollection(value, directive, context, depth);
  return formatNumber(value, directive, context);
}

/** What `%v` stands for, without the meanings that it gives to the `#` and `+` flags. */
function naturalVerb(value: Value): string {
  if (typeof value === 'boolean') return 't';
  if (typeof value === 'number' || value instanceof Complex) return 'g';
  return typeof value === 'bigint' || value instanceof SizedInteger ? 'd' : 's';
}

/** A verb applies to each member of a collection. One that does not suit gives `%!d(string=7)`. */
export function formatValue(value: Value, directive: Directive, context: ValueContext, depth = 0): Bytes {
  checkDepth(depth);
  context.budget.step(3);
  const text = formatIfSuited(value, directive, context, depth);
  if (text !== undefined) return text;
  if (value === null) return `%!${directive.verb}(<nil>)`;
  return `%!${directive.verb}(${typeOf(value)}=${formatValue(value, { ...directive, verb: naturalVerb(value) }, context)})`;
}

/** Go's `%v`. */
export function stringOf(value: Value, context: ValueContext): Bytes {
  return typeof value === 'string' ? value : formatValue(value, DEFAULT, context);
}

/** Go's `Sprint`: a space goes between two operands only if neither is a string. */
export function sprint(values: readonly Value[], context: ValueContext): Bytes {
  const out = new TextBuilder(context.budget);
  values.forEach((value, index) => {
    if (index > 0 && typeof value !== 'string' && typeof values[index - 1] !== 'string') out.append(' ');
    out.append(stringOf(value, context));
  });
  return out.text;
}
