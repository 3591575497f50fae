import { formatMicros, parseMicros } from '../micros.js';
import { COLUMNS, fieldNamed, FIELDS, type Field } from './fields.js';

const DEFAULT_PER_PAGE = 20;
const MAX_PER_PAGE = 100;

const OPTIONS: readonly string[] = [
  'direction',
  'event.message_includes',
  'event.message_like',
  'event.timestamp_after',
  'event.timestamp_before',
  'include_spec',
  'page',
  'per_page',
  'sort',
];
const BAD_ARGUMENT = `an invalid query argument was provided, choose from: ${[...FIELDS, ...OPTIONS].sort().join(', ')}`;
const BAD_SORT = `an invalid sort option was provided, choose from: ${FIELDS.join(', ')}`;

/** The client's mistake. Its message is the text of the 400 answer. */
export class QueryError extends Error {
  readonly code = 'ERR_HISTORY_QUERY';
}

export interface EventQuery {
  /** A field matches any one of its values, in request order. With `null` it must be unset. */
  readonly filters: ReadonlyMap<Field, readonly string[] | null>;
  readonly messageIncludes?: string;
  readonly messageLike?: string;
  /** Microseconds since the Unix epoch. Both bounds are exclusive. */
  readonly after?: bigint;
  readonly before?: bigint;
  /** For following new events. No query parameter sets it. */
  readonly ids?: Readonly<{ after?: bigint; through: bigint }>;
  readonly sort: readonly Field[];
  readonly direction: 'asc' | 'desc';
  readonly page: number;
  /** Without it there is one page, of everything. */
  readonly perPage?: number;
  readonly includeSpec: boolean;
}

function invalid(name: string, rule: string): QueryError {
  return new QueryError(`invalid query argument: ${name} must ${rule}`);
}

function splitValues(text: string): string[] {
  return text
    .split(/(?<!\\),/)
    .map((piece) => piece.replaceAll('\\,', ','))
    .filter(Boolean);
}

function timeOf(name: string, text: string): bigint {
  const micros = parseMicros(text);
  if (micros === undefined) throw invalid(name, 'be in the format of RFC 3339');
  return micros;
}

/** In a form that PostgreSQL is sure to take for the field's type. */
function filterValue(field: Field, text: string): string {
  const { type } = COLUMNS[field];
  if (type === 'timestamp') return formatMicros(timeOf(field, text));
  if (type === 'bigint' && !(/^[+-]?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)))
    throw invalid(field, 'be a 64-bit integer');
  return text;
}

function countOf(text: string | undefined, most: number, rule: string): number | undefined {
  if (text === undefined) return undefined;
  const count = /^\+?\d+$/.test(text) ? Number(text) : 0;
  if (count < 1 || count > most) throw new QueryError(`${BAD_ARGUMENT}: ${rule}`);
  return count;
}

function sortOf(text = 'event.timestamp'): Field[] {
  const names = splitValues(text);
  const fields = names.flatMap((name) => fieldNamed(name) ?? []);
  if (fields.length === 0 || fields.length < names.length) throw new QueryError(BAD_SORT);
  return [...new Set(fields)];
}

function directionOf(text = 'desc'): EventQuery['direction'] {
  if (text === 'asc' || text === 'desc') return text;
  throw new QueryError(`${BAD_ARGUMENT}: direction must be one of: asc, desc`);
}

function patternOf(text: string | undefined): string | undefined {
  if (text?.replace(/\\./gs, '').endsWith('\\'))
    throw invalid('event.message_like', 'not end with an unescaped backslash');
  return text;
}

/** Of a repeated parameter only the first counts. Throws `QueryError`. */
export function parseEventQuery(parameters: URLSearchParams, route: 'list' | 'report'): EventQuery {
  const filters = new Map<Field, readonly string[] | null>();
  const options = new Map<string, string>();
  for (const name of new Set(parameters.keys())) {
    const text = parameters.get(name) ?? '';
    const field = fieldNamed(name);
    if (field) {
      const values = text === '' ? null : splitValues(text).map((value) => filterValue(field, value));
      if (values?.length !== 0) filters.set(field, values);
      continue;
    }
    if (!OPTIONS.includes(name)) throw new QueryError(BAD_ARGUMENT);
    if (name === 'include_spec' && text !== '')
      throw new QueryError(`${BAD_ARGUMENT}: include_spec is a flag and does not accept a value`);
    if (name !== 'include_spec' && text === '') throw invalid(name, 'have a value');
    options.set(name, text);
  }

  const bound = (name: string): bigint | undefined => {
    const text = options.get(name);
    return text === undefined ? undefined : timeOf(name, text);
  };
  return {
    filters,
    messageIncludes: options.get('event.message_includes'),
    messageLike: patternOf(options.get('event.message_like')),
    after: bound('event.timestamp_after'),
    before: bound('event.timestamp_before'),
    sort: sortOf(options.get('sort')),
    direction: directionOf(options.get('direction')),
    page: countOf(options.get('page'), Number.MAX_SAFE_INTEGER, 'page must be a positive integer') ?? 1,
    perPage:
      countOf(
        options.get('per_page'),
        MAX_PER_PAGE,
        `per_page must be a value between 1 and ${MAX_PER_PAGE}`,
      ) ?? (route === 'list' ? DEFAULT_PER_PAGE : undefined),
    includeSpec: options.has('include_spec'),
  };
}
