import {
  canonicalJson,
  isJsonArray,
  isJsonObject,
  jsonEqual,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { listAt } from '../finding.js';

const FORMATS: ReadonlyMap<string | undefined, RegExp> = new Map([
  ['date-time', /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)$/i],
  ['byte', /^[A-Za-z\d+/]*={0,2}$/],
]);

function typeOf(value: Json): string {
  if (typeof value === 'bigint' || Number.isInteger(value)) return 'integer';
  return value === null ? 'null' : isJsonArray(value) ? 'array' : typeof value;
}

export function typeError(schema: JsonObject, value: Json): string | undefined {
  const [declared, actual] = [stringAt(schema, 'type'), typeOf(value)];
  const allowed = schema['x-kubernetes-int-or-string'] ? ['integer', 'string'] : declared && [declared];
  if (!allowed || allowed.includes(actual) || (declared === 'number' && actual === 'integer'))
    return undefined;
  const needsQuotes = declared === 'string' && typeof value !== 'object';
  return `must be of type ${allowed.join(' or ')}, not ${actual}${needsQuotes ? ': quote it' : ''}`;
}

function* boundErrors(
  least: Json | undefined,
  most: Json | undefined,
  size: number,
  say: (bound: string) => string,
): Generator<string> {
  if (typeof least === 'number' && size < least) yield say(`at least ${least}`);
  if (typeof most === 'number' && size > most) yield say(`at most ${most}`);
}

function repeatsItem(schema: JsonObject, items: readonly Json[]): boolean {
  const type = stringAt(schema, 'x-kubernetes-list-type');
  if (type !== 'set' && type !== 'map') return false;
  const keys = listAt(schema, 'x-kubernetes-list-map-keys').filter((key) => typeof key === 'string');
  const identities = items.map((item) =>
    type === 'set' ? item : keys.map((key) => valueAt(item, key) ?? null),
  );
  return new Set(identities.map(canonicalJson)).size < items.length;
}

/** What is wrong with a value of the right type, apart from its members. No message quotes the value. */
export function* valueErrors(schema: JsonObject, value: Json): Generator<string> {
  const choices = listAt(schema, 'enum');
  if (choices.length > 0 && !choices.some((choice) => jsonEqual(choice, value)))
    yield `must be one of ${choices.map(canonicalJson).join(', ')}`;
  const [pattern, format] = [stringAt(schema, 'pattern'), stringAt(schema, 'format')];
  if (typeof value === 'string') {
    const length = Array.from(value).length;
    const errorMessages = [
      ...boundErrors(schema.minLength, schema.maxLength, length, (bound) => `must have a length of ${bound}`),
    ];
    yield* errorMessages;
    if (errorMessages.length === 0 && pattern && !new RegExp(pattern).test(value))
      yield `must match ${pattern}`;
    if (format && FORMATS.get(format)?.test(value) === false) yield `must be in the format ${format}`;
  } else if (typeof value === 'number' || typeof value === 'bigint') {
    yield* boundErrors(schema.minimum, schema.maximum, Number(value), (bound) => `must be ${bound}`);
    if (format === 'int32' && (value >= 2 ** 31 || value < -(2 ** 31))) yield 'must fit in 32 bits';
  } else if (isJsonArray(value)) {
    yield* boundErrors(
      schema.minItems,
      schema.maxItems,
      value.length,
      (bound) => `must have a length of ${bound}`,
    );
    if (repeatsItem(schema, value)) yield 'must not repeat an item';
  } else if (isJsonObject(value)) {
    const size = Object.keys(value).length;
    yield* boundErrors(
      schema.minProperties,
      schema.maxProperties,
      size,
      (bound) => `must have ${bound} keys`,
    );
  }
}
