import { parseDateOrTime } from '../../history/micros.js';
import { spanOf, type ReportRequest } from '../../history/report/request.js';
import { Refused } from '../refusals.js';

const PARAMETERS = ['since', 'until', 'days', 'standard', 'category', 'control', 'cluster', 'policy'];
const DAY_MICROS = 86_400_000_000n;

export interface ReportQuery extends Pick<ReportRequest, 'since' | 'until' | 'now' | 'filter'> {
  /** It is equal for queries that ask the same, even of a period that moves with the clock. */
  readonly key: string;
}

function onlyValue(query: URLSearchParams, name: string): string | undefined {
  const [value, ...others] = query.getAll(name);
  if (others.length > 0) throw new Refused(400, `Give ${name} only once.`);
  return value;
}

function timeIn(query: URLSearchParams, name: string): bigint | undefined {
  const text = onlyValue(query, name);
  if (text === undefined) return undefined;
  const micros = parseDateOrTime(text);
  if (micros !== undefined) return micros;
  throw new Refused(
    400,
    `${name} must be a date such as 2025-01-31, or a time with its zone, such as 2025-01-31T09:00:00Z.`,
  );
}

function daysIn(query: URLSearchParams): bigint | undefined {
  const text = onlyValue(query, 'days');
  if (text === undefined) return undefined;
  if (query.has('since') || query.has('until'))
    throw new Refused(400, 'days gives the whole period, so leave out since and until.');
  if (!/^[1-9]\d{0,3}$/.test(text)) throw new Refused(400, 'days must be a whole number from 1 to 9999.');
  return BigInt(text);
}

/** An empty name, as from an unset shell variable, must not widen the report to everything. */
function namesIn(query: URLSearchParams, parameter: string): string[] {
  const names = query.getAll(parameter).flatMap((list) => list.split(',').map((name) => name.trim()));
  if (names.includes('')) throw new Refused(400, `${parameter} has an empty name.`);
  return [...new Set(names)];
}

/** Throws `Refused` for anything that it cannot read, so that no report silently covers something else. */
export function parseReportQuery(query: URLSearchParams, nowMs: number): ReportQuery {
  const unknown = [...query.keys()].find((name) => !PARAMETERS.includes(name));
  if (unknown !== undefined)
    throw new Refused(
      400,
      `There is no parameter "${unknown}". The parameters are ${PARAMETERS.join(', ')}.`,
    );
  const [since, until, days] = [timeIn(query, 'since'), timeIn(query, 'until'), daysIn(query)];
  const span = spanOf(
    days === undefined ? { since, until } : { since: BigInt(Math.floor(nowMs)) * 1000n - days * DAY_MICROS },
    nowMs,
  );
  if (typeof span === 'string') throw new Refused(400, span);
  const filter = {
    standards: namesIn(query, 'standard'),
    categories: namesIn(query, 'category'),
    controls: namesIn(query, 'control'),
    clusters: namesIn(query, 'cluster'),
    policies: namesIn(query, 'policy'),
  };
  return { ...span, filter, key: JSON.stringify([[since, until, days].map(String), filter]) };
}
